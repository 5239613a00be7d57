#include "runtime/sharing/shared_event.h"

#include "runtime/memory/pending.h"
#include "runtime/streams/report.h"
#include "runtime/streams/submission.h"
#include "runtime/streams/wait.h"

#include <math.h>

/* How often a long wait looks whether the owner is still there. */
#define LOOK_SECONDS 1.0

void shared_event_drop(struct event *event) {
  if (event->own_record)
    resource_release(&event->own_record->resource);
  if (event->stream)
    resource_release(&event->stream->resource);
  resource_release(share_resource(event->share));
}

/* Takes over the reference to `share`, which may be NULL. */
static struct event *event_over(struct share *share) {
  if (!share)
    return NULL;
  struct event *event = event_new_past(share->device->runtime, NULL);
  if (!event) {
    resource_release(share_resource(share));
    return NULL;
  }
  event->is_past = false;
  event->share = share;
  event->device = share->device;
  event->handle = share->event;
  event->own_record = event_new(share->device, false);
  event->stream = event->own_record ? stream_adopt(share->device, CU_STREAM_LEGACY) : NULL;
  if (event->stream)
    return event;
  resource_release(&event->resource);
  return NULL;
}

struct event *shared_event_new(struct device *device) {
  return runtime_outside_capture(device->runtime, "make a shared event")
             ? event_over(share_new_event(device))
             : NULL;
}

struct event *shared_event_open(struct device *device, const struct share_key *key) {
  return event_over(share_open(device, key));
}

static bool check_usable(const struct event *event) {
  return runtime_outside_capture(event->resource.runtime, "use a shared event") &&
         device_usable(event->device) && share_check_owner(event->share);
}

/* The record lets another process overwrite shared memory, so no read of that may be put off. */
static bool check_nothing_pending(struct runtime *runtime) {
  LIST_EACH (at, &runtime->held) {
    struct allocation *input = CONTAINER(at, struct allocation, in_held);
    if (input->share)
      return pending_refuse(input);
  }
  return true;
}

/* The stamp keeps the driver's event until the stream has passed this point. */
static bool begin_use(struct event *event, struct stream *stream) {
  return stream_begin(stream, &(struct use){share_resource(event->share), .writes = false}, 1);
}

bool shared_event_record(struct event *event, struct stream *stream) {
  struct runtime *runtime = event->resource.runtime;
  if (!check_usable(event) || !check_nothing_pending(runtime) ||
      !event_record(event->own_record, stream) || !begin_use(event, stream))
    return false;
  alarm_suspend(event);
  bool recorded = CALL(event->device, EventRecord, event->handle, stream->handle);
  alarm_resume(event);
  return stream_end(stream, recorded) &&
         (!runtime->races ||
          clock_join(runtime, &event->device->signalled, event->own_record->clock));
}

/* Before it recorded the event, another process may have waited for any shared event of ours. So
   the check for races takes `stream`, or with NULL the host, to follow them all. */
static bool follow_signals(struct runtime *runtime, struct stream *stream) {
  for (int ordinal = 0; runtime->races && ordinal < runtime->device_count; ordinal++) {
    const struct device *device = runtime->devices[ordinal];
    if (device && !(stream ? races_stream_follows(stream, device->signalled)
                           : races_host_follows(runtime, device->signalled)))
      return false;
  }
  return true;
}

bool shared_event_precede(struct event *event, struct stream *stream) {
  const struct event *own = event->own_record;
  return check_usable(event) &&
         (!own->stream || reports_follow(stream, own->stream, own->number)) &&
         begin_use(event, stream) &&
         stream_end(stream,
                    CALL(stream->device, StreamWaitEvent, stream->handle, event->handle, 0)) &&
         follow_signals(event->resource.runtime, stream);
}

bool shared_event_wait(struct event *event, double timeout, bool *done) {
  double left = timeout, end = monotonic_seconds() + timeout;
  do {
    if (!check_usable(event) ||
        !wait_for_handle(event->stream, event->handle, fmin(left, LOOK_SECONDS), done))
      return false;
    left = end - monotonic_seconds();
  } while (!*done && left > 0);
  if (!*done)
    return true;
  /* If our own last record has passed too, polling it raises any check that failed before it. */
  bool own_is_done = false;
  return follow_signals(event->resource.runtime, NULL) &&
         (!event->own_record->stream || wait_for_event(event->own_record, 0, &own_is_done));
}
