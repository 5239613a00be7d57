#include "runtime/memory/allocation.h"

#include "runtime/memory/pending.h"
#include "runtime/reclaim.h"
#include "runtime/sharing/peers.h"
#include "runtime/sharing/shared_memory.h"
#include "runtime/streams/capture.h"

#include <stdlib.h>
#include <string.h>

const char *const memory_kind_names[] = {"host", "pinned", "device", "managed", NULL};

static bool destroy_allocation(struct resource *resource) {
  struct allocation *allocation = (struct allocation *)resource;
  if (allocation->share && !resource->runtime->destroying)
    shared_memory_drop(allocation);
  if (allocation->work) {
    pending_drop_work(allocation);
  } else if (allocation->release) {
    runtime_leave(resource->runtime); /* the owner expects its own context */
    allocation->release(allocation->owner);
  } else if (resource->tracker != resource) {
    resource_release_held(resource, resource->tracker);
  } else if (!allocation->borrowed) {
    free(allocation->address);
  }
  resource_free(resource);
  return true;
}

/* Streams never see host memory, and they stamp a block and not its allocation. So only borrowed
   memory has to wait for the GPU, or for a moment at which its owner can be called. */
static void destroy_if_owned(struct resource *resource) {
  struct allocation *allocation = (struct allocation *)resource;
  struct runtime *runtime = resource->runtime;
  struct block *block = allocation->block;
  if (block && runtime->capture && block->made_in_capture == runtime->capture_count)
    list_move(&block->in_class, &runtime->capture->closed_blocks);
  if (!allocation->borrowed || (allocation->kind == MEMORY_HOST && !allocation->release))
    destroy_allocation(resource);
}

void allocation_revoke(struct allocation *allocation) {
  allocation->revoked = true;
  allocation->resource.is_ready = false;
}

bool allocation_present(struct allocation *allocation) {
  struct runtime *runtime = allocation->resource.runtime;
  if (allocation->revoked)
    return FAIL(runtime, "the memory was borrowed, and the array that wrapped it is closed");
  if (driver_lost_to_fork && allocation->kind != MEMORY_HOST)
    return FAIL_AS(runtime, ERROR_DEVICE_LOST, "%s", driver_fork_problem);
  return true;
}

static bool prepare_allocation(struct resource *resource, struct stream *stream) {
  (void)stream;
  return allocation_present((struct allocation *)resource);
}

static const struct resource_kind allocation_kind = {.destroy = destroy_allocation,
                                                     .prepare = prepare_allocation,
                                                     .dropped = destroy_if_owned,
                                                     .is_memory = true};

const void *tracked_memory(const struct resource *tracker, size_t *size) {
  const struct allocation *allocation = (const struct allocation *)tracker;
  const struct block *block = (const struct block *)tracker;
  if (!tracker->kind->is_memory || tracker->kind->is_opaque)
    return NULL;
  *size = tracker->kind == &allocation_kind ? allocation->size : block->size;
  return tracker->kind == &allocation_kind ? allocation->address : block->address;
}

bool allocation_reachable(const struct allocation *allocation, const struct device *device) {
  if (allocation_is_in_reach(allocation, device))
    return true;
  peers_refuse(device, allocation->device, allocation->is_hidden_from_peers);
  return false;
}

bool allocation_give_block(struct allocation *allocation, struct block *block) {
  if (!block)
    return false;
  races_forget(&block->resource.touches);
  if (allocation->block)
    allocation->block->held_input = NULL;
  block->held_input = allocation->reader_count > 0 ? allocation : NULL;
  allocation->block = block;
  allocation->resource.tracker = &block->resource;
  allocation->address = block->address;
  return true;
}

bool allocation_await_ready(struct allocation *allocation) {
  return allocation_settle(allocation, NULL) &&
         (!allocation->block || block_await_ready(allocation->block));
}

static bool take_host(struct allocation *allocation) {
  struct runtime *runtime = allocation->resource.runtime;
  allocation->address = runtime_calloc(runtime, allocation_least_size(allocation), 1);
  if (allocation->address)
    resource_set_weight(&allocation->resource, allocation->size + sizeof *allocation);
  else
    runtime->result = CUDA_ERROR_OUT_OF_MEMORY;
  return allocation->address != NULL;
}

/* Where it is lacking, touching any managed memory while any kernel runs kills the process. */
static bool check_concurrent_access(struct device *device) {
  int concurrent = 0;
  return device_attribute(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, &concurrent) &&
         (concurrent ||
          FAIL(device->runtime, "device %d lacks concurrent_managed_access; use a pinned array",
               device->ordinal));
}

