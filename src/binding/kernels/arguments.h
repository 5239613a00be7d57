/* Converts a launch's arguments by the kernel's signature, or refuses one by position and type. */
#ifndef LUA_CUDA_BINDING_KERNELS_ARGUMENTS_H
#define LUA_CUDA_BINDING_KERNELS_ARGUMENTS_H

#include "binding/kernels/kernel.h"

/* Fills the kernel's `values` and `uses` from the stack. */
void read_arguments(lua_State *L, int kernel_index, int first_argument, struct kernel *kernel,
                    const struct device *device);

#endif
