#include "binding/errors.h"

#include "binding/array.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_NAME 64

/* Samples live in the module's folder, but call it as any user does. */
static bool is_ours(const char *source, const char *folder) {
  size_t length = strlen(folder);
  return length > 0 && strncmp(source, folder, length) == 0 &&
         strncmp(source + length, "samples/", 8) != 0;
}

/* Prefixes the message on top of the stack with the caller's position. */
static _Noreturn void raise_message(lua_State *L) {
  lua_Debug frame;
  for (int level = 0; lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "Sl", &frame);
    if (frame.currentline > 0 && !is_ours(frame.source, state_of(L)->module_folder)) {
      lua_pushfstring(L, "%s:%d: ", frame.short_src, frame.currentline);
      lua_insert(L, -2);
      lua_concat(L, 2);
      break;
    }
  }
  lua_error(L);
  __builtin_unreachable();
}

void raise_error(lua_State *L, const char *format, ...) {
  char message[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  luaL_checkstack(L, 4, NULL);
  lua_pushstring(L, message);
  raise_message(L);
}

void raise_expected(lua_State *L, int index, const char *what, const char *expected) {
  raise_error(L, "%s: expected %s, got %s", what, expected, describe(L, index));
}

static const char *describe_userdata(lua_State *L, int index) {
  const struct array *array = test_object(L, index, TYPE_ARRAY);
  if (array)
    return lua_pushfstring(L, "%s array", dtypes[array->dtype].with_article);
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

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* Edit distance that ignores case, and counts a swap of neighbours as one edit. */
static size_t distance(const char *a, const char *b) {
  size_t rows = strnlen(a, LONGEST_NAME), columns = strnlen(b, LONGEST_NAME);
  unsigned char cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
  for (size_t i = 0; i <= rows; i++)
    for (size_t j = 0; j <= columns; j++) {
      size_t best = i + j;
      if (i > 0 && j > 0)
        best = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                     cost[i - 1][j - 1] + ((a[i - 1] | 0x20) != (b[j - 1] | 0x20)));
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = least(best, cost[i - 2][j - 2] + 1u);
      cost[i][j] = (unsigned char)best;
    }
  return cost[rows][columns];
}

/* Lower is nearer. A name that holds the word, or is held by it, is as near as a slip. */
static size_t remoteness(const char *word, const char *name) {
  size_t edits = distance(word, name);
  bool contained =
      least(strlen(word), strlen(name)) >= 3 && (strstr(name, word) || strstr(word, name));
  return LONGEST_NAME * (contained ? least(edits, 2) : edits) + least(edits, LONGEST_NAME - 1);
}

const char *suggest(lua_State *L, const char *word, const char *const *names) {
  enum { MOST_LISTED = 24 };
  const char *nearest = NULL;
  size_t count = 0, best = SIZE_MAX;
  for (; names[count]; count++) {
    size_t score = remoteness(word, names[count]);
    if (!nearest || score < best || (score == best && strcmp(names[count], nearest) < 0)) {
      best = score;
      nearest = names[count];
    }
  }
  luaL_checkstack(L, 4, NULL);
  if (!nearest)
    return lua_pushliteral(L, "");
  if (best / LONGEST_NAME <= 1 + strlen(word) / 3 || count > MOST_LISTED)
    return lua_pushfstring(L, " (did you mean '%s'?)", nearest);
  lua_pushfstring(L, " (the nearest is '%s'; valid: %s", nearest, names[0]);
  for (size_t i = 1; i < count; i++) {
    lua_pushfstring(L, ", %s", names[i]);
    lua_concat(L, 2);
  }
  lua_pushliteral(L, ")");
  lua_concat(L, 2);
  return lua_tostring(L, -1);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *suggest_key(lua_State *L, const char *word, int first, int last) {
  enum { MOST_KEYS = 512 };
  const char *names[MOST_KEYS + 1];
  size_t count = 0;
  for (int table = first; table <= last; table++)
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
      if (lua_type(L, -2) == LUA_TSTRING && count < MOST_KEYS)
        names[count++] = lua_tostring(L, -2);
  names[count] = NULL;
  qsort(names, count, sizeof *names, compare_names);
  return suggest(L, word, names);
}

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
  raise_error(L, "unknown %s '%.64s'%s", what, word, suggest(L, word, names));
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

static int core_raise(lua_State *L) {
  luaL_checkstring(L, 1);
  lua_settop(L, 1);
  raise_message(L);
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

static int core_suggest(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  suggest_key(L, luaL_checkstring(L, 1), 2, 2);
  return 1;
}

static int core_set_module_folder(lua_State *L) {
  struct state *state = state_of(L);
  snprintf(state->module_folder, sizeof state->module_folder, "%s", luaL_checkstring(L, 1));
  return 0;
}

void errors_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"raise", core_raise},
                                       {"describe", core_describe},
                                       {"class_of", core_class_of},
                                       {"suggest", core_suggest},
                                       {"set_module_folder", core_set_module_folder},
                                       {NULL, NULL}};
  set_functions(L, functions);
}
