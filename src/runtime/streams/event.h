/* Events: points in a stream's work, to wait for, order by or time. */
#ifndef LUA_CUDA_EVENT_H
#define LUA_CUDA_EVENT_H

#include "runtime/streams/stream.h"

struct event {
  struct resource resource;
  struct device *device;
  CUevent handle;
  bool timing;

  struct stream *stream; /* where it was last recorded; NULL before that */
  uint64_t number;
  uint64_t capture_id; /* the capture that it was last recorded in, or 0 */
};

struct event *event_new(struct device *device, bool timing);
bool event_record(struct event *event, struct stream *stream);

/* Refuses an event that marks no real work. */
bool event_was_recorded(struct event *event);

/* Orders later work on `stream` after the event. This is how a stream joins a capture. */
bool event_precede(struct event *event, struct stream *stream);

/* Orders later work on `stream` after all that `other` holds now. */
bool stream_follow(struct stream *stream, struct stream *other);

/* Waits for both events. */
bool event_elapsed(struct event *start, struct event *finish, float *milliseconds);

#endif
