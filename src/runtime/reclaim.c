#include "runtime/reclaim.h"

#include "runtime/memory/loan.h"
#include "runtime/sharing/orphans.h"
#include "runtime/streams/wait.h"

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
    if (has_passed(stream, resource->stamps[i].any.used))
      continue;
    /* Not the resource's own last use, so that the list stays sorted. */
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

void reclaim_cancel(struct resource *resource) {
  resource_revive(resource);
  LIST_EACH (at, &resource->runtime->streams_with_parked)
    unpark(CONTAINER(at, struct stream, in_streams_with_parked), false);
}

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

/* Frees what is deferred, for each of which the driver waits for the whole device. */
static bool free_blocking(struct runtime *runtime, size_t pooled_bytes_to_keep) {
  bool freed = true;
  pools_evict(runtime, pooled_bytes_to_keep);
  reclaim_finished(runtime);
  LIST_EACH (at, &runtime->deferred) {
    struct resource *resource = CONTAINER(at, struct resource, link);
    freed = resource->kind->destroy(resource) && freed;
  }
  return freed;
}

void reclaim(struct runtime *runtime) {
  if (runtime->capture)
    return;
  runtime->calls_since_reclaim = 0;
  reclaim_finished(runtime);
  poll_parked(runtime);
  if ((!list_empty(&runtime->deferred) || runtime->pooled_bytes > runtime->idle_limit) &&
      streams_poll(runtime))
    free_blocking(runtime, runtime->idle_limit);
}

void reclaim_before_blocking(struct runtime *runtime) {
  reclaim(runtime);
  if (!runtime->capture)
    free_blocking(runtime, runtime->idle_limit);
}

static bool wait_for_parked(struct runtime *runtime) {
  reclaim_finished(runtime);
  while (!list_empty(&runtime->streams_with_parked)) {
    struct stream *stream =
        CONTAINER(runtime->streams_with_parked.next, struct stream, in_streams_with_parked);
    uint64_t number = first_resource(&stream->parked)->parked_until;
    if (!wait_for_submission(stream, number) && !device_lost(stream->device))
      return false;
    if (!has_passed(stream, number))
      break; /* it is behind work that a C host has announced, and has yet to enqueue */
    unpark(stream, false);
    reclaim_finished(runtime);
  }
  return true;
}

bool reclaim_all(struct runtime *runtime) {
  if (!runtime_outside_capture(runtime, "free memory"))
    return false;
  /* Freeing one thing can release others: a graph's blocks return to the pools. */
  do {
    pools_evict(runtime, 0);
    if (!wait_for_parked(runtime) || !free_blocking(runtime, SIZE_MAX))
      return false;
  } while (!list_empty(&runtime->dropped) || runtime->pooled_bytes > 0);
  return orphans_free_unused(runtime);
}

/* The driver allows frees during a relaxed capture, and each capturing stream has a marker that
   covers its earlier work. So for this last resort, the capture is set aside. */
bool reclaim_for_retry(struct runtime *runtime) {
  struct capture *capture = runtime->capture;
  runtime->capture = NULL;
  bool freed = reclaim_all(runtime);
  runtime->capture = capture;
  return freed;
}

void reclaim_by_force(struct runtime *runtime) {
  shares_withdraw_all(runtime);
  LIST_EACH (at, &runtime->streams) {
    unpark(CONTAINER(at, struct stream, in_runtime), true);
  }
  pools_evict(runtime, 0);
  list_move_all(&runtime->dropped, &runtime->live);
  list_move_all(&runtime->deferred, &runtime->live);
  runtime->destroying = true;
  while (!list_empty(&runtime->live)) {
    struct resource *resource = first_resource(&runtime->live);
    if (!resource->kind->destroy(resource))
      list_remove(&resource->link);
  }
}
