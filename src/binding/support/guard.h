/* Frees a C resource even when a Lua error is raised while it is held. */
#ifndef LUA_CUDA_BINDING_SUPPORT_GUARD_H
#define LUA_CUDA_BINDING_SUPPORT_GUARD_H

#include "binding/support/state.h"

/* Pushes a userdata that calls `release` on its pointer when closed or collected, so that a raised
   error leaks nothing. release_guard does it now. */
struct guard {
  void *pointer;
  void (*release)(struct guard *guard);
};
void *push_guard(lua_State *L, size_t size, void (*release)(struct guard *guard));
void release_guard(struct guard *guard);

#endif
