/* Converts a launch's arguments by the kernel's signature, or refuses one by position and type. */
#ifndef LUA_CUDA_BINDING_KERNELS_ARGUMENTS_H
#define LUA_CUDA_BINDING_KERNELS_ARGUMENTS_H

#include "binding/kernels/kernel.h"

/* A call of kernel(config, ...) or cuda.launch(stream, config, kernel, ...). */
struct launch_call {
  struct kernel *kernel;
  const struct launch_config *config;
  int kernel_index, first_argument; /* on the stack */
};

/* Fills the kernel's `values` and `uses` from the stack. Raises for a bad argument, and returns
   false if the runtime failed. */
bool read_arguments(lua_State *L, const struct launch_call *call, struct stream *stream);

#endif
