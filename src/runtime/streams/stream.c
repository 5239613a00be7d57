#include "runtime/streams/stream.h"

#include "runtime/reclaim.h"
#include "runtime/streams/event.h"
#include "runtime/streams/graph.h"

static bool destroy_stream(struct resource *resource) {
  struct stream *stream = (struct stream *)resource;
  struct device *device = stream->device;
  if (!GIVE_BACK(device, EventDestroy, stream->marker))
    return false;
  stream->marker = NULL;
  if (!stream->borrowed && !GIVE_BACK(device, StreamDestroy, stream->handle))
    return false;
  resource_finish(resource);
  reclaim_unpark_all(stream);
  list_move(&stream->in_runtime, &device->spare_streams);
  return true;
}

/* A stream outlives its own work, because stamps are settled through its handles. */
static void stamp_own_work(struct resource *resource) {
  struct stream *stream = (struct stream *)resource;
  resource->stamps[0] = (struct stamp){.stream = stream, .used = stream->submitted};
  resource->stamp_count = 1;
}

static const struct resource_kind stream_kind = {.destroy = destroy_stream,
                                                 .dropped = stamp_own_work};

static struct stream *take_record(struct device *device) {
  if (!list_empty(&device->spare_streams))
    return CONTAINER(device->spare_streams.next, struct stream, in_runtime);
  struct stream *stream = runtime_calloc(device->runtime, 1, sizeof *stream);
  if (stream) {
    stream->device = device;
    list_init(&stream->in_runtime);
    list_init(&stream->parked);
    list_init(&stream->in_streams_with_parked);
  }
  return stream;
}

/* A call that fails leaves garbage in its output, which must not reach the record. */
static bool create_handles(struct stream *stream, int priority) {
  CUevent marker = NULL;
  CUstream handle = stream->handle;
  if (!CALL(stream->device, EventCreate, &marker, CU_EVENT_DISABLE_TIMING))
    return false;
  stream->marker = marker;
  if (!stream->borrowed &&
      !CALL(stream->device, StreamCreateWithPriority, &handle, CU_STREAM_NON_BLOCKING, priority))
    return false;
  stream->handle = handle;
  return true;
}

static struct stream *open_stream(struct device *device, CUstream borrowed, int priority) {
  struct stream *stream = take_record(device);
  if (!stream)
    return NULL;
  resource_init(&stream->resource, device->runtime, &stream_kind);
  list_move(&stream->in_runtime, &device->runtime->streams);
  stream->handle = borrowed;
  stream->borrowed = borrowed != NULL;
  stream->may_print = false;
  stream->zeroing_seen = 0;
  if (create_handles(stream, priority))
    return stream;
  resource_release(&stream->resource);
  return NULL;
}

struct stream *stream_new(struct device *device, int priority) {
  reclaim(device->runtime);
  return open_stream(device, NULL, priority);
}

struct stream *stream_adopt(struct device *device, CUstream handle) {
  return open_stream(device, handle, 0);
}

struct stream *device_default_stream(struct device *device) {
  if (!device->default_stream)
    device->default_stream = open_stream(device, NULL, 0);
  return device->default_stream;
}

struct stream *device_service_stream(struct device *device) {
  if (!device->service_stream)
    device->service_stream = open_stream(device, NULL, 0);
  return device->service_stream;
}

bool stream_begin(struct stream *stream, const struct use *uses, size_t count) {
  if (!device_enter(stream->device))
    return false;
  if (stream->device->runtime->capture)
    return capture_retain(stream, uses, count);
  for (size_t i = 0; i < count; i++) {
    struct resource *resource = uses[i].resource;
    if (!resource->is_ready && !resource->kind->prepare(resource, stream))
      return false;
  }
  uint64_t number = ++stream->submitted;
  for (size_t i = 0; i < count; i++) {
    struct stamp *stamp = resource_stamp(uses[i].resource->record, stream);
    if (!stamp)
      return false;
    stamp->used = number;
    if (uses[i].writes)
      stamp->written = number;
  }
  return true;
}

bool stream_mark(struct stream *stream) {
  if (!CALL(stream->device, EventRecord, stream->marker, stream->handle))
    return false;
  stream->marked = stream->submitted;
  return true;
}

static void poll_marker(struct stream *stream) {
  if (stream->marked <= stream->completed || !device_enter(stream->device))
    return;
  CUresult result = cu.EventQuery(stream->marker);
  if (result != CUDA_ERROR_NOT_READY && device_check(stream->device, "cuEventQuery", result))
    stream->completed = stream->marked;
}

bool stream_poll(struct stream *stream, uint64_t number) {
  if (number > stream->completed)
    poll_marker(stream);
  /* A marker in flight is left alone: one that kept moving would never pass on a busy stream. */
  if (number > stream->completed && stream->marked <= stream->completed && !stream->borrowed &&
      stream_mark(stream))
    poll_marker(stream);
  return number <= stream->completed;
}

bool stream_follow(struct stream *stream, struct stream *other) {
  struct event *event = event_new(other->device, false);
  if (!event)
    return false;
  bool ordered = event_record(event, other) && event_precede(event, stream);
  resource_release(&event->resource);
  return ordered;
}
