/* The LuaKernel type: a Lua function, and a Kernel for each variant of it that was launched. */
#ifndef LUA_CUDA_BINDING_LUA_KERNELS_LUA_KERNEL_H
#define LUA_CUDA_BINDING_LUA_KERNELS_LUA_KERNEL_H

#include "binding/support/object.h"

/* The arguments are those after both the kernel and the configuration. */
int launch_lua_kernel(lua_State *L, const struct object *named_stream, int kernel_index);

#endif
