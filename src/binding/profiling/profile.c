/* The core of cuda.profile and cuda.annotate. Times are in milliseconds from a profile's start. */
#include "binding/kernels/launch_config.h"
#include "binding/math/fusing.h"
#include "binding/support/check.h"
#include "binding/support/fields.h"
#include "binding/support/guard.h"
#include "cuda/cupti.h"
#include "cuda/library.h"
#include "cuda/nvtx.h"
#include "runtime/profiling/profiler.h"

static void open_cupti(lua_State *L) {
  struct library library;
  if (!cupti_open(check_text(L, 1, "path"), &library))
    raise_as(L, ERROR_OTHER, "%s", library.problem);
}

static int core_check_profiler(lua_State *L) {
  open_cupti(L);
  require_ok(L, runtime_of(L), NULL, profiler_check(runtime_of(L)));
  return 0;
}

/* Work that a fused function has put off must not pass into the profile, nor out of it. */
static int core_start_profile(lua_State *L) {
  open_cupti(L);
  lua_Integer limit = check_integer(L, 2, "limit", 1, INT32_MAX);
  compute_all_pending(L, "a profile begins");
  require_ok(L, runtime_of(L), "profile", profiler_start(runtime_of(L), (size_t)limit));
  state_of(L)->is_profiling = true;
  return 0;
}

static int core_abandon_profile(lua_State *L) {
  struct state *state = state_of(L);
  state->is_profiling = false;
  if (state->runtime)
    profiler_abandon(state->runtime);
  return 0;
}

static void push_time(lua_State *L, int64_t nanoseconds) {
  lua_pushnumber(L, (double)nanoseconds / 1e6);
}

static void set_time(lua_State *L, const char *name, uint64_t from, uint64_t to) {
  push_time(L, (int64_t)(to - from));
  lua_setfield(L, -2, name);
}

static void set_origin(lua_State *L, const struct queuing_call *call) {
  const struct origin *origin = &call->origin;
  if (origin->file) {
    lua_pushfstring(L, "%s:%d", origin->file, origin->line);
    lua_setfield(L, -2, "line");
  }
  if (origin->range)
    set_integer(L, "range", origin->range);
  if (origin->operation)
    set_text(L, "operation", origin->operation);
  if (call->replays_graph) {
    set_boolean(L, "in_graph", true);
  }
}

static void push_work(lua_State *L, const struct recording *recording,
                      const struct activity *work) {
  static const char *const kinds[] = {
      [ACTIVITY_KERNEL] = "kernel", [ACTIVITY_COPY] = "copy", [ACTIVITY_FILL] = "fill"};
  lua_createtable(L, 0, 16);
  set_text(L, "kind", kinds[work->kind]);
  set_text(L, work->kind == ACTIVITY_KERNEL ? "symbol" : "name", work->name);
  set_time(L, "start", recording->start, work->start);
  set_time(L, "duration", work->start, work->end);
  set_integer(L, "device", work->device);
  set_integer(L, "stream", work->stream);
  set_integer(L, work->kind == ACTIVITY_KERNEL ? "shared_bytes" : "bytes",
              (lua_Integer)work->bytes);
  if (work->kind == ACTIVITY_KERNEL) {
    set_size(L, "grid", (const uint32_t *)work->grid);
    set_size(L, "block", (const uint32_t *)work->block);
    set_integer(L, "registers", work->registers);
  }
  const struct queuing_call *call = recording_find_call(recording, work->call_id);
  if (call)
    set_origin(L, call);
}

static struct runtime *profiled_runtime(lua_State *L) {
  struct runtime *runtime = runtime_of(L);
  if (!runtime->recording)
    raise_error(L, "profile: no profile is running");
  return runtime;
}

static void free_recording(struct guard *guard) { recording_free(guard->pointer); }

static int core_finish_profile(lua_State *L) {
  struct guard *guard = push_guard(L, sizeof *guard, free_recording);
  compute_all_pending(L, "a profile ends");
  const struct recording *recording = guard->pointer = profiler_finish(profiled_runtime(L));
  require_ok(L, runtime_of(L), "profile", recording != NULL);
  state_of(L)->is_profiling = false;
  lua_createtable(L, 0, 4);
  set_time(L, "duration", recording->start, recording->end);
  set_integer(L, "dropped", (lua_Integer)recording->dropped);
  set_boolean(L, "misses_rounds", recording->misses_rounds);
  lua_createtable(L, (int)recording->work_count, 0);
  for (size_t i = 0; i < recording->work_count; i++) {
    push_work(L, recording, &recording->work[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "records");
  release_guard(guard);
  return 1;
}

/* Gives nothing once the profile is over. */
static int core_profile_clock(lua_State *L) {
  const struct runtime *runtime = state_of(L)->runtime;
  if (!runtime || !runtime->recording || driver_lost_to_fork)
    return 0;
  push_time(L, profiler_clock());
  return 1;
}

static int core_swap_range(lua_State *L) {
  lua_settop(L, 1);
  swap_local(L, LOCAL_RANGE);
  return 1;
}

static int core_nvtx_has_tool(lua_State *L) {
  lua_pushboolean(L, nvtx_has_tool());
  return 1;
}

static int core_nvtx_begin(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)nvtx_begin_range(check_text(L, 1, "name")));
  return 1;
}

static int core_nvtx_end(lua_State *L) {
  nvtx_end_range((uint64_t)luaL_checkinteger(L, 1));
  return 0;
}

void profile_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"check_profiler", core_check_profiler},
                                       {"start_profile", core_start_profile},
                                       {"finish_profile", core_finish_profile},
                                       {"abandon_profile", core_abandon_profile},
                                       {"profile_clock", core_profile_clock},

                                       {"swap_range", core_swap_range},
                                       {"nvtx_has_tool", core_nvtx_has_tool},
                                       {"nvtx_begin", core_nvtx_begin},
                                       {"nvtx_end", core_nvtx_end},
                                       {NULL, NULL}};
  set_functions(L, functions);
}
