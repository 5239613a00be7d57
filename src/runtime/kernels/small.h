/* A kernel in Lua has variants for small integers, arrays and grids, which compute in 32 bits. */
#ifndef LUA_CUDA_RUNTIME_KERNELS_SMALL_H
#define LUA_CUDA_RUNTIME_KERNELS_SMALL_H

#include "runtime/kernels/launch_config.h"

/* The translator's proofs count on this limit, which they call ir.SMALL. */
#define SMALL ((1LL << 30) - 1)

static inline bool integer_is_small(long long value) { return value >= -SMALL && value <= SMALL; }

/* By its threads along each axis. */
static inline bool grid_is_small(const struct launch_config *config) {
  for (int axis = 0; axis < 3; axis++) {
    uint64_t blocks = (uint64_t)config->grid[axis] * config->cluster[axis];
    if (blocks > SMALL || blocks * config->block[axis] > SMALL)
      return false;
  }
  return true;
}

/* For a launch of one variant's own Kernel, which cannot pick another variant. */
#define NOT_SMALL_TEXT(what)                                                                       \
  "this variant was compiled for " what " below 2^30: give compile as large an example"

#endif
