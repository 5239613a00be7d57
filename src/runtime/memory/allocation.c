#include "runtime/memory/allocation.h"

#include "runtime/reclaim.h"
#include "runtime/streams/wait.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const memory_kind_names[] = {"host", "pinned", "device", "managed", NULL};

static size_t owned_size(const struct allocation *allocation) {
  /* The driver's own records outweigh a small allocation. */
  size_t overhead = allocation->kind == MEMORY_HOST ? 0 : 8192;
  return allocation->borrowed || !allocation->address ? 0 : allocation->size + overhead;
}

static bool free_memory(struct allocation *allocation) {
  if (allocation->release) {
    runtime_leave(allocation->resource.runtime); /* the owner expects its own context */
    allocation->release(allocation->owner);
  } else if (allocation->borrowed) {
    if (allocation->resource.record != &allocation->resource)
      resource_release_held(&allocation->resource, allocation->resource.record);
  } else if (allocation->kind == MEMORY_HOST) {
    free(allocation->address);
  } else if (!allocation->block) {
    return GIVE_BACK(allocation->device, MemFree, (CUdeviceptr)allocation->address);
  } else if (allocation->block->reusable) {
    pool_return(allocation->block);
  } else {
    return block_free(allocation->block);
  }
  return true;
}

static bool destroy_allocation(struct resource *resource) {
  struct allocation *allocation = (struct allocation *)resource;
  if (!free_memory(allocation))
    return false;
  resource->runtime->dying_bytes -= owned_size(allocation);
  resource_free(resource);
  return true;
}

static void note_dropped(struct resource *resource) {
  struct allocation *allocation = (struct allocation *)resource;
  resource->runtime->owned_bytes -= owned_size(allocation);
  resource->runtime->dying_bytes += owned_size(allocation);
  if (allocation->kind == MEMORY_HOST && !allocation->borrowed)
    destroy_allocation(resource); /* no stream ever sees it */
}

static bool start_zeroing(struct allocation *allocation) {
  struct stream *service = device_service_stream(allocation->device);
  struct stamp *stamp = service ? resource_stamp(&allocation->resource, service) : NULL;
  if (!stamp)
    return false;
  stamp->used = stamp->written = ++service->submitted;
  if (!CALL(allocation->device, MemsetD8Async, (CUdeviceptr)allocation->address, 0,
            allocation->size, service->handle))
    return false;
  allocation->zeroed_at = service->submitted;
  return true;
}

bool allocation_await_zeroing(struct allocation *allocation) {
  if (allocation->zeroed_at == 0)
    return true;
  if (!runtime_outside_capture(allocation->resource.runtime, "wait for a new array's zeroing") ||
      (allocation->zeroed_at == NOT_YET_ZEROED && !start_zeroing(allocation)) ||
      !wait_for_submission(allocation->device->service_stream, allocation->zeroed_at))
    return false;
  allocation->zeroed_at = 0;
  return true;
}

static bool order_after_zeroing(struct allocation *allocation, struct stream *stream) {
  if (allocation->device != stream->device)
    return allocation_await_zeroing(allocation);
  if (allocation->zeroed_at == NOT_YET_ZEROED && !start_zeroing(allocation))
    return false;
  struct stream *service = allocation->device->service_stream;
  if (allocation->zeroed_at <= service->completed)
    allocation->zeroed_at = 0;
  if (allocation->zeroed_at <= stream->zeroing_seen || stream == service)
    return true;
  if ((service->marked < allocation->zeroed_at && !stream_mark(service)) ||
      !CALL(stream->device, StreamWaitEvent, stream->handle, service->marker, 0))
    return false;
  stream->zeroing_seen = service->marked;
  return true;
}

