#include "binding/support/suggest.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_NAME 64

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

/* As "shmem" is of "shmem_size": whole words at one end of the name, and half of it or more. */
static bool is_most_of(const char *word, const char *name) {
  size_t part = strlen(word), whole = strlen(name);
  if (part >= whole || 2 * part < whole)
    return false;
  return (name[part] == '_' && strncmp(name, word, part) == 0) ||
         (name[whole - part - 1] == '_' && strcmp(name + whole - part, word) == 0);
}

/* In a short name, a few edits make another word. In a number, they make another number. */
static size_t most_slips(const char *word, const char *name) {
  size_t length = strlen(word) > strlen(name) ? strlen(word) : strlen(name);
  if (length >= 8 && !strpbrk(word, "0123456789"))
    return 2;
  return length >= 4 ? 1 : 0;
}

/* Lower is nearer, and SIZE_MAX is too far to suggest. */
static size_t remoteness(const char *word, const char *name) {
  size_t edits = distance(word, name);
  return edits <= most_slips(word, name) || is_most_of(word, name) ? edits : SIZE_MAX;
}

const char *suggest(lua_State *L, const char *word, const char *const *names) {
  enum { MOST_LISTED = 64 };
  const char *nearest = NULL;
  size_t count = 0, best = SIZE_MAX;
  for (; names[count]; count++) {
    size_t score = remoteness(word, names[count]);
    if (score < best) {
      best = score;
      nearest = names[count];
    }
  }
  luaL_checkstack(L, 4, NULL);
  if (nearest)
    return lua_pushfstring(L, " (did you mean '%s'?)", nearest);
  if (count == 0 || count > MOST_LISTED)
    return lua_pushliteral(L, "");
  lua_pushfstring(L, " (valid: %s", names[0]);
  for (size_t i = 1; i < count; i++) {
    lua_pushfstring(L, ", %s", names[i]);
    lua_concat(L, 2);
  }
  lua_pushliteral(L, ")");
  lua_concat(L, 2);
  return lua_tostring(L, -1);
}

const char *advise(lua_State *L, const char *topic, const char *word) {
  luaL_checkstack(L, 3, NULL);
  push_hook(L, "advise");
  if (lua_isfunction(L, -1)) {
    lua_pushstring(L, topic);
    lua_pushstring(L, word);
    lua_call(L, 2, 1);
  }
  return lua_tostring(L, -1);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Counts the string keys of some tables, and stores as many as there is room for. */
static size_t list_keys(lua_State *L, int first, int last, const char **names, size_t room) {
  size_t count = 0;
  for (int table = first; table <= last; table++)
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
      if (lua_type(L, -2) == LUA_TSTRING && count++ < room)
        names[count - 1] = lua_tostring(L, -2);
  return count;
}

const char *suggest_key(lua_State *L, const char *word, int first, int last) {
  size_t room = list_keys(L, first, last, NULL, 0);
  const char **names = lua_newuserdatauv(L, (room + 1) * sizeof *names, 0);
  size_t count = list_keys(L, first, last, names, room);
  count = count < room ? count : room; /* a finalizer may have added some */
  names[count] = NULL;
  qsort(names, count, sizeof *names, compare_names);
  const char *suggestion = suggest(L, word, names);
  lua_remove(L, -2);
  return suggestion;
}

static int core_suggest(lua_State *L) {
  const char *word = luaL_checkstring(L, 1), *topic = luaL_optstring(L, 3, NULL);
  luaL_checktype(L, 2, LUA_TTABLE);
  if (!topic || !advise(L, topic, word))
    suggest_key(L, word, 2, 2);
  return 1;
}

void suggest_open(lua_State *L) {
  set_functions(L, (luaL_Reg[]){{"suggest", core_suggest}, {NULL, NULL}});
}
