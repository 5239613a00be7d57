/* Work that a fused function has put off, as far as memory is concerned.

   A result is pending: its allocation has no block yet. An input is held: nothing may write to it.
   The runtime cannot run that work. A call that needs it fails before it has changed anything, with
   the allocation as the runtime's `obstacle`, and the binding runs the work and calls again. */
#ifndef LUA_CUDA_PENDING_H
#define LUA_CUDA_PENDING_H

#include "runtime/memory/allocation.h"

/* `number` is above 0, and tells the binding which work gives the values. */
struct allocation *pending_new(struct device *device, size_t size, int64_t number);

/* Always false. */
bool pending_refuse(struct allocation *pending);

/* Moves the block of `result`, which has settled and is of the same size. */
void pending_fulfil(struct allocation *pending, struct allocation *result);

void pending_hold(struct allocation *input);
void pending_let_go(struct allocation *input);

/* Refuses a write to a tracker's memory if any of that is held. */
bool pending_check_write(const struct resource *tracker);

static inline bool pending_allows_write(const struct resource *tracker) {
  return list_empty(&tracker->runtime->held) || pending_check_write(tracker);
}

#endif
