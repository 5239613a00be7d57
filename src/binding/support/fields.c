#include "binding/support/fields.h"

lua_Integer integer_field(lua_State *L, const char *name, lua_Integer least, lua_Integer most) {
  lua_getfield(L, -1, name);
  lua_Integer value = check_integer(L, -1, name, least, most);
  lua_pop(L, 1);
  return value;
}

bool boolean_field(lua_State *L, const char *name) {
  lua_getfield(L, -1, name);
  bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

const char *text_field(lua_State *L, const char *name) {
  lua_getfield(L, -1, name);
  const char *text = check_text(L, -1, name);
  lua_pop(L, 1);
  return text;
}

int choice_field(lua_State *L, const char *name, const char *const *choices) {
  lua_getfield(L, -1, name);
  int place = check_name(L, -1, name, choices);
  lua_pop(L, 1);
  return place;
}

void set_integer(lua_State *L, const char *name, lua_Integer value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

void set_number(lua_State *L, const char *name, lua_Number value) {
  lua_pushnumber(L, value);
  lua_setfield(L, -2, name);
}

void set_boolean(lua_State *L, const char *name, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, name);
}

void set_text(lua_State *L, const char *name, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, name);
}
