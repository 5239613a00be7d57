/* Every way in which the host blocks on the GPU. Long waits can be interrupted. */
#ifndef LUA_CUDA_WAIT_H
#define LUA_CUDA_WAIT_H

#include "runtime/streams/event.h"
#include "runtime/streams/stream.h"

/* `timeout` is in seconds and may be 0 or INFINITY; `done` says whether the work ended in time. */
bool wait_for_stream(struct stream *stream, double timeout, bool *done);
bool wait_for_event(struct event *event, double timeout, bool *done);

bool wait_for_submission(struct stream *stream, uint64_t number);
bool wait_for_device(struct device *device);

/* Waits until the host may read, or write, what `record` describes. */
bool wait_for_resource(struct resource *record, bool writes);

/* True when wait_for_resource would have nothing to do, not even stamps to forget. */
static inline bool resource_is_quiet(const struct resource *record, bool writes) {
  if (record->stamp_count > INLINE_STAMPS)
    return false;
  for (unsigned i = 0; i < record->stamp_count; i++) {
    const struct stamp *stamp = &record->stamps[i];
    if ((writes ? stamp->used : stamp->written) > stamp->stream->completed)
      return false;
  }
  return !record->runtime->capture;
}

#endif
