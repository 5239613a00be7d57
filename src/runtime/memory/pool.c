#include "runtime/memory/pool.h"

#include "runtime/device.h"

#include <stdlib.h>

#define SMALLEST_BLOCK 512

void pool_init(struct pool *pool, struct device *device, bool pinned) {
  pool->device = device;
  pool->pinned = pinned;
  for (size_t i = 0; i < POOL_CLASSES; i++)
    list_init(&pool->classes[i]);
}

/* Rounds `size` up to its class. */
static struct link *class_of(struct pool *pool, size_t *size) {
  size_t last_byte = (*size > SMALLEST_BLOCK ? *size : SMALLEST_BLOCK) - 1;
  int step_bits = 60 - __builtin_clzll(last_byte);
  size_t steps = last_byte >> step_bits; /* 8 to 15 */
  *size = (steps + 1) << step_bits;
  return &pool->classes[8 * (size_t)step_bits + steps - 8];
}

static void take_idle(struct block *block) {
  list_remove(&block->in_class);
  list_remove(&block->in_age);
  block->pool->device->runtime->idle_bytes -= block->size;
}

struct block *pool_reuse(struct pool *pool, size_t size) {
  struct link *class = class_of(pool, &size);
  if (list_empty(class))
    return NULL;
  struct block *block = CONTAINER(class->previous, struct block, in_class);
  take_idle(block);
  return block;
}

static bool allocate(struct block *block, size_t size) {
  struct device *device = block->pool->device;
  block->size = size;
  if (block->pool->pinned)
    return CALL(device, MemHostAlloc, &block->address, size,
                CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  CUdeviceptr address = 0;
  bool allocated = CALL(device, MemAlloc, &address, size);
  block->address = (void *)address;
  return allocated;
}

struct block *pool_grow(struct pool *pool, size_t size) {
  struct runtime *runtime = pool->device->runtime;
  struct block *block = runtime_calloc(runtime, 1, sizeof *block);
  if (!block)
    return NULL;
  block->pool = pool;
  list_init(&block->in_class);
  list_init(&block->in_age);
  size_t rounded = size;
  class_of(pool, &rounded);
  block->reusable = !runtime->pools_disabled && allocate(block, rounded);
  /* The exact size may fit where its class does not. */
  bool tries_exact =
      runtime->pools_disabled || (runtime->result == CUDA_ERROR_OUT_OF_MEMORY && rounded != size);
  if (block->reusable || (tries_exact && allocate(block, size)))
    return block;
  free(block);
  return NULL;
}

void pool_return(struct block *block) {
  struct runtime *runtime = block->pool->device->runtime;
  size_t size = block->size;
  list_move(&block->in_class, class_of(block->pool, &size));
  list_move(&block->in_age, &runtime->idle_blocks);
  runtime->idle_bytes += block->size;
}

bool block_free(struct block *block) {
  struct device *device = block->pool->device;
  if (!(block->pool->pinned ? GIVE_BACK(device, MemFreeHost, block->address)
                            : GIVE_BACK(device, MemFree, (CUdeviceptr)block->address)))
    return false;
  free(block);
  return true;
}

bool pools_shrink(struct runtime *runtime, size_t idle_bytes_to_keep) {
  LIST_EACH (at, &runtime->idle_blocks) {
    if (runtime->idle_bytes <= idle_bytes_to_keep)
      break;
    struct block *oldest = CONTAINER(at, struct block, in_age);
    take_idle(oldest);
    if (!block_free(oldest)) {
      pool_return(oldest);
      return false;
    }
  }
  return true;
}
