#include "binding/support/error_kinds.h"

#include <string.h>

/* There are two tables from text to kind. When the newer fills up, it replaces the older. */
#define MESSAGES_PER_TABLE 2048
#define REMEMBERED_BYTES 400

const char *const error_kind_names[] = {[ERROR_OTHER] = "other",
                                        [ERROR_ARGUMENT] = "argument",
                                        [ERROR_OUT_OF_MEMORY] = "out_of_memory",
                                        [ERROR_COMPILE] = "compile",
                                        [ERROR_LAUNCH] = "launch",
                                        [ERROR_KERNEL] = "kernel",
                                        [ERROR_DEVICE_LOST] = "device_lost",
                                        [ERROR_INTERRUPTED] = "interrupted",
                                        NULL};

static void start_table(lua_State *L) {
  lua_newtable(L);
  push_state_value(L, VALUE_NEWER_ERRORS);
  lua_setiuservalue(L, STATE_INDEX, VALUE_OLDER_ERRORS);
  lua_setiuservalue(L, STATE_INDEX, VALUE_NEWER_ERRORS);
  state_of(L)->newer_error_count = 0;
}

void remember_error_kind(lua_State *L, enum error_kind kind) {
  size_t size = 0;
  const char *message = lua_tolstring(L, -1, &size);
  luaL_checkstack(L, 4, NULL);
  if (state_of(L)->newer_error_count >= MESSAGES_PER_TABLE)
    start_table(L);
  push_state_value(L, VALUE_NEWER_ERRORS);
  lua_pushlstring(L, message, size < REMEMBERED_BYTES ? size : REMEMBERED_BYTES);
  lua_pushvalue(L, -1);
  state_of(L)->newer_error_count += lua_rawget(L, -3) == LUA_TNIL;
  lua_pop(L, 1);
  lua_pushinteger(L, kind);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

/* On its way up, a message may gain a prefix or a traceback. The longest that it holds counts. */
static int core_error_kind(lua_State *L) {
  size_t size = 0, longest = 0;
  const char *message = lua_type(L, 1) == LUA_TSTRING ? lua_tolstring(L, 1, &size) : "";
  lua_Integer kind = ERROR_OTHER;
  for (int table = VALUE_NEWER_ERRORS; table <= VALUE_OLDER_ERRORS; table++) {
    push_state_value(L, table);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
      size_t length = lua_rawlen(L, -2);
      if (length > longest && memmem(message, size, lua_tostring(L, -2), length)) {
        longest = length;
        kind = lua_tointeger(L, -1);
      }
    }
  }
  lua_pushstring(L, kind == ERROR_OTHER ? NULL : error_kind_names[kind]);
  return 1;
}

void error_kinds_open(lua_State *L) {
  start_table(L);
  start_table(L);
  set_functions(L, (luaL_Reg[]){{"error_kind", core_error_kind}, {NULL, NULL}});
}
