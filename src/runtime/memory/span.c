#include "runtime/memory/span.h"

#include "runtime/streams/failure.h"

bool span_await_streams(const struct span *span, bool writes) {
  struct allocation *allocation = span->allocation;
  return allocation_present(allocation) && allocation_settle(allocation, NULL) &&
         (!writes || pending_allows_write(allocation->resource.tracker)) &&
         (!allocation->block || block_await_queued(allocation->block)) &&
         (span->unsynchronized || wait_for_resource(allocation->resource.tracker, writes)) &&
         (writes || poison_check(allocation->resource.tracker));
}

bool span_await(const struct span *span, bool writes) {
  if (!span_await_streams(span, writes) || !allocation_await_ready(span->allocation))
    return false;
  if (writes)
    poison_overwrite(span->allocation->resource.tracker);
  return true;
}

struct stream *span_service_stream(const struct span *span, bool writes) {
  bool ready = runtime_outside_capture(span_runtime(span), "read or write a device array") &&
               span_await_streams(span, writes);
  return ready ? device_service_stream(span->allocation->device) : NULL;
}

bool begin_blocking_write(struct blocking_write *write, const struct span *target) {
  *write = (struct blocking_write){span_service_stream(target, true), NULL};
  struct block *block = target->allocation->block;
  if (write->stream && block && block->bytes_to_zero == target->size && target->offset == 0) {
    write->spared = block;
    block->bytes_to_zero = 0;
  }
  return write->stream != NULL;
}

bool end_blocking_write(const struct blocking_write *write, const struct span *target,
                        bool queued) {
  bool written = queued && wait_for_queued(write->stream);
  if (!written && write->spared)
    block_owe_zeroing(write->spared, target->size);
  return written;
}
