/* Which block a new device array stays in, once its first user is known. */
#include "runtime/memory/pending.h"
#include "runtime/streams/capture.h"
#include "runtime/streams/failure.h"
#include "runtime/streams/wait.h"

/* The last resort. As in reclaim_for_retry, a capture is set aside: the work is from before it. */
static bool wait_for_last_array(struct block *block) {
  struct runtime *runtime = block->resource.runtime;
  struct capture *capture = runtime->capture;
  runtime->capture = NULL;
  bool waited = wait_for_resource(&block->resource, true);
  runtime->capture = capture;
  return waited;
}

static bool leave_busy_block(struct allocation *allocation, const struct stream *stream) {
  struct block *busy = allocation->block;
  struct runtime *runtime = busy->resource.runtime;
  struct block *other = pool_take_free(busy->pool, allocation_least_size(allocation), stream);
  if (!other) {
    streams_poll(runtime);
    if (resource_is_free_for(&busy->resource, stream))
      return true;
    other = pool_take(busy->pool, allocation_least_size(allocation), stream);
  }
  if (!allocation_give_block(allocation, other))
    return runtime->result == CUDA_ERROR_OUT_OF_MEMORY && wait_for_last_array(busy);
  block_owe_zeroing(other, busy->bytes_to_zero);
  resource_release(&busy->resource);
  return true;
}

/* In a graph, only the stream's order keeps a reused block from its last array's work. A first user
   that is no stream, such as a kernel that may start early, needs a new block, unless that work is
   in an earlier section. */
static bool choose_captured_block(struct allocation *allocation, const struct stream *stream) {
  struct block *reused = allocation->block;
  bool stays = stream || capture_has_passed(&reused->resource);
  if (!stays) {
    if (!allocation_give_block(allocation,
                               pool_take(reused->pool, allocation_least_size(allocation), NULL)))
      return false;
    resource_release(&reused->resource);
  }
  allocation->may_move = false;
  return stays || block_capture_set_up(allocation->block, reused->made_on, 0);
}

bool allocation_choose_block(struct allocation *allocation, struct stream *stream) {
  const struct runtime *runtime = allocation->resource.runtime;
  if (allocation->work)
    return pending_refuse(allocation);
  if (runtime->capture && allocation->block->made_in_capture == runtime->capture_count)
    return choose_captured_block(allocation, stream);
  /* A graph may be launched on any stream, and another device's cannot record the block's event. */
  if (runtime->capture || (stream && stream->device != allocation->device))
    stream = NULL;
  if (!resource_is_free_for(&allocation->block->resource, stream) &&
      !leave_busy_block(allocation, stream))
    return false;
  block_inherit_work(allocation->block, stream);
  failure_assign(&allocation->block->resource.poison, NULL); /* it was the last array's */
  allocation->may_move = false;
  return true;
}
