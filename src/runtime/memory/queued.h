/* Copies and fills that are queued on a stream, and never wait for it. Their spans are not empty,
   and are of device, pinned or managed memory: transfer.h sees to the rest. */
#ifndef LUA_CUDA_RUNTIME_MEMORY_QUEUED_H
#define LUA_CUDA_RUNTIME_MEMORY_QUEUED_H

#include "runtime/memory/span.h"

/* The target gets what the source held before, even where they overlap. */
bool queue_copy(const struct span *target, const struct span *source, struct stream *stream);

/* For spans that do not overlap: one step of a longer transfer. */
bool queue_copy_apart(const struct span *target, const struct span *source, struct stream *stream);

bool queue_fill(const struct span *target, const void *element, size_t width,
                struct stream *stream);

#endif
