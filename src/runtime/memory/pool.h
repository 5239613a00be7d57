/* Blocks from the driver, kept for reuse because it allocates slowly and blocks to free.

   A closed block comes back at once, with its stamps, while the GPU may still be using it. */
#ifndef LUA_CUDA_POOL_H
#define LUA_CUDA_POOL_H

#include "runtime/runtime.h"

enum memory_kind { MEMORY_HOST, MEMORY_PINNED, MEMORY_DEVICE, MEMORY_MANAGED };
#define MEMORY_KIND_COUNT 4

/* Eight sizes for each power of two, so that at most an eighth of a large block is wasted. */
#define POOL_CLASSES ((size_t)8 * 64)

struct resource;
struct stream;

struct pool {
  struct device *device;
  enum memory_kind kind;
  struct link classes[POOL_CLASSES]; /* each has the block that was closed last at its end */
};

void pool_init(struct pool *pool, struct device *device, enum memory_kind kind);

/* The size of the pooled blocks that serve `size` bytes. */
size_t pool_block_size(size_t size);

/* The block that was closed last, whatever work still uses it. NULL is no error. */
struct block *pool_take_latest(struct pool *pool, size_t size);

/* A block that is already known to be free for `stream`, or with NULL for any. NULL is no error. */
struct block *pool_take_free(struct pool *pool, size_t size, const struct stream *stream);

/* The same, but it polls the streams, and then asks the driver for a new block. */
struct block *pool_take(struct pool *pool, size_t size, const struct stream *stream);

/* Hands the blocks that were closed first to reclaim.c, to be freed. */
void pools_evict(struct runtime *runtime, size_t bytes_to_keep);

/* Whether the tracker is a block of some pool. No two of those overlap. */
bool pool_owns(const struct resource *tracker);

#endif
