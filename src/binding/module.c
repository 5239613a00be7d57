/* The entry point: makes the state once for each Lua state, and assembles cuda.core. */
#include "binding/state.h"

#include <string.h>

static const char registry_key;

struct state *state_of(lua_State *L) {
  return lua_touserdata(L, STATE_INDEX);
}

static int close_state(lua_State *L) {
  struct state *state = lua_touserdata(L, 1);
  struct runtime *runtime = state->runtime;
  state->runtime = NULL;
  if (runtime)
    runtime_close(runtime);
  return 0;
}

/* The stand-alone interpreter answers Ctrl-C by setting a hook on the main thread. */
static uintptr_t current_hook(void *main_thread) { return (uintptr_t)lua_gethook(main_thread); }

static int assemble(lua_State *L) {
  static void (*const parts[])(lua_State *) = {
      errors_open,  system_open,  compiler_open,   device_open,     launch_config_open,
      program_open, kernel_open,  array_open,      stream_open,     event_open,
      graph_open,   packed_open,  tensor_map_open, work_queue_open, compare_open,
      random_open,  process_open, echo_open,       interop_open,
  };
  lua_newtable(L);
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
    parts[i](L);
  return 1;
}

/* Made before any object, so it is finalized after them all. */
static void push_state(lua_State *L) {
  struct state *state = lua_newuserdatauv(L, sizeof *state, VALUE_END - 1);
  memset(state, 0, sizeof *state);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_state);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  state->runtime = runtime_new();
  if (!state->runtime) {
    luaL_error(L, "not enough memory");
    return;
  }
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  state->runtime->watched = lua_tothread(L, -1);
  state->runtime->watch = current_hook;
  lua_pop(L, 1);
}

__attribute__((visibility("default"))) int luaopen_cuda_core(lua_State *L) {
  luaL_checkversion(L);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &registry_key) == LUA_TTABLE)
    return 1;
  push_state(L);
  lua_pushcclosure(L, assemble, 1);
  lua_call(L, 0, 1);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &registry_key);
  return 1;
}
