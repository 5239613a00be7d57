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

/* Keeps Lua's copies of the `names`, which must be short strings, for find_key. */
void intern_keys(lua_State *L, enum key_set set, const char *const *names);

/* The place in its set of the value at `index`, or -1. */
static inline int find_key(lua_State *L, int index, enum key_set set) {
  const void *word = lua_topointer(L, index);
  const void *const *keys = state_of(L)->interned_keys[set];
  for (int key = 0; key < MOST_KEYS_IN_SET && keys[key]; key++)
    if (word == keys[key])
      return key;
  return -1;
}

/* An open file of Lua's io library. */
FILE *check_file(lua_State *L, int index);

/* Seconds; INFINITY when absent. */
double check_timeout(lua_State *L, int index);

void check_no_more(lua_State *L, int count, const char *what);

#endif
