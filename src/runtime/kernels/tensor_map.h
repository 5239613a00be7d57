/* Descriptors for tiled bulk copies. */
#ifndef LUA_CUDA_TENSOR_MAP_H
#define LUA_CUDA_TENSOR_MAP_H

#include "runtime/kernels/packed.h"

#define TENSOR_MAP_MAX_RANK 5

/* An array and its tiling, innermost dimension first, as the driver has it. */
struct tiling {
  CUtensorMapDataType type;
  uint32_t rank;
  cuuint64_t extents[TENSOR_MAP_MAX_RANK];
  cuuint64_t byte_strides[TENSOR_MAP_MAX_RANK]; /* of the dimensions after the innermost */
  uint32_t box[TENSOR_MAP_MAX_RANK], element_strides[TENSOR_MAP_MAX_RANK];
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion l2_promotion;
  CUtensorMapFloatOOBfill oob_fill;
};

/* `memory` starts at the first element. */
struct packed *tensor_map_new(const struct span *memory, const struct tiling *tiling);

#endif
