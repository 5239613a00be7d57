#include "binding/support/lists.h"

static const char PROXY[] =
    "the table's items come from its metatable's __len or __index: copy them to a plain list";

bool is_packed_count(lua_State *L, lua_Integer length) {
  return lua_type(L, -2) == LUA_TSTRING && lua_rawlen(L, -2) == 1 && *lua_tostring(L, -2) == 'n' &&
         lua_isinteger(L, -1) && lua_tointeger(L, -1) == length;
}

/* Whether Lua code would see other items than the raw table holds. */
static bool is_proxy(lua_State *L, int table) {
  if (!lua_getmetatable(L, table))
    return false;
  int top = lua_gettop(L) - 1;
  lua_Integer length = (lua_Integer)lua_rawlen(L, table);
  bool differs = luaL_len(L, table) != length || (length == 0 && lua_geti(L, table, 1) != LUA_TNIL);
  lua_settop(L, top);
  return differs;
}

static const char *push_hole(lua_State *L, lua_Integer key, lua_Integer missing) {
  return lua_pushfstring(L, "the list has a hole: there is an index %I, and none at %I", key,
                         missing);
}

static const char *push_stray_key_or_hole(lua_State *L, int table, lua_Integer length) {
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    lua_Integer key = -1;
    if (!to_integer(L, -2, &key) || key < 0) {
      if (!is_packed_count(L, length))
        return lua_pushfstring(L, "expected a list, got a table with the key %s", describe(L, -2));
    } else if (key == 0) { /* as in a table that was filled as in C */
      return lua_pushliteral(L, "the table has an index 0, and lists start at 1");
    } else if (key > length) {
      return push_hole(L, key, length + 1);
    }
  }
  for (lua_Integer i = 1; i < length; i++, lua_pop(L, 1))
    if (lua_rawgeti(L, table, i) == LUA_TNIL)
      return push_hole(L, length, i);
  return NULL;
}

/* Counting the keys takes half the calls that looking at them does. */
const char *push_raw_list_problem(lua_State *L, int index) {
  int table = lua_absindex(L, index);
  lua_Integer length = (lua_Integer)lua_rawlen(L, table), keys = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
    keys++;
  return keys == length ? NULL : push_stray_key_or_hole(L, table, length);
}

const char *push_list_problem(lua_State *L, int index) {
  if (is_proxy(L, lua_absindex(L, index)))
    return lua_pushstring(L, PROXY);
  return push_raw_list_problem(L, index);
}

lua_Integer check_list(lua_State *L, int index, const char *what) {
  const char *problem = push_list_problem(L, index);
  if (problem)
    raise_error(L, "%s: %s", what, problem);
  return (lua_Integer)lua_rawlen(L, index);
}

void check_no_proxy(lua_State *L, int index, const char *what) {
  if (is_proxy(L, lua_absindex(L, index)))
    raise_error(L, "%s: %s", what, PROXY);
}

const char **push_texts(lua_State *L, int index, const char *what, int *count) {
  luaL_checktype(L, index, LUA_TTABLE);
  *count = (int)lua_rawlen(L, index);
  const char **texts = lua_newuserdatauv(L, ((size_t)*count + 1) * sizeof *texts, 0);
  for (int i = 0; i < *count; i++) {
    lua_rawgeti(L, index, i + 1);
    texts[i] = check_text(L, -1, what);
    lua_pop(L, 1);
  }
  texts[*count] = NULL;
  return texts;
}

void push_integers(lua_State *L, int count, const lua_Integer *items, enum state_value metatable) {
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, items[i]);
    lua_rawseti(L, -2, i + 1);
  }
  push_state_value(L, metatable);
  lua_setmetatable(L, -2);
}