void allocation_owe_zeroing(struct allocation *allocation) {
  allocation->zeroed_at = NOT_YET_ZEROED;
  allocation->resource.is_ready = false;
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

/* Captured work is ordered after the zeroing when its graph is launched. */
static bool prepare_allocation(struct resource *resource, struct stream *stream) {
  struct allocation *allocation = (struct allocation *)resource;
  resource->is_ready = allocation->zeroed_at == 0 && !allocation->revoked;
  return allocation_present(allocation) && (allocation->zeroed_at == 0 || stream->capturing ||
                                            order_after_zeroing(allocation, stream));
}

static const struct resource_kind allocation_kind = {
    .destroy = destroy_allocation, .prepare = prepare_allocation, .dropped = note_dropped};

bool allocation_reachable(const struct allocation *allocation, const struct device *device) {
  return allocation->kind != MEMORY_DEVICE || allocation->device == device ||
         FAIL(device->runtime,
              "the array is on device %d, and the stream on device %d: move it with copy_from",
              allocation->device->ordinal, device->ordinal);
}

size_t host_memory_size(void) {
  static _Atomic size_t known; /* asking is a system call */
  if (!known)
    known = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  return known;
}

static bool take_block(struct allocation *allocation, size_t size) {
  struct device *device = allocation->device;
  struct pool *pool =
      allocation->kind == MEMORY_PINNED ? &device->pinned_pool : &device->device_pool;
  reclaim_finished(device->runtime);
  struct block *block = pool_reuse(pool, size);
  if (!block) {
    if (!reclaim_before_growing(device->runtime))
      return false;
    block = pool_reuse(pool, size);
  }
  allocation->block = block ? block : pool_grow(pool, size);
  if (!allocation->block)
    return false;
  allocation->address = allocation->block->address;
  allocation->resource.destroy_blocks = !allocation->block->reusable;
  return true;
}

static bool take_managed(struct allocation *allocation, size_t size) {
  struct device *device = allocation->device;
  int concurrent = 0;
  if (!device_attribute(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, &concurrent))
    return false;
  /* Without it, touching any managed memory while any kernel runs kills the process. */
  if (!concurrent)
    return FAIL(device->runtime, "device %d lacks concurrent_managed_access; use a pinned array",
                device->ordinal);
  CUdeviceptr address = 0;
  if (!reclaim_before_growing(device->runtime) ||
      !CALL(device, MemAllocManaged, &address, size, CU_MEM_ATTACH_GLOBAL))
    return false;
  allocation->address = (char *)address;
  allocation->resource.destroy_blocks = true;
  return true;
}

static bool take_host(struct allocation *allocation, size_t size) {
  allocation->address = runtime_calloc(allocation->resource.runtime, size, 1);
  if (!allocation->address)
    allocation->resource.runtime->result = CUDA_ERROR_OUT_OF_MEMORY;
  return allocation->address != NULL;
}

static bool take_memory(struct allocation *allocation) {
  struct runtime *runtime = allocation->resource.runtime;
  bool on_device = allocation->kind == MEMORY_DEVICE;
  size_t limit = on_device ? allocation->device->total_memory : host_memory_size();
  /* Linux would grant more than it has, and kill the process later. */
  if (allocation->size > limit)
    return FAIL_AS(runtime, ERROR_OUT_OF_MEMORY, "%s has %zu bytes in all%s",
                   on_device ? "the device" : "this machine", limit,
                   allocation->device ? " (CUDA_ERROR_OUT_OF_MEMORY)" : "");
  size_t size = allocation->size ? allocation->size : 1; /* the driver refuses 0 */
  if (allocation->kind == MEMORY_HOST)
    return take_host(allocation, size);
  if (!device_usable(allocation->device))
    return false;
  return allocation->kind == MEMORY_MANAGED ? take_managed(allocation, size)
                                            : take_block(allocation, size);
}

static struct allocation *new_record(struct runtime *runtime, enum memory_kind kind,
                                     struct device *device, size_t size) {
  struct allocation *allocation = resource_new(runtime, &allocation_kind, sizeof *allocation);
  if (allocation) {
    allocation->kind = kind;
    allocation->device = device;
    allocation->size = size;
  }
  return allocation;
}

struct allocation *allocation_new(struct runtime *runtime, enum memory_kind kind,
                                  struct device *device, size_t size, bool zeroed) {
  struct allocation *allocation = new_record(runtime, kind, device, size);
  if (!allocation)
    return NULL;
  if (!take_memory(allocation)) {
    resource_free(&allocation->resource);
    runtime_prefix_error(runtime, "cannot allocate %zu bytes of %s memory: ", size,
                         memory_kind_names[kind]);
    return NULL;
  }
  runtime->owned_bytes += owned_size(allocation);
  if (zeroed && kind == MEMORY_PINNED)
    memset(allocation->address, 0, size);
  else if (zeroed && kind != MEMORY_HOST && size > 0)
    allocation_owe_zeroing(allocation);
  return allocation;
}

struct allocation *allocation_borrow(struct runtime *runtime, enum memory_kind kind,
                                     struct device *device, void *address, size_t size) {
  reclaim(runtime);
  struct allocation *allocation = new_record(runtime, kind, device, size);
  if (allocation) {
    allocation->address = address;
    allocation->borrowed = true;
  }
  return allocation;
}
