/* Every way in which the host blocks on the GPU. Long waits can be interrupted. */
#ifndef LUA_CUDA_WAIT_H
#define LUA_CUDA_WAIT_H

#include "runtime/streams/event.h"
#include "runtime/streams/stream.h"

/* `timeout` is in seconds and may be 0 or INFINITY; `done` says whether the work ended in time. */
bool wait_for_stream(struct stream *stream, double timeout, bool *done);
bool wait_for_submission(struct stream *stream, uint64_t number);

/* For all of the stream's submissions, where the program can count on that wait. */
bool wait_for_queued(struct stream *stream);

/* The program's own waits. Unlike the others, they raise a kernel's failed check. */
bool wait_for_results(struct stream *stream, double timeout, bool *done);
bool wait_for_event(struct event *event, double timeout, bool *done);
bool wait_for_device(struct device *device);

/* Waits for the driver's event, which is on `stream`, and concludes nothing from it. */
bool wait_for_handle(struct stream *stream, CUevent event, double timeout, bool *done);

/* Waits for an event that was recorded after submission `number`. */
bool wait_for_mark(struct stream *stream, CUevent event, uint64_t number);

/* CU_STREAM_PER_THREAD names another stream on each thread, and a Lua state can move between
   threads. This orders the calling thread's after the last one, so that they act as one stream. */
bool stream_follow_thread(struct stream *stream);

/* Waits until the host may read, or write, what `tracker` holds the stamps of. */
bool wait_for_resource(struct resource *tracker, bool writes);

/* Waits for its writers only, and up to `timeout` for each. A borrowed stream cannot be polled, so
   unfinished work on one counts as late at once. */
bool wait_for_writers(const struct resource *tracker, double timeout, bool *done);

/* True when wait_for_resource would have nothing to do, not even stamps to forget. */
static inline bool resource_is_quiet(const struct resource *tracker, bool writes) {
  if (tracker->stamp_count > INLINE_STAMPS)
    return false;
  for (unsigned i = 0; i < tracker->stamp_count; i++) {
    const struct stamp *stamp = &tracker->stamps[i];
    if (last_conflict(stamp->any, writes) > stamp->stream->completed)
      return false;
  }
  return !tracker->runtime->capture && !tracker->runtime->races;
}

#endif
