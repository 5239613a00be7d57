#include "runtime/reclaim.h"

#include "runtime/memory/loan.h"
#include "runtime/streams/wait.h"

/* How far the host may run ahead of the GPU, in bytes dropped but still in use. */
#define DYING_BYTES_CAP ((size_t)1 << 30)
#define DEFERRED_COUNT_CAP 64

static struct resource *first_resource(struct link *list) {
  return CONTAINER(list->next, struct resource, link);
}

static bool has_passed(struct stream *stream, uint64_t number) {
  return number <= stream->completed || device_lost(stream->device);
}

/* Parks the resource on a stream that may still use it, if there is one. */
static bool park(struct resource *resource) {
  for (unsigned i = 0; i < resource->stamp_count; i++) {
    struct stream *stream = resource->stamps[i].stream;
    if (has_passed(stream, resource->stamps[i].used))
      continue;
    /* Waiting for the stream's latest submission keeps its queue in order. */
    resource->parked_until = stream->submitted;
    list_move(&resource->link, &stream->parked);
    list_move(&stream->in_streams_with_parked, &resource->runtime->streams_with_parked);
    return true;
  }
  return false;
}

static void unpark(struct stream *stream, bool all) {
  while (!list_empty(&stream->parked) &&
         (all || has_passed(stream, first_resource(&stream->parked)->parked_until)))
    list_move(stream->parked.next, &stream->device->runtime->dropped);
  if (list_empty(&stream->parked))
    list_remove(&stream->in_streams_with_parked);
}

void reclaim_unpark_all(struct stream *stream) { unpark(stream, true); }

void reclaim_finished(struct runtime *runtime) {
  if (runtime->capture)
    return;
  loans_collect(runtime);
  while (!list_empty(&runtime->dropped)) {
    struct resource *resource = first_resource(&runtime->dropped);
    if (!park(resource) && (resource->destroy_blocks || !resource->kind->destroy(resource)))
      list_move(&resource->link, &runtime->deferred);
  }
}

static void poll_parked(struct runtime *runtime) {
  LIST_EACH (at, &runtime->streams_with_parked) {
    struct stream *stream = CONTAINER(at, struct stream, in_streams_with_parked);
    stream_poll(stream, first_resource(&stream->parked)->parked_until);
    unpark(stream, false);
  }
  reclaim_finished(runtime);
}

static bool all_streams_idle(struct runtime *runtime) {
  LIST_EACH (at, &runtime->streams) {
    struct stream *stream = CONTAINER(at, struct stream, in_runtime);
    if (!stream_poll(stream, stream->submitted) && !device_lost(stream->device))
      return false;
  }
  return true;
}

/* The driver waits for the whole device in each of these calls. */
static bool free_blocking(struct runtime *runtime, size_t idle_bytes_to_keep) {
  bool freed = true;
  LIST_EACH (at, &runtime->deferred) {
    struct resource *resource = CONTAINER(at, struct resource, link);
    freed = resource->kind->destroy(resource) && freed;
  }
  return pools_shrink(runtime, idle_bytes_to_keep) && freed;
}

void reclaim(struct runtime *runtime) {
  if (runtime->capture)
    return;
  runtime->calls_since_reclaim = 0;
  reclaim_finished(runtime);
  poll_parked(runtime);
  if ((!list_empty(&runtime->deferred) || runtime->idle_bytes > POOL_IDLE_CAP) &&
      all_streams_idle(runtime))
    free_blocking(runtime, POOL_IDLE_CAP);
}

static bool wait_for_oldest_parked(struct runtime *runtime) {
  struct stream *stream =
      CONTAINER(runtime->streams_with_parked.next, struct stream, in_streams_with_parked);
  if (!wait_for_submission(stream, first_resource(&stream->parked)->parked_until) &&
      !device_lost(stream->device))
    return false;
  unpark(stream, false);
  reclaim_finished(runtime);
  return true;
}

static bool many_deferred(struct runtime *runtime) {
  size_t count = 0;
  LIST_EACH (at, &runtime->deferred) {
    count++;
  }
  return count > DEFERRED_COUNT_CAP;
}

bool reclaim_before_growing(struct runtime *runtime) {
  if (runtime->capture)
    return true;
  reclaim(runtime);
  if (runtime->idle_bytes > POOL_IDLE_CAP || many_deferred(runtime) ||
      (runtime->dying_bytes > DYING_BYTES_CAP && !list_empty(&runtime->deferred)))
    free_blocking(runtime, POOL_IDLE_CAP);
  while (runtime->dying_bytes > DYING_BYTES_CAP && !list_empty(&runtime->streams_with_parked))
    if (!wait_for_oldest_parked(runtime))
      return false;
  return true;
}

bool reclaim_all(struct runtime *runtime) {
  if (!runtime_outside_capture(runtime, "free memory"))
    return false;
  do {
    reclaim_finished(runtime);
    while (!list_empty(&runtime->streams_with_parked))
      if (!wait_for_oldest_parked(runtime))
        return false;
    if (!free_blocking(runtime, 0))
      return false;
  } while (!list_empty(&runtime->dropped));
  return true;
}

bool reclaim_for_retry(struct runtime *runtime) {
  return runtime->result == CUDA_ERROR_OUT_OF_MEMORY && !runtime->capture && reclaim_all(runtime);
}

static void move_all(struct link *from, struct link *to) {
  while (!list_empty(from))
    list_move(from->next, to);
}

void reclaim_by_force(struct runtime *runtime) {
  LIST_EACH (at, &runtime->streams) {
    unpark(CONTAINER(at, struct stream, in_runtime), true);
  }
  move_all(&runtime->dropped, &runtime->live);
  move_all(&runtime->deferred, &runtime->live);
  runtime->destroying = true;
  while (!list_empty(&runtime->live)) {
    struct resource *resource = first_resource(&runtime->live);
    if (!resource->kind->destroy(resource))
      list_remove(&resource->link);
  }
  pools_shrink(runtime, 0);
}
