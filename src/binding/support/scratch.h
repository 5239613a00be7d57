/* Host memory that Lua owns, so that a raised error leaks nothing. */
#ifndef LUA_CUDA_BINDING_SUPPORT_SCRATCH_H
#define LUA_CUDA_BINDING_SUPPORT_SCRATCH_H

#include "binding/support/errors.h"

/* Both refuse at once a size that this machine cannot hold. */
void *push_scratch(lua_State *L, size_t size);
void check_host_room(lua_State *L, double bytes, const char *what);

#endif
