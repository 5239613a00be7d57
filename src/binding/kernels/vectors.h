/* Arguments such as float4, dim3 and complex numbers. */
#ifndef LUA_CUDA_BINDING_KERNELS_VECTORS_H
#define LUA_CUDA_BINDING_KERNELS_VECTORS_H

#include "binding/kernels/arguments.h"

/* The length of a table that must hold nothing but its items. */
size_t count_items(const struct argument *argument);

void read_vector(const struct argument *argument, const struct parameter *parameter, char *value);

#endif
