/* Streams number their submissions, so that "is this work done?" is a comparison. */
#ifndef LUA_CUDA_STREAM_H
#define LUA_CUDA_STREAM_H

#include "runtime/device.h"
#include "runtime/resource.h"
#include "runtime/streams/partition.h"
#include "runtime/streams/races.h"

/* See queue_limit.h. */
#define CHECKPOINT_COUNT 7

struct backlog {
  unsigned slots; /* of the driver's queue, taken since the last checkpoint */
  size_t checkpoints_passed;
  struct checkpoint {
    CUevent event;
    uint64_t number;
  } checkpoints[CHECKPOINT_COUNT];
};

/* A destroyed stream's struct is reused and its numbers run on, so a stamp never dangles. */
struct stream {
  struct resource resource;
  struct link in_runtime;
  struct device *device;
  CUstream handle;
  struct partition partition;
  bool borrowed;        /* the host's: it may be destroyed at any time between our submissions */
  uint64_t thread;      /* the last to use it, if the handle means another stream on each thread */
  uint64_t capture_bit; /* its bit in the running capture's sets of streams; 0 outside one */
  bool may_print;       /* a kernel's output may still be in the driver's buffer */
  bool handle_is_known; /* to Lua, so it may get work that we do not count */
  uint64_t last_lap;    /* the last of stopwatch.h in which it got work */

  uint64_t submitted, completed;
  CUevent marker; /* passes when submission `marked` is done */
  uint64_t marked;
  uint64_t announced; /* the first submission that a C host may have yet to enqueue, or 0 */
  struct backlog backlog;
  struct report *report; /* made for its first launch that can fail */

  /* Its later work is known to follow this submission of another stream. */
  const struct stream *followed;
  uint64_t followed_number;

  struct lane lane, captured_lane;

  /* Shared with the thread of watcher.h. */
  struct heap_node *watched_events; /* by their alarms, with the first to pass on top */
  struct link in_watcher;
  _Atomic(uint64_t) seen_by_watcher; /* a submission that is done */

  struct link parked; /* dropped resources that wait for this stream, oldest first */
  struct link in_streams_with_parked;
};

struct stream *stream_new(struct device *device, int priority);
struct stream *stream_new_confined(struct device *device, int priority, struct partition partition);

/* Tracks a stream that someone else owns. */
struct stream *stream_adopt(struct device *device, CUstream handle);

/* The same for a stream of a green context, which no device's primary context claims. For any other
   stream, it fails and leaves the runtime's error as it was. */
struct stream *stream_adopt_confined(struct device *reporter, CUstream handle);

/* The device keeps these; the caller gets no reference. */
struct stream *device_default_stream(struct device *device);
struct stream *device_service_stream(struct device *device);

/* The last submission that has reached the driver, and that a wait or an event therefore covers. */
uint64_t stream_enqueued(struct stream *stream);

/* Moves the marker behind all that is enqueued. */
bool stream_mark(struct stream *stream);

void stream_note_completed(struct stream *stream, uint64_t number);

/* Whether submission `number` of `other` is known to be done, or to come before later work on
   `stream`, which may be NULL. */
static inline bool stream_follows(const struct stream *stream, const struct stream *other,
                                  uint64_t number) {
  return stream == other || number <= other->completed ||
         (stream && stream->followed == other && number <= stream->followed_number);
}

/* Finds out, without blocking, whether submission `number` is done. */
bool stream_poll(struct stream *stream, uint64_t number);

/* Polls every stream, and says whether all are idle. */
bool streams_poll(struct runtime *runtime);

#endif
