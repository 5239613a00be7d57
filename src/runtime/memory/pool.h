/* Idle device and pinned blocks, kept because the driver allocates slowly and blocks to free. */
#ifndef LUA_CUDA_POOL_H
#define LUA_CUDA_POOL_H

#include "runtime/runtime.h"

/* For all the pools of one runtime together. */
#define POOL_IDLE_CAP ((size_t)1 << 30)

/* Eight sizes for each power of two, so that at most an eighth of a large block is wasted. */
#define POOL_CLASSES ((size_t)8 * 64)

struct pool {
  struct device *device;
  bool pinned;
  struct link classes[POOL_CLASSES];
};

struct block {
  struct link in_class, in_age;
  struct pool *pool;
  void *address;
  size_t size;
  bool reusable;
};

void pool_init(struct pool *pool, struct device *device, bool pinned);

/* An idle block for `size` bytes, or NULL, which is no error. */
struct block *pool_reuse(struct pool *pool, size_t size);

/* A new block from the driver. */
struct block *pool_grow(struct pool *pool, size_t size);

void pool_return(struct block *block);
bool block_free(struct block *block);

/* Frees the blocks that have been idle longest. */
bool pools_shrink(struct runtime *runtime, size_t idle_bytes_to_keep);

#endif
