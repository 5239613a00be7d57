#include "runtime/streams/wait.h"

#include "runtime/sharing/shared_event.h"
#include "runtime/streams/capture.h"
#include "runtime/streams/report.h"
#include "runtime/streams/stopwatch.h"

#include <math.h>

/* The driver's own waits spin and ignore signals. Ours spin as long as a nap would show in a
   timing, then nap for a small share of the time already spent. */
#define SPIN_SECONDS 0.02
#define NAP_SHARE 0.005
#define LONGEST_NAP_SECONDS 0.001

/* Polls the event, or without one the stream. */
static bool poll_until(struct device *device, CUstream stream, CUevent event, double timeout,
                       bool *done) {
  struct runtime *runtime = device->runtime;
  if (!runtime_outside_capture(runtime, "wait for the GPU") || !device_enter(device))
    return false;
  uintptr_t calm = runtime_interrupt_mark(runtime);
  for (double start = -1;;) {
    CUresult result = event ? cu.EventQuery(event) : cu.StreamQuery(stream);
    *done = result != CUDA_ERROR_NOT_READY;
    if (*done)
      return device_check(device, event ? "cuEventQuery" : "cuStreamQuery", result);
    if (start < 0) {
      stopwatch_open_gate(runtime);
      start = monotonic_seconds();
    }
    double waited = monotonic_seconds() - start;
    if (waited >= timeout)
      return true;
    if (runtime_interrupt_mark(runtime) != calm)
      return FAIL_AS(runtime, ERROR_INTERRUPTED, "interrupted! (the GPU goes on with its work)");
    if (waited > SPIN_SECONDS)
      sleep_for(fmin(waited * NAP_SHARE, LONGEST_NAP_SECONDS));
  }
}

bool wait_for_stream(struct stream *stream, double timeout, bool *done) {
  if (!stream_follow_thread(stream) ||
      !poll_until(stream->device, stream->handle, NULL, timeout, done))
    return false;
  if (!*done)
    return true;
  stream_note_completed(stream, stream_enqueued(stream));
  stream->backlog.slots = 0;
  stream->backlog.checkpoints_passed = 0;
  /* Only a synchronizing call makes the driver write out what kernels printed. */
  bool flushes = stream->may_print;
  stream->may_print = false;
  return !flushes || CALL(stream->device, StreamSynchronize, stream->handle);
}

bool wait_for_results(struct stream *stream, double timeout, bool *done) {
  return wait_for_stream(stream, timeout, done) &&
         (!*done || (races_host_follows(stream->device->runtime, stream->lane.clock) &&
                     stream_check_failures(stream, stream->submitted)));
}

bool wait_for_handle(struct stream *stream, CUevent event, double timeout, bool *done) {
  return poll_until(stream->device, NULL, event, timeout, done) &&
         (!*done || !stream->may_print || CALL(stream->device, EventSynchronize, event));
}

bool wait_for_event(struct event *event, double timeout, bool *done) {
  if (event->share)
    return shared_event_wait(event, timeout, done);
  *done = event->is_past;
  if (*done)
    return races_host_follows(event->resource.runtime, event->clock);
  if (!event_was_recorded(event) || !wait_for_handle(event->stream, event->handle, timeout, done))
    return false;
  if (!*done)
    return true;
  for (size_t i = 0; i < event->point_count; i++)
    stream_note_completed(event->points[i].stream, event->points[i].number);
  return races_host_follows(event->resource.runtime, event->clock) &&
         stream_check_failures(event->stream, event->number);
}

bool wait_for_mark(struct stream *stream, CUevent event, uint64_t number) {
  bool done = false;
  if (!wait_for_handle(stream, event, INFINITY, &done))
    return false;
  stream_note_completed(stream, number);
  return true;
}

bool wait_for_submission(struct stream *stream, uint64_t number) {
  bool done = false;
  if (number > stream->completed)
    stream_note_completed(stream, stream->seen_by_watcher);
  if (number <= stream->completed)
    return true;
  if (number <= stream->marked)
    return wait_for_mark(stream, stream->marker, stream->marked);
  if (!stream->borrowed)
    return wait_for_stream(stream, INFINITY, &done);
  /* No marker covers this work and the host's stream may be gone, which leaves one safe wait. */
  if (!runtime_outside_capture(stream->device->runtime, "wait for the GPU") ||
      !CALL(stream->device, CtxSynchronize))
    return false;
  stream_note_completed(stream, stream_enqueued(stream));
  return true;
}

bool wait_for_queued(struct stream *stream) {
  return wait_for_submission(stream, stream->submitted) &&
         races_host_follows(stream->device->runtime, stream->lane.clock);
}

/* Unlike a pthread_t, it is never given to a second thread. */
static uint64_t thread_number(void) {
  static _Atomic uint64_t last;
  static _Thread_local uint64_t own;
  if (!own)
    own = ++last;
  return own;
}

bool stream_follow_thread(struct stream *stream) {
  if (stream->handle != CU_STREAM_PER_THREAD || stream->thread == thread_number())
    return true;
  bool followed = stream->marked < stream->submitted
                      ? wait_for_submission(stream, stream->submitted)
                      : CALL(stream->device, StreamWaitEvent, stream->handle, stream->marker, 0);
  if (followed)
    stream->thread = thread_number();
  return followed;
}

bool wait_for_device(struct device *device) {
  if (!runtime_outside_capture(device->runtime, "wait for the GPU") || !device_usable(device))
    return false;
  LIST_EACH (at, &device->runtime->streams) {
    struct stream *stream = CONTAINER(at, struct stream, in_runtime);
    bool done = false;
    if (stream->device != device)
      continue;
    /* Ours may hold work that we did not count, enqueued through `handle`. */
    if (!(stream->borrowed || !stream->handle ? wait_for_submission(stream, stream->submitted)
                                              : wait_for_stream(stream, INFINITY, &done)))
      return false;
  }
  return races_host_follows_device(device) && device_check_failures(device);
}

bool wait_for_resource(struct resource *tracker, bool writes) {
  if (capture_conflicts(tracker, writes))
    return FAIL(tracker->runtime,
                "cannot read or write an array that captured work uses during "
                "a graph capture: that work runs only when the graph is launched");
  for (unsigned i = 0; i < tracker->stamp_count; i++) {
    const struct stamp *stamp = &tracker->stamps[i];
    if (!wait_for_submission(stamp->stream, last_conflict(stamp->any, writes)))
      return false;
  }
  resource_forget_finished(tracker);
  return races_host_follows_access(tracker, writes);
}

bool wait_for_writers(const struct resource *tracker, double timeout, bool *done) {
  *done = true;
  for (unsigned i = 0; *done && i < tracker->stamp_count; i++) {
    struct stream *stream = tracker->stamps[i].stream;
    *done = tracker->stamps[i].any.written <= stream->completed;
    if (!*done && !stream->borrowed && !wait_for_stream(stream, timeout, done))
      return false;
  }
  return true;
}
