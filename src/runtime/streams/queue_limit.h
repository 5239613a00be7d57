/* Keeps a stream's queue in the driver from filling up, since the driver would then block where
   Ctrl-C cannot reach it. Every so many slots there is a checkpoint, an event; when all of a
   stream's checkpoints are in use, the host waits for the oldest. */
#ifndef LUA_CUDA_QUEUE_LIMIT_H
#define LUA_CUDA_QUEUE_LIMIT_H

#include "runtime/streams/stopwatch.h"
#include "runtime/streams/stream.h"

/* The driver's queue has 1,022 slots. A kernel, copy, fill, graph or timed event takes one. */
#define SLOTS_PER_CHECKPOINT (1022 / (CHECKPOINT_COUNT + 1))

/* The queue also holds at most 4 MB of kernels' parameters, so large ones count as more slots. */
static inline unsigned slots_for_parameters(size_t bytes) { return (unsigned)(bytes / 2400); }

bool queue_pass_checkpoint(struct stream *stream);

/* Call before queuing work that takes that many slots. */
static inline bool queue_reserve(struct stream *stream, unsigned slots) {
  if (stream->device->runtime->stopwatch && slots > 0 && !stopwatch_include(stream))
    return false;
  if (stream->backlog.slots + slots > SLOTS_PER_CHECKPOINT && !queue_pass_checkpoint(stream))
    return false;
  stream->backlog.slots += slots;
  return true;
}

#endif
