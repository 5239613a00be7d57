#include "runtime/streams/wait.h"

#include "runtime/streams/graph.h"

#include <math.h>
#include <time.h>

/* The driver's own waits spin and ignore signals. Ours spin as long as a nap would show in a
   timing, then nap for a small share of the time already spent. */
#define SPIN_SECONDS 0.02
#define NAP_SHARE 0.005
#define LONGEST_NAP_SECONDS 0.001

static void nap(double waited) {
  double seconds = fmin(waited * NAP_SHARE, LONGEST_NAP_SECONDS);
  nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL);
}

/* Polls the event, or without one the stream. */
static bool poll_until(struct device *device, CUstream stream, CUevent event, double timeout,
                       bool *done) {
  struct runtime *runtime = device->runtime;
  if (!runtime_outside_capture(runtime, "wait for the GPU") || !device_enter(device))
    return false;
  uintptr_t calm = runtime->watch ? runtime->watch(runtime->watched) : 0;
  for (double start = -1;;) {
    CUresult result = event ? cu.EventQuery(event) : cu.StreamQuery(stream);
    *done = result != CUDA_ERROR_NOT_READY;
    if (*done)
      return device_check(device, event ? "cuEventQuery" : "cuStreamQuery", result);
    if (start < 0)
      start = monotonic_seconds();
    double waited = monotonic_seconds() - start;
    if (waited >= timeout)
      return true;
    if (runtime->watch && runtime->watch(runtime->watched) != calm)
      return FAIL_AS(runtime, ERROR_INTERRUPTED, "interrupted! (the GPU goes on with its work)");
    if (waited > SPIN_SECONDS)
      nap(waited);
  }
}

bool wait_for_stream(struct stream *stream, double timeout, bool *done) {
  if (!poll_until(stream->device, stream->handle, NULL, timeout, done))
    return false;
  if (!*done)
    return true;
  stream->completed = stream->submitted;
  /* Only a synchronizing call makes the driver write out what kernels printed. */
  bool flushes = stream->may_print;
  stream->may_print = false;
  return !flushes || CALL(stream->device, StreamSynchronize, stream->handle);
}

static bool wait_for_handle(struct stream *stream, CUevent event, double timeout, bool *done) {
  return poll_until(stream->device, NULL, event, timeout, done) &&
         (!*done || !stream->may_print || CALL(stream->device, EventSynchronize, event));
}

bool wait_for_event(struct event *event, double timeout, bool *done) {
  if (!event_was_recorded(event) || !wait_for_handle(event->stream, event->handle, timeout, done))
    return false;
  if (*done)
    stream_note_completed(event->stream, event->number);
  return true;
}

bool wait_for_submission(struct stream *stream, uint64_t number) {
  bool done = false;
  if (number <= stream->completed)
    return true;
  if (number <= stream->marked) {
    if (!wait_for_handle(stream, stream->marker, INFINITY, &done))
      return false;
    stream->completed = stream->marked;
    return true;
  }
  if (!stream->borrowed)
    return wait_for_stream(stream, INFINITY, &done);
  /* No marker covers this work and the host's stream may be gone, which leaves one safe wait. */
  if (!runtime_outside_capture(stream->device->runtime, "wait for the GPU") ||
      !CALL(stream->device, CtxSynchronize))
    return false;
  stream->completed = stream->submitted;
  return true;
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
  return true;
}

bool wait_for_resource(struct resource *record, bool writes) {
  if (capture_conflicts(record, writes))
    return FAIL(record->runtime, "cannot read or write an array that captured work uses during "
                                 "a graph capture: that work runs only when the graph is launched");
  for (unsigned i = 0; i < record->stamp_count; i++) {
    const struct stamp *stamp = &record->stamps[i];
    if (!wait_for_submission(stamp->stream, writes ? stamp->used : stamp->written))
      return false;
  }
  resource_forget_finished(record);
  return true;
}
