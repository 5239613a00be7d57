/* LaunchConfig, and the plain tables that stand in for one. */
#ifndef LUA_CUDA_BINDING_LAUNCH_CONFIG_H
#define LUA_CUDA_BINDING_LAUNCH_CONFIG_H

#include "binding/support/object.h"
#include "runtime/kernels/launch_config.h"

/* May run the collector, though it allocates nothing. Without `needs_grid`, a missing grid is all
   zeros. */
const struct launch_config *check_launch_config(lua_State *L, int index,
                                                struct launch_config *storage, bool needs_grid);

/* As a list of three. Returns 1. */
int push_size(lua_State *L, const uint32_t size[3]);

/* The same, as a field of the table on top of the stack. */
static inline void set_size(lua_State *L, const char *name, const uint32_t size[3]) {
  push_size(L, size);
  lua_setfield(L, -2, name);
}

#endif
