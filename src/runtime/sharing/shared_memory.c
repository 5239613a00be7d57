#include "runtime/sharing/shared_memory.h"

#include "runtime/memory/span.h"

static bool check_shareable(const struct allocation *allocation) {
  struct runtime *runtime = allocation->resource.runtime;
  if (allocation->kind != MEMORY_DEVICE)
    return FAIL(runtime,
                "only device arrays can be shared, and this is a %s array: "
                "cuda.device_array(a) gives a copy that can",
                memory_kind_names[allocation->kind]);
  if (allocation->borrowed)
    return FAIL(runtime, "the memory is borrowed, or is a program's variable, so it could be freed "
                         "under another process: a:clone() gives a copy that can be shared");
  return runtime_outside_capture(runtime, "share an array");
}

/* The other process knows nothing of our streams, and may both read and write. */
bool shared_memory_offer(struct allocation *allocation) {
  const struct span whole = {allocation, .size = allocation->size};
  if (!check_shareable(allocation) || !device_usable(allocation->device) ||
      !span_await(&whole, false) || !span_await(&whole, true))
    return false;
  if (!allocation->share)
    allocation->share = share_new_memory(allocation->block, allocation->size);
  if (allocation->share)
    allocation->share->allocation = allocation;
  return allocation->share != NULL;
}

static struct allocation *new_allocation(struct share *share) {
  struct allocation *allocation =
      allocation_new_empty(share->device->runtime, MEMORY_DEVICE, share->device, share->key.size);
  if (!allocation)
    return NULL;
  allocation->share = share;
  resource_retain(share_resource(share));
  allocation->block = &share->block;
  allocation->resource.tracker = &share->block.resource;
  resource_retain(allocation->resource.tracker);
  allocation->address = share->block.address;
  allocation->is_hidden_from_peers = !share->is_borrowed;
  return allocation;
}

struct allocation *shared_memory_open(struct device *device, const struct share_key *key) {
  struct share *share = share_open(device, key);
  if (!share)
    return NULL;
  if (share->allocation)
    resource_retain(&share->allocation->resource);
  else
    share->allocation = new_allocation(share);
  struct allocation *allocation = share->allocation;
  resource_release(share_resource(share));
  return allocation;
}

void shared_memory_drop(struct allocation *allocation) {
  allocation->share->allocation = NULL;
  resource_release(share_resource(allocation->share));
}
