#include "binding/support/describe.h"

#include <string.h>

static const char *describe_userdata(lua_State *L, int index) {
  const struct state *state = state_of(L);
  for (int type = 0; type < TYPE_COUNT; type++)
    if (state->describers[type] && test_object(L, index, type))
      return state->describers[type](L, lua_touserdata(L, index));
  if (luaL_getmetafield(L, index, "__name") == LUA_TSTRING)
    return lua_pushfstring(L, "a %s", lua_tostring(L, -1));
  return lua_pushliteral(L, "a userdata");
}

const char *describe(lua_State *L, int index) {
  enum { LONGEST_QUOTE = 40 };
  index = lua_absindex(L, index);
  luaL_checkstack(L, 4, NULL);
  switch (lua_type(L, index)) {
  case LUA_TNONE:
    return lua_pushliteral(L, "nothing");
  case LUA_TNIL:
  case LUA_TBOOLEAN:
  case LUA_TNUMBER:
    return luaL_tolstring(L, index, NULL);
  case LUA_TSTRING:
    if (lua_rawlen(L, index) > LONGEST_QUOTE ||
        strlen(lua_tostring(L, index)) < lua_rawlen(L, index))
      return lua_pushfstring(L, "a string of %I bytes", (lua_Integer)lua_rawlen(L, index));
    return lua_pushfstring(L, "\"%s\"", lua_tostring(L, index));
  case LUA_TLIGHTUSERDATA:
    return lua_pushliteral(L, "a light userdata");
  case LUA_TUSERDATA:
    return describe_userdata(L, index);
  default:
    return lua_pushfstring(L, "a %s", luaL_typename(L, index));
  }
}

static int core_describe(lua_State *L) {
  describe(L, 1);
  return 1;
}

static int core_class_of(lua_State *L) {
  for (int type = 0; type < TYPE_COUNT; type++)
    if (test_object(L, 1, type))
      return lua_pushstring(L, type_names[type]), 1;
  return 0;
}

void describe_open(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"describe", core_describe}, {"class_of", core_class_of}, {NULL, NULL}};
  set_functions(L, functions);
}
