/* One allocation of the driver's, and the set-up that makes it ready for a new array.

   The set-up is what remains of the last array's work, then the zeroing, if any. Until it is done,
   the block holds another array's bytes, so every stream and the host wait for it. */
#ifndef LUA_CUDA_BLOCK_H
#define LUA_CUDA_BLOCK_H

#include "runtime/streams/stream.h"

struct block {
  struct resource resource;
  struct link in_class; /* or in a capture's closed blocks */
  struct pool *pool;
  void *address;
  size_t size;
  bool reusable;
  bool is_used_elsewhere; /* by another process or Lua state, so it outlives this runtime */

  struct allocation *held_input; /* its allocation, while pending work reads that */

  size_t bytes_to_zero;    /* on first use, when the stream is known */
  struct stream *ready_on; /* where the set-up runs; NULL when none is queued */
  uint64_t ready_at;       /* its last submission there */
  CUevent ready_event;     /* made when first needed, and kept */
  bool ready_event_marks_it;

  uint64_t made_in_capture; /* the capture that its array was made in, or 0 */
  struct stream *made_on;
};

void block_forget_set_up(struct block *block);
void block_owe_zeroing(struct block *block, size_t bytes);

/* Notes that the last array's work, which `stream` follows, is part of the set-up. */
void block_inherit_work(struct block *block, struct stream *stream);

/* Has each replay of the running capture set the block up, at this point of `stream`. */
bool block_capture_set_up(struct block *block, struct stream *stream, size_t bytes_to_zero);

/* As a resource_kind's `prepare`. */
bool block_prepare(struct resource *resource, struct stream *stream);

/* Waits for the set-up that is queued, which leaves any zeroing that is still owed. */
bool block_await_queued(struct block *block);

/* Waits for all of the set-up. */
bool block_await_ready(struct block *block);

#endif
