/* Reading, writing, copying and filling memory of any kind, in the right order.

   A NULL stream means "ordered like host access": wait for earlier work, and finish before
   returning. This picks the way: the processor, staging.h or queued.h. */
#ifndef LUA_CUDA_TRANSFER_H
#define LUA_CUDA_TRANSFER_H

#include "runtime/memory/staging.h"

bool transfer_read(const struct span *source, void *target, struct stream *stream);
bool transfer_write(const struct span *target, const void *source, struct stream *stream);
bool transfer_copy(const struct span *target, const struct span *source, struct stream *stream);

/* A write with no stream, of bytes that need never be on the host all at once. They fill one target
   after another, all of one kind and device, so that small ones share a chunk. A single target's
   come in whole elements. */
bool transfer_produce(const struct span *targets, size_t count, producer produce, void *context);

/* Repeats an element of 1, 2, 4 or 8 bytes. */
bool transfer_fill(const struct span *target, const void *element, size_t width,
                   struct stream *stream);

#endif
