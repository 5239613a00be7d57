#include "binding/support/collector.h"

#include "runtime/reclaim.h"

#define LEAST_GROWTH_PER_STEP ((size_t)16 << 20)
#define LEAST_GROWTH_PER_CYCLE ((size_t)64 << 20)

/* A GPU fills about this many bytes while the collector looks at one. */
#define DEVICE_BYTES_PER_HEAP_BYTE 1024

static void collect_fully(lua_State *L, struct state *state) {
  lua_gc(L, LUA_GCCOLLECT);
  state->weight_after_cycle = state->weight_after_step = state->runtime->live_weight;
}

static void step_collector(lua_State *L, struct state *state, size_t bytes) {
#if LUA_VERSION_NUM == 504
  lua_gc(L, LUA_GCSTEP, (int)(bytes >> 10 < INT32_MAX ? bytes >> 10 : INT32_MAX));
#else
  lua_gc(L, LUA_GCSTEP, bytes);
#endif
  state->weight_after_step = state->runtime->live_weight;
}

/* How far the weight has grown past `*least`, the least that it has been, and a share of that. */
static size_t excess(size_t weight, size_t *least, size_t share, size_t allowance) {
  if (weight < *least)
    *least = weight;
  size_t allowed = *least + *least / share + allowance;
  return weight > allowed ? weight - allowed : 0;
}

static size_t past_cycle(struct state *state) {
  return excess(state->runtime->live_weight, &state->weight_after_cycle, 4, LEAST_GROWTH_PER_CYCLE);
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* A collection takes time in proportion to Lua's heap, so it waits for growth in proportion to
   that. Device memory may grow much further, while the pools could keep what it frees. */
static size_t slack(lua_State *L, const struct runtime *runtime) {
  size_t heap = (size_t)lua_gc(L, LUA_GCCOUNT) << 10;
  return heap + smaller(smaller(heap * DEVICE_BYTES_PER_HEAP_BYTE, runtime->idle_limit / 2),
                        runtime->live_device_weight);
}

/* Only net growth counts, so a program that closes its objects pays nothing. In generational mode a
   step is cheap whatever the heap, but never reaches old objects, hence the full cycles. */
void pace_collector(lua_State *L) {
  struct state *state = state_of(L);
  if (!state->runtime)
    return;
  size_t past_step =
      excess(state->runtime->live_weight, &state->weight_after_step, 8, LEAST_GROWTH_PER_STEP);
  size_t past = past_cycle(state);
  past = past > past_step ? past : past_step;
  if (!past || lua_gc(L, LUA_GCISRUNNING) <= 0)
    return;
  size_t allowed = slack(L, state->runtime);
  if (past <= allowed)
    return;
  step_collector(L, state, past + LEAST_GROWTH_PER_STEP);
  if (past_cycle(state) > allowed / 2) /* or the next step would be due too soon */
    collect_fully(L, state);
}

bool make_room(lua_State *L) {
  struct runtime *runtime = runtime_of(L);
  if (runtime->result != CUDA_ERROR_OUT_OF_MEMORY)
    return false;
  runtime_leave(runtime);
  collect_fully(L, state_of(L));
  return reclaim_for_retry(runtime);
}
