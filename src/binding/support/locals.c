#include "binding/support/locals.h"

/* Pushes the table, and the value. */
static bool look_up(lua_State *L, enum coroutine_local local) {
  push_state_value(L, VALUE_LOCALS + local);
  lua_pushthread(L);
  return lua_rawget(L, -2) != LUA_TNIL;
}

bool look_up_local(lua_State *L, enum coroutine_local local) {
  bool found = look_up(L, local);
  lua_remove(L, -2);
  lua_pop(L, !found);
  return found;
}

void swap_local(lua_State *L, enum coroutine_local local) {
  int value = lua_gettop(L);
  bool had_one = look_up(L, local);
  lua_pushthread(L);
  lua_pushvalue(L, value);
  lua_rawset(L, value + 1);
  state_of(L)->local_counts[local] += !lua_isnil(L, value) - had_one;
  lua_replace(L, value);
  lua_settop(L, value);
}

/* With weak keys, so that an abandoned coroutine can be collected. */
void locals_open(lua_State *L) {
  for (int local = 0; local < LOCAL_COUNT; local++) {
    lua_newtable(L);
    lua_createtable(L, 0, 1);
    lua_pushliteral(L, "k");
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
    lua_setiuservalue(L, STATE_INDEX, VALUE_LOCALS + local);
  }
}
