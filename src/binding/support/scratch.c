#include "binding/support/scratch.h"

void check_host_room(lua_State *L, double bytes, const char *what) {
  if (bytes > (double)host_memory_size())
    raise_as(L, ERROR_OUT_OF_MEMORY, "%s would take %.0f bytes, and this machine has %zu", what,
             bytes, host_memory_size());
}

void *push_scratch(lua_State *L, size_t size) {
  check_host_room(L, (double)size, "a copy of the elements");
  return lua_newuserdatauv(L, size, 0);
}
