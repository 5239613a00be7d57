#include "binding/support/check.h"

#include "binding/support/suggest.h"

#include <math.h>
#include <string.h>

lua_Integer check_integer(lua_State *L, int index, const char *what, lua_Integer least_value,
                          lua_Integer most_value) {
  lua_Integer value = 0;
  if (to_integer(L, index, &value) && value >= least_value && value <= most_value)
    return value;
  const char *got = describe(L, index);
  if (least_value == LUA_MININTEGER)
    raise_error(L, "%s: expected an integer, got %s", what, got);
  if (most_value == LUA_MAXINTEGER)
    raise_error(L, "%s: expected an integer of at least %lld, got %s", what, least_value, got);
  raise_error(L, "%s: expected an integer from %lld to %lld, got %s", what, least_value, most_value,
              got);
}

bool check_boolean(lua_State *L, int index, const char *what) {
  if (!lua_isboolean(L, index))
    raise_expected(L, index, what, "true or false");
  return lua_toboolean(L, index);
}

const char *check_text(lua_State *L, int index, const char *what) {
  if (lua_type(L, index) != LUA_TSTRING)
    raise_expected(L, index, what, "a string");
  const char *text = lua_tostring(L, index);
  if (strlen(text) != lua_rawlen(L, index))
    raise_error(L, "%s: the string holds a NUL byte at position %zu", what, strlen(text) + 1);
  return text;
}

int check_name(lua_State *L, int index, const char *what, const char *const *names) {
  const char *word = check_text(L, index, what);
  for (int i = 0; names[i]; i++)
    if (strcmp(word, names[i]) == 0)
      return i;
  const char *advice = advise(L, what, word);
  raise_error(L, "unknown %s '%.64s'%s", what, word, advice ? advice : suggest(L, word, names));
}

void intern_keys(lua_State *L, enum key_set set, const char *const *names) {
  push_state_value(L, VALUE_KEYS);
  for (int key = 0; names[key]; key++) {
    lua_pushstring(L, names[key]);
    state_of(L)->interned_keys[set][key] = lua_topointer(L, -1);
    lua_rawseti(L, -2, set * MOST_KEYS_IN_SET + key);
  }
  lua_pop(L, 1);
}

FILE *check_file(lua_State *L, int index) {
  const luaL_Stream *stream = luaL_checkudata(L, index, LUA_FILEHANDLE);
  luaL_argcheck(L, stream->closef, index, "closed file");
  return stream->f;
}

double check_timeout(lua_State *L, int index) {
  if (lua_isnoneornil(L, index))
    return INFINITY;
  if (lua_type(L, index) != LUA_TNUMBER || !(lua_tonumber(L, index) >= 0))
    raise_expected(L, index, "sync", "a time-out of 0 or more seconds");
  return lua_tonumber(L, index);
}

void check_no_more(lua_State *L, int count, const char *what) {
  for (int index = count + 1; index <= lua_gettop(L); index++)
    if (!lua_isnil(L, index))
      raise_error(L, "%s: unexpected extra argument, %s", what, describe(L, index));
}
