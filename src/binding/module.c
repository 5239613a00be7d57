/* The entry point: makes the state once for each Lua state, and assembles cuda.core. */
#include "binding/support/state.h"

#include <string.h>

/* Each part's `_open` adds to the module's table, which is on top of the stack. */
#define PARTS(X)                                                                                   \
  X(errors)                                                                                        \
  X(error_kinds)                                                                                   \
  X(callers)                                                                                       \
  X(locals)                                                                                        \
  X(describe)                                                                                      \
  X(suggest)                                                                                       \
  X(system)                                                                                        \
  X(new_file)                                                                                      \
  X(device)                                                                                        \
  X(limits)                                                                                        \
  X(array)                                                                                         \
  X(array_constructors)                                                                            \
  X(views)                                                                                         \
  X(access)                                                                                        \
  X(copies)                                                                                        \
  X(tables)                                                                                        \
  X(managed)                                                                                       \
  X(echo)                                                                                          \
  X(libraries)                                                                                     \
  X(communicator)                                                                                  \
  X(collectives)                                                                                   \
  X(host_product)                                                                                  \
  X(planning)                                                                                      \
  X(recorder)                                                                                      \
  X(holder)                                                                                        \
  X(fusing)                                                                                        \
  X(generator)                                                                                     \
  X(compiler)                                                                                      \
  X(demangle)                                                                                      \
  X(program)                                                                                       \
  X(kernel)                                                                                        \
  X(launch_config)                                                                                 \
  X(launch)                                                                                        \
  X(lua_kernel)                                                                                    \
  X(occupancy)                                                                                     \
  X(packed)                                                                                        \
  X(tensor_map)                                                                                    \
  X(texture)                                                                                       \
  X(texture_copies)                                                                                \
  X(work_queue)                                                                                    \
  X(float_functions)                                                                               \
  X(stream)                                                                                        \
  X(partition)                                                                                     \
  X(current)                                                                                       \
  X(event)                                                                                         \
  X(stopwatch)                                                                                     \
  X(waking)                                                                                        \
  X(capture)                                                                                       \
  X(graph)                                                                                         \
  X(profile)                                                                                       \
  X(borrow)                                                                                        \
  X(dlpack)                                                                                        \
  X(sharing)                                                                                       \
  X(peers)                                                                                         \
  X(array_file)                                                                                    \
  X(pictures)                                                                                      \
  X(host_api)                                                                                      \
  X(compare)                                                                                       \
  X(guarded)                                                                                       \
  X(races)                                                                                         \
  X(random)                                                                                        \
  X(process)                                                                                       \
  X(dtype)

#define DECLARE(part) void part##_open(lua_State *L);
PARTS(DECLARE)
#undef DECLARE

static const char registry_key;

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
  lua_newtable(L);
  lua_setiuservalue(L, STATE_INDEX, VALUE_KEYS);
  lua_newtable(L);
  luaL_getsubtable(L, -1, "hooks");
  lua_setiuservalue(L, STATE_INDEX, VALUE_HOOKS);
#define OPEN(part) part##_open(L);
  PARTS(OPEN)
#undef OPEN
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
