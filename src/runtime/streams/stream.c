#include "runtime/streams/stream.h"

#include "runtime/reclaim.h"
#include "runtime/streams/report.h"

/* Measured on an H100: nearly all of it is device memory. */
#define STREAM_WEIGHT ((size_t)576 << 10)

static bool destroy_stream(struct resource *resource) {
  struct stream *stream = (struct stream *)resource;
  struct device *device = stream->device;
  for (int i = 0; i < CHECKPOINT_COUNT; i++)
    if (!DESTROY(device, EventDestroy, &stream->backlog.checkpoints[i].event))
      return false;
  if (!DESTROY(device, EventDestroy, &stream->marker))
    return false;
  if (!stream->borrowed && !GIVE_BACK(device, StreamDestroy, stream->handle))
    return false;
  reports_leave_stream(stream);
  lane_close(&stream->lane);
  lane_close(&stream->captured_lane);
  resource_finish(resource);
  reclaim_unpark_all(stream);
  list_move(&stream->in_runtime, &device->spare_streams);
  return true;
}

/* Parks a dropped stream until it is idle, as waits for its work need its handle and marker. */
static void stamp_own_work(struct resource *resource) {
  struct stream *stream = (struct stream *)resource;
  resource->stamps[0] = (struct stamp){.stream = stream, .any.used = stream->submitted};
  resource->stamp_count = 1;
}

static const struct resource_kind stream_kind = {.destroy = destroy_stream,
                                                 .dropped = stamp_own_work};

static struct stream *take_struct(struct device *device) {
  if (!list_empty(&device->spare_streams))
    return CONTAINER(device->spare_streams.next, struct stream, in_runtime);
  struct stream *stream = runtime_calloc(device->runtime, 1, sizeof *stream);
  if (stream) {
    stream->device = device;
    list_init(&stream->in_runtime);
    list_init(&stream->in_watcher);
    list_init(&stream->parked);
    list_init(&stream->in_streams_with_parked);
  }
  return stream;
}

static const struct partition whole_device;

static bool create_handle(struct stream *stream, int priority) {
  struct device *device = stream->device;
  if (stream->partition.context)
    return CREATE(device, GreenCtxStreamCreate, &stream->handle, stream->partition.context,
                  CU_STREAM_NON_BLOCKING, priority);
  return CREATE(device, StreamCreateWithPriority, &stream->handle, CU_STREAM_NON_BLOCKING,
                priority);
}

static struct stream *open_stream(struct device *device, CUstream borrowed, int priority,
                                  struct partition partition) {
  struct stream *stream = take_struct(device);
  if (!stream)
    return NULL;
  resource_init(&stream->resource, device->runtime, &stream_kind);
  list_move(&stream->in_runtime, &device->runtime->streams);
  stream->handle = borrowed;
  stream->partition = partition;
  stream->borrowed = borrowed != NULL;
  stream->may_print = stream->handle_is_known = false;
  stream->thread = stream->announced = 0;
  stream->backlog = (struct backlog){0};
  stream->followed = NULL;
  resource_set_weight(&stream->resource, borrowed ? HANDLE_WEIGHT : STREAM_WEIGHT);
  if (CREATE(device, EventCreate, &stream->marker, CU_EVENT_DISABLE_TIMING) &&
      (borrowed || create_handle(stream, priority)))
    return stream;
  resource_release(&stream->resource);
  return NULL;
}

struct stream *stream_new_confined(struct device *device, int priority,
                                   struct partition partition) {
  reclaim(device->runtime);
  return open_stream(device, NULL, priority, partition);
}

struct stream *stream_new(struct device *device, int priority) {
  return stream_new_confined(device, priority, whole_device);
}

struct stream *stream_adopt(struct device *device, CUstream handle) {
  return open_stream(device, handle, 0, whole_device);
}

struct stream *stream_adopt_confined(struct device *reporter, CUstream handle) {
  struct partition partition;
  struct device *device = partition_of_stream(reporter, handle, &partition);
  if (!device)
    return NULL;
  reclaim(device->runtime);
  return open_stream(device, handle, 0, partition);
}

struct stream *device_default_stream(struct device *device) {
  if (!device->default_stream)
    device->default_stream = open_stream(device, NULL, 0, whole_device);
  return device->default_stream;
}

struct stream *device_service_stream(struct device *device) {
  if (!device->service_stream)
    device->service_stream = open_stream(device, NULL, 0, whole_device);
  return device->service_stream;
}

/* A C host has its work numbered first, and enqueues it afterwards. It must do so before it runs
   more Lua, so only inside another call of lua_cuda.h can that work still be missing. */
uint64_t stream_enqueued(struct stream *stream) {
  if (!stream->device->runtime->in_host_call)
    stream->announced = 0;
  return stream->announced ? stream->announced - 1 : stream->submitted;
}

bool stream_mark(struct stream *stream) {
  if (!CALL(stream->device, EventRecord, stream->marker, stream->handle))
    return false;
  stream->marked = stream_enqueued(stream);
  return true;
}

void stream_note_completed(struct stream *stream, uint64_t number) {
  if (number <= stream->completed)
    return;
  stream->completed = number;
  reports_look(stream->device->runtime);
}

static void poll_marker(struct stream *stream) {
  if (stream->marked <= stream->completed || !device_enter(stream->device))
    return;
  CUresult result = cu.EventQuery(stream->marker);
  if (result != CUDA_ERROR_NOT_READY && device_check(stream->device, "cuEventQuery", result))
    stream_note_completed(stream, stream->marked);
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

bool streams_poll(struct runtime *runtime) {
  bool idle = true;
  LIST_EACH (at, &runtime->streams) {
    struct stream *stream = CONTAINER(at, struct stream, in_runtime);
    idle &= stream_poll(stream, stream->submitted) || device_lost(stream->device);
  }
  return idle;
}
