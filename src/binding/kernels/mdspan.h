/* An array as a cuda::std::mdspan. */
#ifndef LUA_CUDA_BINDING_KERNELS_MDSPAN_H
#define LUA_CUDA_BINDING_KERNELS_MDSPAN_H

#include "binding/kernels/arguments.h"

/* False if the runtime failed. */
bool read_mdspan(const struct argument *argument, const struct parameter *parameter, char *value);

#endif
