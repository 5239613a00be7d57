#include "runtime/memory/staging.h"

#include "runtime/memory/bulk_copy.h"
#include "runtime/memory/queued.h"
#include "runtime/streams/failure.h"

/* A small chunk stays in one core's cache; a large one is worth sharing among threads. */
#define SMALL_CHUNK ((size_t)1 << 20)
#define LARGE_CHUNK ((size_t)16 << 20)

/* Two chunks, so that the processor works on one while the GPU copies the other. */
struct staging {
  struct span memory;
  size_t total, chunk;
};

static bool open_staging(struct staging *staging, struct stream *stream, size_t total) {
  struct runtime *runtime = stream->device->runtime;
  size_t chunk = total >= LARGE_CHUNK ? LARGE_CHUNK : SMALL_CHUNK;
  size_t size = smaller(total, 2 * chunk);
  if (!runtime_outside_capture(runtime, "copy a table, a string or a host array (a graph can "
                                        "copy a pinned array)"))
    return false;
  struct allocation *memory = allocation_new_temporary(MEMORY_PINNED, stream, size);
  *staging = (struct staging){{.allocation = memory, .size = size}, total, chunk};
  return memory != NULL;
}

static struct span staging_chunk(const struct staging *staging, size_t offset) {
  return span_part(&staging->memory, offset % (2 * staging->chunk),
                   smaller(staging->chunk, staging->total - offset));
}

/* A place in a list of spans that are written one after another. */
struct cursor {
  const struct span *target;
  size_t offset;
};

static bool scatter_chunk(const struct span *chunk, struct cursor *cursor, struct stream *stream) {
  for (size_t done = 0; done < chunk->size;) {
    while (cursor->offset == cursor->target->size)
      *cursor = (struct cursor){cursor->target + 1, 0};
    size_t size = smaller(chunk->size - done, cursor->target->size - cursor->offset);
    struct span to = span_part(cursor->target, cursor->offset, size);
    struct span from = span_part(chunk, done, size);
    if (!queue_copy_apart(&to, &from, stream))
      return false;
    cursor->offset += size;
    done += size;
  }
  return true;
}

bool staged_write(const struct span *targets, size_t total, producer produce, void *context,
                  struct stream *stream) {
  struct staging staging;
  if (!open_staging(&staging, stream, total))
    return false;
  struct cursor cursor = {targets, 0};
  bool written = true;
  for (size_t offset = 0; written && offset < total; offset += staging.chunk) {
    struct span chunk = staging_chunk(&staging, offset);
    bool refills_other_chunk = offset > 0 && offset + chunk.size < total;
    written = produce(context, span_address(&chunk), chunk.size) &&
              (!refills_other_chunk || wait_for_queued(stream)) &&
              scatter_chunk(&chunk, &cursor, stream);
  }
  resource_release(&staging.memory.allocation->resource);
  return written;
}

static bool fetch_chunk(const struct staging *staging, const struct span *source, size_t offset,
                        struct stream *stream) {
  if (offset >= source->size)
    return true;
  struct span chunk = staging_chunk(staging, offset);
  struct span part = span_part(source, offset, chunk.size);
  return queue_copy_apart(&chunk, &part, stream);
}

bool staged_read(const struct span *source, char *target, struct stream *stream) {
  struct staging staging;
  if (!open_staging(&staging, stream, source->size))
    return false;
  bool read = fetch_chunk(&staging, source, 0, stream);
  for (size_t offset = 0; read && offset < source->size; offset += staging.chunk) {
    struct span chunk = staging_chunk(&staging, offset);
    read = wait_for_queued(stream) && poison_check(source->allocation->resource.tracker) &&
           fetch_chunk(&staging, source, offset + staging.chunk, stream);
    if (read)
      bulk_copy(target + offset, span_address(&chunk), chunk.size);
  }
  resource_release(&staging.memory.allocation->resource);
  return read;
}
