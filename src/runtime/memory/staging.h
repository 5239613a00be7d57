/* Moves bytes to and from pageable memory through pinned chunks, so the driver never sees it. */
#ifndef LUA_CUDA_RUNTIME_MEMORY_STAGING_H
#define LUA_CUDA_RUNTIME_MEMORY_STAGING_H

#include "runtime/memory/span.h"

/* Gives the next `size` bytes. A failure is for `context` to explain. */
typedef bool (*producer)(void *context, char *bytes, size_t size);

/* Writes `total` bytes, to as many of `targets` as they fill. */
bool staged_write(const struct span *targets, size_t total, producer produce, void *context,
                  struct stream *stream);

/* Waits for the stream. */
bool staged_read(const struct span *source, char *target, struct stream *stream);

#endif
