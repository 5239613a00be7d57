/* A compiled image, loaded on each device when first used there, and its kernels. */
#ifndef LUA_CUDA_PROGRAM_H
#define LUA_CUDA_PROGRAM_H

#include "runtime/memory/allocation.h"

/* All that decides how much of a launch can be resident. */
struct block_shape {
  uint64_t blocks; /* in a cluster; 0 without one */
  uint32_t threads, shared_bytes;
  uint8_t carveout;
  struct partition partition;
};

/* A kernel on one device. Shared by every Lua object for it, so that opt-ins only grow. */
struct function {
  struct device *device;
  const char *symbol;
  CUfunction handle;
  int max_threads, static_shared;
  uint32_t own_cluster[3]; /* from __cluster_dims__; zeros without */
  bool needs_cluster;
  const char *one_block_target; /* its program's target, if that takes a cluster for one block */
  uint32_t own_block[3]; /* from __block_size__; the driver does not tell, so the binding does */
  bool grid_counts_clusters;
  /* The cluster that a kernel in Lua was compiled for, and its dynamic shared memory; or zeros. */
  uint32_t assumed_cluster[3], own_shared;
  bool has_small_grid; /* it was compiled for a small grid: see small.h */
  size_t parameter_bytes;
  bool may_print;
  int reporter_position; /* among the parameters, from 1, if it can fail; otherwise 0 */

  uint32_t dynamic_shared_limit;
  bool allows_large_clusters;
  uint8_t carveout; /* the one last set, as in struct launch_config */

  /* The driver's last answers, as a work queue or a capture needs them at every launch. */
  struct block_shape fitted, counted;
  int resident_clusters;
};

struct module {
  struct module *next;
  struct device *device;
  CUmodule handle;
  void *functions; /* a tree by symbol, for tsearch */
  bool assumes_one_block;
};

struct program {
  struct resource resource;
  struct module *modules;
  bool may_print, may_be_compressed, mentions_one_block;
  char target[64]; /* what it was built for, in words, for when it does not load */
  _Alignas(16) char image[];
};

struct program *program_new(struct runtime *runtime, const char *image, size_t size,
                            const char *target);
struct function *program_function(struct program *program, struct device *device,
                                  const char *symbol);

/* Host access to the variable waits for the program's kernels, as any of them may write it. */
struct allocation *program_variable(struct program *program, struct device *device,
                                    const char *symbol);

/* How many kernels the image has, and the driver's names for the first `capacity`. The names last
   as long as the program. */
bool program_symbols(struct program *program, struct device *device, const char **symbols,
                     unsigned capacity, unsigned *count);

bool function_attribute(struct function *function, int attribute, int *value);

/* The driver's size for parameter `index`; 0 past the last. */
bool function_parameter_size(struct function *function, size_t index, size_t *size);

#endif
