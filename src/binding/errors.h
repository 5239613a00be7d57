/* Errors are strings, placed at the first frame outside the module; and the argument checks. */
#ifndef LUA_CUDA_ERRORS_H
#define LUA_CUDA_ERRORS_H

#include "binding/state.h"

_Noreturn void raise_error(lua_State *L, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* "<what>: expected <expected>, got <the value at index>" */
_Noreturn void raise_expected(lua_State *L, int index, const char *what, const char *expected);

/* Pushes a few words on the value: 2.5, "2", nil, a table, a float64 array. */
const char *describe(lua_State *L, int index);

/* Pushes " (did you mean 'x'?)", or the valid names when none is near. */
const char *suggest(lua_State *L, const char *word, const char *const *names);

/* The same, for the string keys of the tables at `first` to `last`. */
const char *suggest_key(lua_State *L, const char *word, int first, int last);

static inline struct runtime *runtime_of(lua_State *L) {
  struct runtime *runtime = state_of(L)->runtime;
  if (!runtime)
    raise_error(L, "lua-cuda is closed, because its Lua state is closing");
  return runtime;
}

/* Ends a call into the runtime. `what` names the operation in the error, and may be NULL. */
static inline void require_ok(lua_State *L, struct runtime *runtime, const char *what, bool ok) {
  runtime_leave(runtime);
  if (!ok)
    raise_error(L, "%s%s%s", what ? what : "", what ? ": " : "", runtime->error);
}

/* A whole float counts as an integer; a string does not. */
static inline bool to_integer(lua_State *L, int index, lua_Integer *value) {
  int whole = 0;
  *value = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &whole) : 0;
  return whole;
}

lua_Integer check_integer(lua_State *L, int index, const char *what, lua_Integer least,
                          lua_Integer most);
bool check_boolean(lua_State *L, int index, const char *what);

/* A string without zero bytes, which C would take for its end. */
const char *check_text(lua_State *L, int index, const char *what);

/* The place in `names` of the string at `index`. */
int check_name(lua_State *L, int index, const char *what, const char *const *names);

/* An open file of Lua's io library. */
FILE *check_file(lua_State *L, int index);

/* Seconds; INFINITY when absent. */
double check_timeout(lua_State *L, int index);

void check_no_more(lua_State *L, int count, const char *what);

#endif
