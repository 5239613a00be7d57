#include "binding/support/guard.h"

void release_guard(struct guard *guard) {
  if (guard->pointer)
    guard->release(guard);
  guard->pointer = NULL;
}

static int collect_guard(lua_State *L) {
  release_guard(lua_touserdata(L, 1));
  return 0;
}

void *push_guard(lua_State *L, size_t size, void (*release)(struct guard *guard)) {
  struct guard *guard = lua_newuserdatauv(L, size, 0);
  *guard = (struct guard){.release = release};
  lua_createtable(L, 0, 2);
  lua_pushcfunction(L, collect_guard);
  lua_setfield(L, -2, "__close");
  lua_pushcfunction(L, collect_guard);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  return guard;
}
