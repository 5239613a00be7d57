#include "runtime/memory/pool.h"

#include "runtime/memory/block.h"
#include "runtime/reclaim.h"

#define SMALLEST_BLOCK 512

/* Linux grants pinned and managed memory until it has to kill the process, so the driver never says
   that it is out. It counts as out when closed blocks hold this share of the machine's. */
#define HOST_SHARE 8

void pool_init(struct pool *pool, struct device *device, enum memory_kind kind) {
  pool->device = device;
  pool->kind = kind;
  for (size_t i = 0; i < POOL_CLASSES; i++)
    list_init(&pool->classes[i]);
}

/* Rounds `size` up to its class. */
static size_t class_index(size_t *size) {
  size_t last_byte = (*size > SMALLEST_BLOCK ? *size : SMALLEST_BLOCK) - 1;
  int step_bits = 60 - __builtin_clzll(last_byte);
  size_t steps = last_byte >> step_bits; /* 8 to 15 */
  *size = (steps + 1) << step_bits;
  return 8 * (size_t)step_bits + steps - 8;
}

static struct link *class_of(struct pool *pool, size_t size) {
  return &pool->classes[class_index(&size)];
}

size_t pool_block_size(size_t size) {
  class_index(&size);
  return size;
}

static size_t host_bytes(const struct block *block) {
  return block->pool->kind == MEMORY_DEVICE ? 0 : block->size;
}

static bool destroy_block(struct resource *resource) {
  struct block *block = (struct block *)resource;
  struct device *device = block->pool->device;
  if (!DESTROY(device, EventDestroy, &block->ready_event))
    return false;
  if (!block->is_used_elsewhere && !(block->pool->kind == MEMORY_PINNED
                                         ? GIVE_BACK(device, MemFreeHost, block->address)
                                         : GIVE_BACK(device, MemFree, (CUdeviceptr)block->address)))
    return false;
  resource->runtime->closed_host_bytes -= host_bytes(block);
  resource_free(resource);
  return true;
}

static void return_block(struct resource *resource) {
  struct block *block = (struct block *)resource;
  struct runtime *runtime = resource->runtime;
  runtime->closed_host_bytes += host_bytes(block);
  if (!block->reusable)
    return;
  list_move(&block->in_class, class_of(block->pool, block->size));
  list_move(&resource->link, &runtime->pooled);
  runtime->pooled_bytes += block->size;
}

static const struct resource_kind block_kind = {
    .destroy = destroy_block, .prepare = block_prepare, .dropped = return_block, .is_memory = true};

bool pool_owns(const struct resource *tracker) { return tracker->kind == &block_kind; }

static void leave_pool(struct block *block) {
  list_remove(&block->in_class);
  block->resource.runtime->pooled_bytes -= block->size;
}

static struct block *reuse(struct block *block) {
  leave_pool(block);
  block->resource.runtime->closed_host_bytes -= host_bytes(block);
  resource_revive(&block->resource);
  block_forget_set_up(block);
  return block;
}

static bool allocate(struct block *block, size_t size) {
  struct device *device = block->pool->device;
  CUdeviceptr address = 0;
  block->size = size;
  if (block->pool->kind == MEMORY_PINNED)
    return CREATE(device, MemHostAlloc, &block->address, size,
                  CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  bool allocated = block->pool->kind == MEMORY_MANAGED
                       ? CREATE(device, MemAllocManaged, &address, size, CU_MEM_ATTACH_GLOBAL)
                       : CREATE(device, MemAlloc, &address, size);
  block->address = (void *)address;
  return allocated;
}

/* Small blocks weigh more than they hold. The collector then frees them sooner, and the few that a
   loop cycles through stay in the processor's cache. */
#define LEAST_BLOCK_WEIGHT (8 * HANDLE_WEIGHT)
#define LARGE_BLOCK ((size_t)64 << 10)

static struct block *new_block(struct pool *pool, size_t size) {
  struct runtime *runtime = pool->device->runtime;
  if (pool->kind != MEMORY_DEVICE && runtime->closed_host_bytes > host_memory_size() / HOST_SHARE &&
      !runtime->capture && !reclaim_all(runtime))
    return NULL;
  struct block *block = resource_new(runtime, &block_kind, sizeof *block);
  if (!block)
    return NULL;
  block->pool = pool;
  block->resource.destroy_blocks = true;
  list_init(&block->in_class);
  block_forget_set_up(block);
  size_t rounded = pool_block_size(size);
  bool pooled = !runtime->pools_disabled && pool->kind != MEMORY_MANAGED;
  block->reusable = pooled && allocate(block, rounded);
  /* The exact size may fit where its class does not. */
  bool tries_exact = !pooled || (runtime->result == CUDA_ERROR_OUT_OF_MEMORY && rounded != size);
  if (!block->reusable && !(tries_exact && allocate(block, size))) {
    resource_free(&block->resource);
    return NULL;
  }
  if (pool->kind == MEMORY_DEVICE && block->size >= LARGE_BLOCK)
    block->resource.weight_sort = WEIGHT_LARGE_DEVICE_BLOCK;
  resource_set_weight(&block->resource, block->size + LEAST_BLOCK_WEIGHT);
  return block;
}

struct block *pool_take_latest(struct pool *pool, size_t size) {
  struct link *class = class_of(pool, size);
  return list_empty(class) ? NULL : reuse(CONTAINER(class->previous, struct block, in_class));
}

struct block *pool_take_free(struct pool *pool, size_t size, const struct stream *stream) {
  struct link *class = class_of(pool, size);
  for (struct link *at = class->previous; at != class; at = at->previous) {
    struct block *block = CONTAINER(at, struct block, in_class);
    if (resource_is_free_for(&block->resource, stream))
      return reuse(block);
  }
  return NULL;
}

struct block *pool_take(struct pool *pool, size_t size, const struct stream *stream) {
  struct block *block = pool_take_free(pool, size, stream);
  if (!block) {
    reclaim(pool->device->runtime);
    if (!list_empty(class_of(pool, size)))
      streams_poll(pool->device->runtime);
    block = pool_take_free(pool, size, stream);
  }
  return block ? block : new_block(pool, size);
}

void pools_evict(struct runtime *runtime, size_t bytes_to_keep) {
  while (runtime->pooled_bytes > bytes_to_keep) {
    struct block *oldest = CONTAINER(runtime->pooled.next, struct block, resource.link);
    leave_pool(oldest);
    list_move(&oldest->resource.link, &runtime->dropped);
  }
}
