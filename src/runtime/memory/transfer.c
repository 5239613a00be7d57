#include "runtime/memory/transfer.h"

#include "runtime/memory/bulk_copy.h"
#include "runtime/memory/queued.h"

#include <string.h>

/* Pinned and managed memory are the GPU's to transfer only when a stream is named. */
static bool is_for_processor(const struct span *span, const struct stream *stream) {
  return stream ? span_kind(span) == MEMORY_HOST : span_kind(span) != MEMORY_DEVICE;
}

bool transfer_read(const struct span *source, void *target, struct stream *stream) {
  if (source->size == 0)
    return true;
  if (is_for_processor(source, stream)) {
    if (!span_await(source, false))
      return false;
    memmove(target, span_address(source), source->size);
    return true;
  }
  struct stream *on = stream ? stream : span_service_stream(source, false);
  return on && staged_read(source, target, on);
}

static bool produce_from_memory(void *context, char *bytes, size_t size) {
  const void **next = (const void **)context;
  bulk_copy(bytes, *next, size);
  *next = (const char *)*next + size;
  return true;
}

bool transfer_write(const struct span *target, const void *source, struct stream *stream) {
  if (target->size == 0)
    return true;
  if (is_for_processor(target, stream)) {
    if (!span_await(target, true))
      return false;
    memmove(span_address(target), source, target->size);
    return true;
  }
  void *next = (void *)&source;
  if (stream)
    return staged_write(target, target->size, produce_from_memory, next, stream);
  struct blocking_write write;
  return begin_blocking_write(&write, target) &&
         end_blocking_write(
             &write, target,
             staged_write(target, target->size, produce_from_memory, next, write.stream));
}

bool transfer_produce(const struct span *targets, size_t count, producer produce, void *context) {
  struct stream *stream = NULL;
  size_t staged = 0;
  for (const struct span *target = targets; target < targets + count; target++) {
    if (target->size == 0)
      continue;
    if (span_kind(target) == MEMORY_DEVICE) {
      stream = span_service_stream(target, true);
      if (!stream)
        return false;
      staged += target->size;
    } else if (!span_await(target, true) || !produce(context, span_address(target), target->size)) {
      return false;
    }
  }
  return !stream ||
         (staged_write(targets, staged, produce, context, stream) && wait_for_queued(stream));
}

bool transfer_copy(const struct span *target, const struct span *source, struct stream *stream) {
  if (target->size == 0)
    return true;
  if (span_kind(source) == MEMORY_HOST ||
      (!stream && span_kind(source) != MEMORY_DEVICE && span_kind(target) != MEMORY_DEVICE))
    return span_await(source, false) && transfer_write(target, span_address(source), stream);
  if (span_kind(target) == MEMORY_HOST)
    return span_await(target, true) && transfer_read(source, span_address(target), stream);
  if (stream)
    return queue_copy(target, source, stream);
  /* Copied onto itself, a new array must first have its zeros. */
  if (!(source->allocation == target->allocation ? span_await(source, false)
                                                 : span_await_streams(source, false)))
    return false;
  struct blocking_write write;
  return begin_blocking_write(&write, target) &&
         end_blocking_write(&write, target, queue_copy(target, source, write.stream));
}

static void fill_on_host(char *memory, size_t size, const void *element, size_t width) {
  const size_t cached = 1 << 16;
  memcpy(memory, element, width);
  for (size_t filled = width, step = 0; filled < size; filled += step) {
    step = smaller(smaller(filled, cached), size - filled);
    memcpy(memory + filled, memory, step);
  }
}

bool transfer_fill(const struct span *target, const void *element, size_t width,
                   struct stream *stream) {
  if (target->size == 0)
    return true;
  if (is_for_processor(target, stream)) {
    if (!span_await(target, true))
      return false;
    fill_on_host(span_address(target), target->size, element, width);
    return true;
  }
  if (stream)
    return queue_fill(target, element, width, stream);
  struct blocking_write write;
  return begin_blocking_write(&write, target) &&
         end_blocking_write(&write, target, queue_fill(target, element, width, write.stream));
}
