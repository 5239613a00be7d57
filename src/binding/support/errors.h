/* Errors are strings, placed at the first frame outside the module. */
#ifndef LUA_CUDA_ERRORS_H
#define LUA_CUDA_ERRORS_H

#include "binding/support/describe.h"

_Noreturn void raise_as(lua_State *L, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Finds the first frame outside the module, from `level` on, and leaves `level` at that frame.
   False if there is none. It never allocates. */
bool find_caller(lua_State *L, int *level, lua_Debug *frame);

/* The same, but pushes the frame's "file:line". */
bool push_caller(lua_State *L, int *level);

/* Tells the check for races which line queued the latest work. */
void place_new_work(lua_State *L, struct runtime *runtime);

/* Most errors are the caller's. */
#define raise_error(L, ...) raise_as(L, ERROR_ARGUMENT, __VA_ARGS__)

/* "<what>: expected <expected>, got <the value at index>" */
_Noreturn void raise_expected(lua_State *L, int index, const char *what, const char *expected);

/* For a function that fails as those of Lua's io library do: gives nil and the cause. */
static inline int return_failure(lua_State *L, const char *cause) {
  lua_pushnil(L);
  lua_pushstring(L, cause);
  return 2;
}

static inline struct runtime *runtime_of(lua_State *L) {
  struct runtime *runtime = state_of(L)->runtime;
  if (!runtime)
    raise_as(L, ERROR_OTHER, "lua-cuda is closed, because its Lua state is closing");
  return runtime;
}

/* Ends a call into the runtime. `what` names the operation in the error, and may be NULL. */
static inline void require_ok(lua_State *L, struct runtime *runtime, const char *what, bool ok) {
  runtime_leave(runtime);
  if (runtime->races)
    place_new_work(L, runtime);
  if (ok)
    return;
  runtime->obstacle = NULL;
  raise_as(L, runtime->error_kind, "%s%s%s", what ? what : "", what ? ": " : "", runtime->error);
}

#endif
