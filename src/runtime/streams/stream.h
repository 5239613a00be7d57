/* Streams number their submissions, so that "is this work done?" is a comparison. */
#ifndef LUA_CUDA_STREAM_H
#define LUA_CUDA_STREAM_H

#include "runtime/device.h"
#include "runtime/resource.h"

/* A destroyed stream's record is reused and its numbers run on, so a stamp never dangles. */
struct stream {
  struct resource resource;
  struct link in_runtime;
  struct device *device;
  CUstream handle;
  bool borrowed; /* the host's: it may be destroyed at any time between our submissions */
  bool capturing;
  bool may_print; /* a kernel's output may still be in the driver's buffer */

  uint64_t submitted, completed;
  CUevent marker; /* passes when submission `marked` is done */
  uint64_t marked;
  uint64_t zeroing_seen; /* the service stream's submission that this one is ordered after */

  struct link parked; /* dropped resources that wait for this stream, oldest first */
  struct link in_streams_with_parked;
};

struct stream *stream_new(struct device *device, int priority);

/* A record for a stream that someone else owns. */
struct stream *stream_adopt(struct device *device, CUstream handle);

/* The device keeps these; the caller gets no reference. */
struct stream *device_default_stream(struct device *device);
struct stream *device_service_stream(struct device *device);

/* Every submission is stream_begin, the driver calls, then stream_end, with nothing reclaimed in
   between. Begin stamps what the work uses, or has the capture retain it. */
bool stream_begin(struct stream *stream, const struct use *uses, size_t count);
bool stream_mark(struct stream *stream);

static inline bool stream_end(struct stream *stream, bool submitted) {
  return submitted && (!stream->borrowed || stream_mark(stream));
}

static inline void stream_note_completed(struct stream *stream, uint64_t number) {
  if (number > stream->completed)
    stream->completed = number;
}

/* Finds out, without blocking, whether submission `number` is done. */
bool stream_poll(struct stream *stream, uint64_t number);

/* Orders later work on `stream` after all that `other` holds now. */
bool stream_follow(struct stream *stream, struct stream *other);

#endif
