/* Strided copies and casts on the processor. */
#ifndef LUA_CUDA_ELEMENTS_HOST_COPY_H
#define LUA_CUDA_ELEMENTS_HOST_COPY_H

#include "elements/dtype.h"
#include "include/lua_cuda/internal/copy.h"

/* The two sides must not share an element. */
void copy_on_host(const struct copy *copy, enum dtype target_dtype, enum dtype source_dtype);

#endif
