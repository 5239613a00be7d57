#include "runtime/streams/queue_limit.h"

#include "runtime/streams/wait.h"

bool queue_pass_checkpoint(struct stream *stream) {
  struct backlog *backlog = &stream->backlog;
  struct checkpoint *oldest = &backlog->checkpoints[backlog->checkpoints_passed % CHECKPOINT_COUNT];
  if (stream->device->runtime->capture) /* a graph has no such limit */
    return true;
  /* The checkpoint must also cover what other threads have queued. */
  if (!stream_follow_thread(stream))
    return false;
  if (backlog->checkpoints_passed >= CHECKPOINT_COUNT &&
      !wait_for_mark(stream, oldest->event, oldest->number))
    return false;
  if ((!oldest->event &&
       !CREATE(stream->device, EventCreate, &oldest->event, CU_EVENT_DISABLE_TIMING)) ||
      !CALL(stream->device, EventRecord, oldest->event, stream->handle))
    return false;
  oldest->number = stream_enqueued(stream);
  backlog->checkpoints_passed++;
  backlog->slots = 0;
  return true;
}
