/* Checks of plain arguments. Each returns the value, or raises an error that names `what`. */
#ifndef LUA_CUDA_BINDING_SUPPORT_CHECK_H
#define LUA_CUDA_BINDING_SUPPORT_CHECK_H

#include "binding/support/errors.h"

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
