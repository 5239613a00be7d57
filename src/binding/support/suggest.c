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

static int core_suggest(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  suggest_key(L, luaL_checkstring(L, 1), 2, 2);
  return 1;
}

void suggest_open(lua_State *L) {
  set_functions(L, (luaL_Reg[]){{"suggest", core_suggest}, {NULL, NULL}});
}
