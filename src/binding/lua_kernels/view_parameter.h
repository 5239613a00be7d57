/* An array as a kernel in Lua takes it: struct { T *data; long long length, axes[N]; }. The axes
   are the extents, and then the strides if the parameter has them. */
#ifndef LUA_CUDA_BINDING_LUA_KERNELS_VIEW_PARAMETER_H
#define LUA_CUDA_BINDING_LUA_KERNELS_VIEW_PARAMETER_H

#include "binding/kernels/arguments.h"
#include "runtime/kernels/small.h"

/* The translator's proofs count on this limit. Only a broadcast or empty array can pass it. */
#define LONGEST_VIEW (1LL << 48)
#define TOO_LONG_FORMAT                                                                            \
  "a kernel in Lua takes at most 2^48 elements, in all and on each axis, got %lld"

/* The array's length, or the longest axis of an empty one. */
static inline lua_Integer longest_count(const struct array *array) {
  lua_Integer longest = array->length;
  for (int axis = 0; array->length == 0 && axis < array->rank; axis++)
    longest = array->extents[axis] > longest ? array->extents[axis] : longest;
  return longest;
}

/* Whether its size, with an empty axis counted as 1, and the distance between any two of its
   elements are small. Then so is every stride that the kernel is given. */
bool array_is_small(const struct array *array);

bool read_view(const struct argument *argument, const struct parameter *parameter, char *value);

#endif
