/* A run of bytes in an allocation, and the waits that let the host use it. */
#ifndef LUA_CUDA_RUNTIME_MEMORY_SPAN_H
#define LUA_CUDA_RUNTIME_MEMORY_SPAN_H

#include "runtime/memory/pending.h"
#include "runtime/streams/wait.h"

struct span {
  struct allocation *allocation;
  size_t offset, size;
  bool unsynchronized; /* host access does not wait for streams */
  bool ordered;        /* work on a stream is an operation */
};

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static inline enum memory_kind span_kind(const struct span *span) { return span->allocation->kind; }

static inline struct runtime *span_runtime(const struct span *span) {
  return span->allocation->resource.runtime;
}

static inline char *span_address(const struct span *span) {
  return span->allocation->address + span->offset;
}

static inline struct span span_part(const struct span *span, size_t offset, size_t size) {
  return (struct span){span->allocation, span->offset + offset, size, span->unsynchronized,
                       span->ordered};
}

/* What the check for races looks at. Like span_use, it needs memory that has settled. */
static inline struct region span_region(const struct span *span) {
  return (struct region){span_address(span), .width = span->unsynchronized ? 0 : span->size};
}

static inline struct use span_use(const struct span *span, bool writes) {
  struct use use = allocation_use(span->allocation, writes);
  use.ordered = span->ordered;
  use.region = span_region(span);
  return use;
}

static inline bool spans_overlap(const struct span *a, const struct span *b) {
  uintptr_t first = (uintptr_t)span_address(a), second = (uintptr_t)span_address(b);
  return first < second + b->size && second < first + a->size;
}

/* True when the host can touch the memory at once, with no call at all. */
static inline bool span_is_at_hand(const struct span *span, bool writes) {
  const struct allocation *allocation = span->allocation;
  return allocation->kind != MEMORY_DEVICE && allocation->resource.tracker->is_ready &&
         !allocation->resource.tracker->poison && !allocation->revoked && !driver_lost_to_fork &&
         (!writes || list_empty(&allocation->resource.runtime->held)) &&
         resource_is_quiet(allocation->resource.tracker, writes);
}

/* Waits as host access does. Only then is the address final. A read refuses poison, and a write
   removes it, so code that does both awaits the read first. */
bool span_await(const struct span *span, bool writes);

/* The same, but it leaves any zeroing that is owed to the transfer that follows. */
bool span_await_streams(const struct span *span, bool writes);

/* Waits so too, and gives the stream for a transfer that the caller has named none for. */
struct stream *span_service_stream(const struct span *span, bool writes);

/* A write on that stream, which the host waits for. If it covers a new array it replaces the
   zeroing, since nobody can look before it is done. On a user's stream somebody could. */
struct blocking_write {
  struct stream *stream;
  struct block *spared; /* the block whose zeroing is skipped, if any */
};

bool begin_blocking_write(struct blocking_write *write, const struct span *target);
bool end_blocking_write(const struct blocking_write *write, const struct span *target, bool queued);

#endif
