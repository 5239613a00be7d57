/* Mangled names, spelled out by the C++ runtime that every toolkit needs anyway. */
#include "binding/support/check.h"
#include "binding/support/guard.h"
#include "cuda/library.h"

#include <stdlib.h>

struct cxx_functions {
  char *(*demangle)(const char *symbol, char *buffer, size_t *size, int *status);
};

static void free_text(struct guard *guard) { free(guard->pointer); }

static int core_demangle(lua_State *L) {
  static const struct entry_point entries[] = {{.name = "__cxa_demangle"}, {0}};
  const char *symbol = check_text(L, 1, "symbol");
  struct library library = {0};
  struct cxx_functions cxx;
  if (!library_open(&library, "libstdc++.so.6") || !library_bind(&library, entries, &cxx))
    raise_as(L, ERROR_OTHER, "reading a kernel's mangled name needs libstdc++: %s",
             library.problem);
  struct guard *text = push_guard(L, sizeof *text, free_text);
  int status = 0;
  text->pointer = cxx.demangle(symbol, NULL, NULL, &status);
  lua_pushstring(L, text->pointer);
  release_guard(text);
  return 1;
}

void demangle_open(lua_State *L) {
  set_functions(L, (luaL_Reg[]){{"demangle", core_demangle}, {NULL, NULL}});
}
