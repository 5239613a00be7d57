#include "runtime/streams/event.h"

#include "runtime/reclaim.h"
#include "runtime/streams/capture.h"
#include "runtime/streams/queue_limit.h"
#include "runtime/streams/report.h"
#include "runtime/streams/submission.h"
#include "runtime/streams/wait.h"

#include <math.h>

static bool destroy_event(struct resource *resource) {
  struct event *event = (struct event *)resource;
  if (!GIVE_BACK(event->device, EventDestroy, event->handle))
    return false;
  resource_free(resource);
  return true;
}

static const struct resource_kind event_kind = {.destroy = destroy_event};

struct event *event_new(struct device *device, bool timing) {
  reclaim_finished(device->runtime);
  struct event *event = resource_new(device->runtime, &event_kind, sizeof *event);
  if (!event)
    return NULL;
  event->device = device;
  event->timing = timing;
  resource_set_weight(&event->resource, HANDLE_WEIGHT);
  if (CREATE(device, EventCreate, &event->handle,
             timing ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING))
    return event;
  resource_release(&event->resource);
  return NULL;
}

bool event_record(struct event *event, struct stream *stream) {
  struct runtime *runtime = event->resource.runtime;
  if (event->device != stream->device)
    return FAIL(runtime, "the event belongs to device %d, and the stream to device %d",
                event->device->ordinal, stream->device->ordinal);
  bool admitted = runtime->capture
                      ? capture_submission(stream, NULL, 0)
                      : stream_follow_thread(stream) && queue_reserve(stream, event->timing);
  if (!admitted || !CALL(event->device, EventRecord, event->handle, stream->handle))
    return false;
  event->stream = stream;
  event->number = stream_enqueued(stream);
  event->capture_id = runtime->capture ? runtime->capture_count : 0;
  return true;
}

bool event_was_recorded(struct event *event) {
  if (!event->stream)
    return FAIL(event->resource.runtime, "the event was never recorded: call stream:record(event)");
  if (event->capture_id)
    return FAIL(event->resource.runtime,
                "the event was recorded in a graph capture, and only orders streams inside it");
  return true;
}

static bool precede_in_capture(struct event *event, struct stream *stream) {
  struct runtime *runtime = event->resource.runtime;
  if (event->capture_id != runtime->capture_count)
    return FAIL(runtime, "cannot wait for work outside the graph during a graph capture: "
                         "wait before launching the graph");
  return capture_join(stream, event->handle);
}

bool event_precede(struct event *event, struct stream *stream) {
  if (event->resource.runtime->capture)
    return precede_in_capture(event, stream);
  return event_was_recorded(event) && reports_follow(stream, event->stream, event->number) &&
         stream_begin(stream, NULL, 0) &&
         stream_end(stream,
                    CALL(stream->device, StreamWaitEvent, stream->handle, event->handle, 0));
}

bool event_elapsed(struct event *start, struct event *finish, float *milliseconds) {
  struct runtime *runtime = start->resource.runtime;
  if (!start->timing || !finish->timing)
    return FAIL(runtime, "cannot subtract an event made with timing = false");
  if (start->device != finish->device)
    return FAIL(runtime, "cannot subtract events of two devices");
  bool done = false;
  return wait_for_event(start, INFINITY, &done) && wait_for_event(finish, INFINITY, &done) &&
         CALL(start->device, EventElapsedTime, milliseconds, start->handle, finish->handle);
}

bool stream_follow(struct stream *stream, struct stream *other) {
  struct event *event = event_new(other->device, false);
  if (!event)
    return false;
  bool ordered = event_record(event, other) && event_precede(event, stream);
  resource_release(&event->resource);
  return ordered;
}
