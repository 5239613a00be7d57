/* Frees a C resource even when a Lua error is raised while it is held. */
#ifndef LUA_CUDA_BINDING_SUPPORT_GUARD_H
#define LUA_CUDA_BINDING_SUPPORT_GUARD_H

#include "binding/support/state.h"

struct guard {
  void *pointer; /* NULL while it holds nothing */
  void (*release)(struct guard *guard);
};

/* Pushes a userdata of `size` bytes that starts with a guard, and releases it when closed or
   collected. */
void *push_guard(lua_State *L, size_t size, void (*release)(struct guard *guard));

void release_guard(struct guard *guard);

#endif
