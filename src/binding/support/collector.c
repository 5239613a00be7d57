#include "binding/support/collector.h"

#include <string.h>

#define LEAST_GROWTH_PER_STEP ((size_t)16 << 20)
#define LEAST_GROWTH_PER_CYCLE ((size_t)64 << 20)

/* A GPU fills about this many bytes while the collector looks at one. */
#define DEVICE_BYTES_PER_HEAP_BYTE 1024

static void note_weights(const struct state *state, size_t *after) {
  memcpy(after, state->runtime->live_weight, sizeof state->runtime->live_weight);
}

void collect_fully(lua_State *L) {
  struct state *state = state_of(L);
  lua_gc(L, LUA_GCCOLLECT);
  note_weights(state, state->weight_after_cycle);
  note_weights(state, state->weight_after_step);
}

static void step_collector(lua_State *L, struct state *state, size_t bytes) {
#if LUA_VERSION_NUM == 504
  lua_gc(L, LUA_GCSTEP, (int)(bytes >> 10 < INT32_MAX ? bytes >> 10 : INT32_MAX));
#else
  lua_gc(L, LUA_GCSTEP, bytes);
#endif
  note_weights(state, state->weight_after_step);
}

/* The weight may grow from what the last collection `left`, by a fraction of that and by a fixed
   allowance. Gives how far it has gone beyond. */
static size_t excess(size_t weight, size_t left, size_t denominator, size_t allowance) {
  size_t allowed = left + left / denominator + allowance;
  return weight > allowed ? weight - allowed : 0;
}

static size_t past_step(const struct state *state, enum weight_sort sort) {
  return excess(state->runtime->live_weight[sort], state->weight_after_step[sort], 8,
                LEAST_GROWTH_PER_STEP);
}

static size_t past_cycle(const struct state *state, enum weight_sort sort) {
  return excess(state->runtime->live_weight[sort], state->weight_after_cycle[sort], 4,
                LEAST_GROWTH_PER_CYCLE);
}

/* A collection takes time in proportion to Lua's heap, so it waits for growth in proportion to
   that. Device memory may grow much further, while the pools could keep what it frees. */
static size_t slack(lua_State *L, const struct runtime *runtime, enum weight_sort sort) {
  size_t heap = (size_t)lua_gc(L, LUA_GCCOUNT) << 10;
  size_t wanted = sort == WEIGHT_LARGE_DEVICE_BLOCK ? heap * DEVICE_BYTES_PER_HEAP_BYTE : 0;
  return heap + (wanted < runtime->idle_limit / 2 ? wanted : runtime->idle_limit / 2);
}

/* Only net growth counts, so a program that closes its objects pays nothing. In generational mode a
   step is cheap whatever the heap, but never reaches old objects, hence the full cycles. */
static void pace_by(lua_State *L, struct state *state, enum weight_sort sort) {
  size_t since_step = past_step(state, sort), since_cycle = past_cycle(state, sort);
  size_t past = since_step > since_cycle ? since_step : since_cycle;
  if (!past || lua_gc(L, LUA_GCISRUNNING) <= 0)
    return;
  size_t allowed = slack(L, state->runtime, sort);
  if (past <= allowed)
    return;
  step_collector(L, state, past + LEAST_GROWTH_PER_STEP);
  if (past_cycle(state, sort) > allowed / 2) /* or the next step would be due too soon */
    collect_fully(L);
}

void pace_collector(lua_State *L) {
  struct state *state = state_of(L);
  for (enum weight_sort sort = 0; sort < WEIGHT_SORTS && state->runtime; sort++)
    pace_by(L, state, sort);
}
