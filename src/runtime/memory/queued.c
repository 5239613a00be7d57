#include "runtime/memory/queued.h"

#include "runtime/reclaim.h"
#include "runtime/streams/queue_limit.h"
#include "runtime/streams/submission.h"

#include <string.h>

/* The most device memory that a copy or a fill goes through, where it cannot go straight. */
#define SPARE_BYTES ((size_t)16 << 20)

static bool copy_directly(const struct span *target, const struct span *source,
                          struct stream *stream) {
  if (!allocation_settle(target->allocation, stream) ||
      !allocation_settle(source->allocation, stream))
    return false;
  const struct use uses[] = {span_use(target, true), span_use(source, false)};
  return stream_begin(stream, uses, 2) &&
         stream_end(stream, CALL(stream->device, MemcpyAsync, (CUdeviceptr)span_address(target),
                                 (CUdeviceptr)span_address(source), target->size, stream->handle));
}

static bool open_spare(struct span *spare, struct stream *stream, size_t size) {
  *spare = (struct span){allocation_new_temporary(MEMORY_DEVICE, stream, size), .size = size};
  return spare->allocation != NULL;
}

/* Copies piece by piece through `spare`. With no source, repeats what `spare` holds. It starts from
   the end that the target leads, so that where they overlap no piece is overwritten unread. */
static bool relay(const struct span *target, const struct span *source, const struct span *spare,
                  struct stream *stream) {
  bool backwards = source && (uintptr_t)span_address(target) > (uintptr_t)span_address(source);
  for (size_t done = 0; done < target->size; done += spare->size) {
    struct span piece = span_part(spare, 0, smaller(spare->size, target->size - done));
    size_t offset = backwards ? target->size - done - piece.size : done;
    struct span to = span_part(target, offset, piece.size);
    struct span from = source ? span_part(source, offset, piece.size) : piece;
    if ((source && !copy_directly(&piece, &from, stream)) || !copy_directly(&to, &piece, stream)) {
      if (done > 0)
        runtime_forbid_retry(span_runtime(target));
      return false;
    }
  }
  return true;
}

static bool copy_through_spare(const struct span *target, const struct span *source,
                               struct stream *stream) {
  struct span spare;
  if (!open_spare(&spare, stream, smaller(target->size, SPARE_BYTES)))
    return false;
  bool copied = relay(target, source, &spare, stream);
  resource_release(&spare.allocation->resource);
  return copied;
}

/* Outside a graph, the driver waits for the stream before a copy within host memory. */
static bool would_block(const struct span *target, const struct span *source) {
  return span_kind(target) == MEMORY_PINNED && span_kind(source) == MEMORY_PINNED &&
         !span_runtime(target)->capture;
}

bool queue_copy_apart(const struct span *target, const struct span *source, struct stream *stream) {
  return would_block(target, source) ? copy_through_spare(target, source, stream)
                                     : copy_directly(target, source, stream);
}

bool queue_copy(const struct span *target, const struct span *source, struct stream *stream) {
  /* The driver's copies are undefined where they overlap. */
  if (spans_overlap(target, source))
    return copy_through_spare(target, source, stream);
  reclaim_sometimes(span_runtime(target));
  return queue_copy_apart(target, source, stream);
}

/* The driver has no 8-byte memset: write one element, then double it. */
static bool fill_by_doubling(CUdeviceptr memory, size_t size, const uint32_t *words,
                             struct stream *stream) {
  struct device *device = stream->device;
  bool queued = CALL(device, MemsetD32Async, memory, words[0], 1, stream->handle) &&
                CALL(device, MemsetD32Async, memory + 4, words[1], 1, stream->handle);
  for (size_t filled = 8; queued && filled < size; filled *= 2)
    queued = CALL(device, MemcpyAsync, memory + filled, memory, smaller(filled, size - filled),
                  stream->handle);
  return queued;
}

static bool needs_doubling(const void *element, size_t width) {
  return width == 8 && memcmp(element, (const char *)element + 4, 4) != 0;
}

static bool call_memset(const struct span *target, const void *element, size_t width,
                        struct stream *stream) {
  uint32_t words[2] = {0, 0};
  memcpy(words, element, width);
  struct device *device = stream->device;
  CUdeviceptr memory = (CUdeviceptr)span_address(target);
  if (width == 1)
    return CALL(device, MemsetD8Async, memory, (uint8_t)words[0], target->size, stream->handle);
  if (width == 2)
    return CALL(device, MemsetD16Async, memory, (uint16_t)words[0], target->size / 2,
                stream->handle);
  if (!needs_doubling(element, width))
    return CALL(device, MemsetD32Async, memory, words[0], target->size / 4, stream->handle);
  return fill_by_doubling(memory, target->size, words, stream);
}

static bool fill_through_spare(const struct span *target, const void *element, size_t width,
                               struct stream *stream) {
  struct span spare;
  if (!open_spare(&spare, stream, smaller(target->size, SPARE_BYTES)))
    return false;
  bool filled = queue_fill(&spare, element, width, stream) && relay(target, NULL, &spare, stream);
  resource_release(&spare.allocation->resource);
  return filled;
}

bool queue_fill(const struct span *target, const void *element, size_t width,
                struct stream *stream) {
  if (!allocation_reachable(target->allocation, stream->device))
    return false;
  bool doubles = needs_doubling(element, width);
  if (doubles && would_block(target, target))
    return fill_through_spare(target, element, width, stream);
  reclaim_sometimes(span_runtime(target));
  unsigned doublings = doubles ? 62 - (unsigned)__builtin_clzll(target->size) : 0;
  if (!queue_reserve(stream, doublings) || !allocation_settle(target->allocation, stream))
    return false;
  const struct use use = span_use(target, true);
  return stream_begin(stream, &use, 1) &&
         stream_end(stream, call_memset(target, element, width, stream));
}
