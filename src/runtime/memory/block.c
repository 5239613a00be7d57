#include "runtime/memory/block.h"

#include "runtime/streams/capture.h"
#include "runtime/streams/queue_limit.h"
#include "runtime/streams/submission.h"
#include "runtime/streams/wait.h"

void block_forget_set_up(struct block *block) {
  block->bytes_to_zero = block->made_in_capture = 0;
  block->ready_on = NULL;
  block->resource.is_ready = true;
}

void block_owe_zeroing(struct block *block, size_t bytes) {
  block->bytes_to_zero = bytes;
  block->resource.is_ready &= bytes == 0;
}

static void note_set_up(struct block *block, struct stream *stream, uint64_t number, bool marked) {
  block->ready_on = stream;
  block->ready_at = number;
  block->ready_event_marks_it = marked;
  block->resource.is_ready = false;
}

void block_inherit_work(struct block *block, struct stream *stream) {
  if (!resource_is_free_for(&block->resource, NULL))
    note_set_up(block, stream, stream->submitted, false);
}

static bool is_queued(const struct block *block) {
  return block->ready_on && block->ready_at > block->ready_on->completed;
}

static bool make_event(struct block *block) {
  return block->ready_event ||
         CREATE(block->pool->device, EventCreate, &block->ready_event, CU_EVENT_DISABLE_TIMING);
}

static bool queue_zeroing(struct block *block, size_t bytes, struct stream *stream) {
  return CALL(stream->device, MemsetD8Async, (CUdeviceptr)block->address, 0, bytes, stream->handle);
}

bool block_await_queued(struct block *block) {
  if (is_queued(block) &&
      !(block->ready_event_marks_it
            ? wait_for_mark(block->ready_on, block->ready_event, block->ready_at)
            : wait_for_submission(block->ready_on, block->ready_at)))
    return false;
  block->ready_on = NULL;
  return true;
}

/* The zeroing goes behind the last array's work if `first_user` has that work, and otherwise on the
   service stream, where nothing delays it. It gets an event of its own at once: one recorded later
   would also wait for the kernels after it, which may be waiting for whoever needs the zeros. */
static bool start_zeroing(struct block *block, struct stream *first_user) {
  struct stream *stream = first_user;
  if (!is_queued(block) || block->ready_on != first_user)
    stream = block_await_queued(block) ? device_service_stream(block->pool->device) : NULL;
  struct stamp *stamp = stream && make_event(block) && queue_reserve(stream, 1)
                            ? resource_stamp(&block->resource, stream)
                            : NULL;
  if (!stamp)
    return false;
  note_access(&stamp->any, ++stream->submitted, true);
  note_set_up(block, stream, stream->submitted, false);
  if (!queue_zeroing(block, block->bytes_to_zero, stream) ||
      !stream_end(stream, CALL(stream->device, EventRecord, block->ready_event, stream->handle)))
    return false;
  block->bytes_to_zero = 0;
  /* A C host's work may have a lower number and not be enqueued yet. The event misses that. */
  block->ready_event_marks_it = stream_enqueued(stream) == stream->submitted;
  return true;
}

bool block_await_ready(struct block *block) {
  if (block->bytes_to_zero &&
      (!runtime_outside_capture(block->resource.runtime, "wait for a new array's zeroing") ||
       !start_zeroing(block, NULL)))
    return false;
  if (!block_await_queued(block))
    return false;
  if (!block->resource.runtime->capture)
    block->resource.is_ready = true;
  return true;
}

bool block_capture_set_up(struct block *block, struct stream *stream, size_t bytes_to_zero) {
  struct runtime *runtime = block->resource.runtime;
  if (!make_event(block) || !capture_keep(stream, &block->resource) ||
      (bytes_to_zero && !queue_zeroing(block, bytes_to_zero, stream)) ||
      !CALL(stream->device, EventRecord, block->ready_event, stream->handle))
    return false;
  runtime->capture->graph->operation_count += bytes_to_zero > 0;
  block->made_in_capture = runtime->capture_count;
  block->made_on = stream;
  block->bytes_to_zero = bytes_to_zero; /* for a read before the first replay */
  block->resource.is_ready = false;
  return true;
}

/* Set-up from outside the capture is left to the graph's launch. */
static bool prepare_in_capture(struct block *block, struct stream *stream) {
  return block->made_in_capture != block->resource.runtime->capture_count ||
         stream == block->made_on || capture_has_passed(&block->resource) ||
         CALL(stream->device, StreamWaitEvent, stream->handle, block->ready_event, 0);
}

bool block_prepare(struct resource *resource, struct stream *stream) {
  struct block *block = (struct block *)resource;
  if (stream->capture_bit)
    return prepare_in_capture(block, stream);
  if (block->bytes_to_zero && !start_zeroing(block, stream))
    return false;
  resource->is_ready = !is_queued(block);
  return resource->is_ready ||
         stream_order_after(stream, block->ready_on, block->ready_at,
                            block->ready_event_marks_it ? block->ready_event : NULL);
}
