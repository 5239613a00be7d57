/* How the Lua layer learns which of the user's lines called it. */
#include "binding/support/errors.h"

/* Gives "file:line" of the nth frame outside the module, or nothing if there are fewer. */
static int core_caller(lua_State *L) {
  lua_Integer wanted = luaL_checkinteger(L, 1);
  for (int level = 0; push_caller(L, &level); level++) {
    if (--wanted == 0)
      return 1;
    lua_pop(L, 1);
  }
  return 0;
}

static int give_results(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  return lua_gettop(L);
}

static int forward(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, give_results);
  return lua_gettop(L);
}

/* `return f()` takes the caller's line off the stack, unless f is written in C. */
static int core_keeping_caller(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_settop(L, 1);
  lua_pushcclosure(L, forward, 1);
  return 1;
}

void callers_open(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"caller", core_caller}, {"keeping_caller", core_keeping_caller}, {NULL, NULL}};
  set_functions(L, functions);
}
