/* Events: points in a stream's work, to wait for, order by or time. */
#ifndef LUA_CUDA_EVENT_H
#define LUA_CUDA_EVENT_H

#include "runtime/streams/alarm.h"
#include "runtime/streams/stream.h"

/* A submission, and all before it on its stream. */
struct point {
  struct stream *stream;
  uint64_t number;
};

struct event {
  struct resource resource;
  struct device *device; /* NULL for that of a host array */
  CUevent handle;
  bool timing;
  bool is_past; /* it stands for work that was done before it was made */

  struct stream *stream; /* where it was last recorded; NULL before that */
  uint64_t number;
  uint64_t serial;     /* orders the records of one runtime */
  uint64_t capture_id; /* the capture that it was last recorded in, or 0 */

  /* The work that is known to be done once it has passed. Usually that is `only_point`. An event
     from event_after may instead own a list, and the stream that it was recorded on. */
  struct point *points, only_point;
  size_t point_count;

  struct clock *clock; /* for the check for races */
  struct alarm alarm;

  /* Of one that other processes can use: see sharing/shared_event.h. */
  struct share *share;
  struct event *own_record;
};

struct event *event_new(struct device *device, bool timing);

/* One that has passed already. `device` may be NULL. */
struct event *event_new_past(struct runtime *runtime, struct device *device);

/* One that passes after all of `points`, and holds up none of their streams. */
struct event *event_after(const struct point *points, size_t count);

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
