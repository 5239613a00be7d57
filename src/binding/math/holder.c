#include "binding/math/holder.h"

struct object *push_holder(lua_State *L) {
  struct object *holder = lua_newuserdatauv(L, sizeof *holder, 0);
  holder->resource = NULL;
  push_state_value(L, VALUE_HOLDER_METATABLE);
  lua_setmetatable(L, -2);
  return holder;
}

struct object *check_holder(lua_State *L, const char *expected) {
  push_state_value(L, VALUE_HOLDER_METATABLE);
  luaL_argexpected(L, lua_touserdata(L, 1) && lua_getmetatable(L, 1) && lua_rawequal(L, -1, -2), 1,
                   expected);
  lua_pop(L, 2);
  return lua_touserdata(L, 1);
}

static int close_holder(lua_State *L) { return release_object(L, check_holder(L, "holder")); }

void holder_open(lua_State *L) {
  lua_newtable(L);
  set_functions(L, (luaL_Reg[]){{"__close", close_holder}, {"__gc", close_holder}, {NULL, NULL}});
  lua_setiuservalue(L, STATE_INDEX, VALUE_HOLDER_METATABLE);
}