static bool take_block(struct allocation *allocation, bool zeroed) {
  struct pool *pool = &allocation->device->pools[allocation->kind];
  size_t size = allocation_least_size(allocation);
  if (allocation->kind == MEMORY_MANAGED && !check_concurrent_access(allocation->device))
    return false;
  reclaim_finished(allocation->resource.runtime);
  struct block *latest = allocation->kind == MEMORY_DEVICE ? pool_take_latest(pool, size) : NULL;
  if (!allocation_give_block(allocation, latest ? latest : pool_take(pool, size, NULL)))
    return false;
  allocation->may_move = latest && !resource_is_free_for(&latest->resource, NULL);
  if (zeroed && allocation->kind == MEMORY_PINNED)
    memset(allocation->address, 0, allocation->size);
  else if (zeroed)
    block_owe_zeroing(allocation->block, allocation->size);
  return true;
}

static struct block *reuse_closed_in_capture(struct stream *stream, size_t size) {
  struct link *closed = &stream->device->runtime->capture->closed_blocks;
  for (struct link *at = closed->previous; at != closed; at = at->previous) {
    struct block *block = CONTAINER(at, struct block, in_class);
    if (block->size == (block->reusable ? pool_block_size(size) : size) &&
        capture_used_only_on(&block->resource, stream)) {
      list_remove(at);
      resource_retain(&block->resource);
      return block;
    }
  }
  return NULL;
}

static bool take_captured_block(struct allocation *allocation, struct stream *stream, bool zeroed) {
  size_t size = allocation_least_size(allocation);
  struct block *block = reuse_closed_in_capture(stream, size);
  allocation->may_move = block && !zeroed;
  if (!block)
    block = pool_take(&stream->device->pools[MEMORY_DEVICE], size, NULL);
  return allocation_give_block(allocation, block) &&
         block_capture_set_up(block, stream, zeroed ? allocation->size : 0);
}

/* Asking is no test: Linux would grant more than it has, and kill the process later. */
static bool could_ever_fit(const struct allocation *allocation) {
  bool on_device = allocation->kind == MEMORY_DEVICE;
  size_t limit = on_device ? allocation->device->total_memory : host_memory_size();
  return allocation->size <= limit ||
         FAIL_AS(allocation->resource.runtime, ERROR_OUT_OF_MEMORY, "%s has %zu bytes in all%s",
                 on_device ? "the device" : "this machine", limit,
                 allocation->device ? " (CUDA_ERROR_OUT_OF_MEMORY)" : "");
}

static bool take_memory(struct allocation *allocation, struct stream *capturing, bool zeroed) {
  if (!could_ever_fit(allocation))
    return false;
  if (allocation->kind == MEMORY_HOST)
    return take_host(allocation);
  if (!device_usable(allocation->device))
    return false;
  return capturing ? take_captured_block(allocation, capturing, zeroed)
                   : take_block(allocation, zeroed);
}

struct allocation *allocation_new_empty(struct runtime *runtime, enum memory_kind kind,
                                        struct device *device, size_t size) {
  struct allocation *allocation = resource_new(runtime, &allocation_kind, sizeof *allocation);
  if (allocation) {
    list_init(&allocation->readers);
    list_init(&allocation->in_held);
    allocation->resource.is_ready = true;
    allocation->kind = kind;
    allocation->device = device;
    allocation->size = size;
  }
  return allocation;
}

static struct allocation *with_memory(struct allocation *allocation, struct stream *capturing,
                                      bool zeroed) {
  if (!allocation || take_memory(allocation, capturing, zeroed))
    return allocation;
  runtime_prefix_error(allocation->resource.runtime,
                       "cannot allocate %zu bytes of %s memory: ", allocation->size,
                       memory_kind_names[allocation->kind]);
  resource_release(&allocation->resource);
  return NULL;
}

struct allocation *allocation_new(struct runtime *runtime, enum memory_kind kind,
                                  struct device *device, size_t size, bool zeroed) {
  return with_memory(allocation_new_empty(runtime, kind, device, size), NULL, zeroed);
}

struct allocation *allocation_new_captured(struct stream *stream, size_t size, bool zeroed) {
  struct device *device = stream->device;
  return with_memory(allocation_new_empty(device->runtime, MEMORY_DEVICE, device, size), stream,
                     zeroed);
}

struct allocation *allocation_new_temporary(enum memory_kind kind, struct stream *stream,
                                            size_t size) {
  return stream->capture_bit
             ? allocation_new_captured(stream, size, false)
             : allocation_new(stream->device->runtime, kind, stream->device, size, false);
}

static struct allocation *over_foreign_memory(struct allocation *allocation, void *address) {
  if (allocation) {
    allocation->address = address;
    allocation->borrowed = true;
  }
  return allocation;
}

struct allocation *allocation_borrow(struct runtime *runtime, enum memory_kind kind,
                                     struct device *device, void *address, size_t size) {
  reclaim(runtime);
  return over_foreign_memory(allocation_new_empty(runtime, kind, device, size), address);
}

struct allocation *allocation_wrap_host(struct runtime *runtime, void *address) {
  return over_foreign_memory(allocation_new_empty(runtime, MEMORY_HOST, NULL, 0), address);
}
