#include "binding/support/collector.h"

#include "runtime/reclaim.h"

#define LEAST_GROWTH_PER_STEP ((size_t)16 << 20)
#define LEAST_GROWTH_PER_CYCLE ((size_t)64 << 20)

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

/* Only net growth counts, so a program that closes its objects pays nothing. A collection takes
   time in proportion to Lua's heap, so it waits for growth in proportion to that and to what is
   live. Steps never reach old objects in generational mode, hence the full cycles. */
void pace_collector(lua_State *L) {
  struct state *state = state_of(L);
  if (!state->runtime)
    return;
  size_t weight = state->runtime->live_weight;
  size_t past_step = excess(weight, &state->weight_after_step, 8, LEAST_GROWTH_PER_STEP);
  size_t past_cycle = excess(weight, &state->weight_after_cycle, 4, LEAST_GROWTH_PER_CYCLE);
  if ((!past_step && !past_cycle) || lua_gc(L, LUA_GCISRUNNING) <= 0)
    return;
  size_t heap = (size_t)lua_gc(L, LUA_GCCOUNT) << 10;
  if (past_cycle > heap)
    collect_fully(L, state);
  else if (past_step > heap)
    step_collector(L, state, weight - state->weight_after_step);
}

bool make_room(lua_State *L) {
  struct runtime *runtime = runtime_of(L);
  if (runtime->result != CUDA_ERROR_OUT_OF_MEMORY)
    return false;
  runtime_leave(runtime);
  collect_fully(L, state_of(L));
  return reclaim_for_retry(runtime);
}
