#include "runtime/collectives/collective.h"

#include "runtime/reclaim.h"
#include "runtime/streams/failure.h"
#include "runtime/streams/queue_limit.h"
#include "runtime/streams/submission.h"

#include <stdlib.h>

/* NCCL may queue a copy and a host function beside its kernel. */
#define EXTRA_SLOTS 3

/* The communicator, the source and the target. */
#define USES_EACH 3

/* It compares offsets where it can, as memory that has not settled may have no address yet. */
static bool overlap(const struct span *a, const struct span *b) {
  if (!a->allocation || !b->allocation)
    return false;
  if (a->allocation == b->allocation)
    return a->offset < b->offset + b->size && b->offset < a->offset + a->size;
  return (a->allocation->borrowed || b->allocation->borrowed) && spans_overlap(a, b);
}

bool collective_overlaps_safely(const struct collective *collective) {
  const struct span *source = &collective->source, *target = &collective->target;
  if (!overlap(source, target))
    return true;
  const struct span *part = source->size < target->size ? source : target;
  const struct span *whole = part == source ? target : source;
  size_t before =
      part->size < whole->size ? (size_t)collective->communicator->rank * part->size : 0;
  return part->allocation == whole->allocation && part->offset == whole->offset + before;
}

static bool check_pair(const struct collective *list, size_t first, size_t second) {
  const struct collective *a = &list[first], *b = &list[second];
  struct runtime *runtime = a->stream->device->runtime;
  if (a->stream != b->stream && a->stream->device == b->stream->device)
    return FAIL(runtime, "calls %zu and %zu are on different streams of device %d: use one",
                first + 1, second + 1, a->stream->device->ordinal);
  if (overlap(&a->target, &b->target) || overlap(&a->target, &b->source) ||
      overlap(&a->source, &b->target))
    return FAIL(runtime,
                "calls %zu and %zu run at the same time, and one writes memory that the other uses",
                first + 1, second + 1);
  return true;
}

/* Poison cannot travel to another rank, so what is known to be spoiled is not sent. */
static bool check_source(const struct span *source) {
  const struct resource *tracker = source->allocation ? source->allocation->resource.tracker : NULL;
  return !tracker || !tracker->poison || tracker->poison->report || poison_check(tracker);
}

static bool settle(const struct span *span, struct stream *stream) {
  return !span->allocation || allocation_settle(span->allocation, stream);
}

static bool admit(const struct collective *list, size_t index) {
  const struct collective *collective = &list[index];
  struct device *device = collective->communicator->device;
  if (collective->stream->device != device)
    return FAIL(device->runtime, "the communicator is on device %d, and the stream on device %d",
                device->ordinal, collective->stream->device->ordinal);
  if (!device_usable(device) || !communicator_admit(collective->communicator) ||
      !settle(&collective->source, collective->stream) ||
      !settle(&collective->target, collective->stream) || !check_source(&collective->source))
    return false;
  for (size_t earlier = 0; earlier < index; earlier++)
    if (!check_pair(list, earlier, index))
      return false;
  return true;
}

static bool is_first_on_stream(const struct collective *list, const struct collective *collective) {
  while (list->stream != collective->stream)
    list++;
  return list == collective;
}

static bool is_first_of_communicator(const struct collective *list,
                                     const struct collective *collective) {
  while (list->communicator != collective->communicator)
    list++;
  return list == collective;
}

static bool begin_stream(struct stream *stream, const struct collective *list, size_t count,
                         struct use *uses) {
  size_t use_count = 0;
  for (const struct collective *at = list; at < list + count; at++) {
    if (at->stream != stream)
      continue;
    uses[use_count++] = (struct use){&at->communicator->resource, .writes = true};
    if (at->source.allocation)
      uses[use_count++] = span_use(&at->source, false);
    if (at->target.allocation)
      uses[use_count++] = span_use(&at->target, true);
  }
  for (size_t i = 0; i < use_count; i++)
    uses[i].ordered = true;
  return queue_reserve(stream, EXTRA_SLOTS) && stream_begin(stream, uses, use_count);
}

/* Every stream numbers its submission before NCCL queues any. Beginning on one device may wait for
   another's stream, and must not conclude that the work just numbered there is done. So that work
   is announced, as a C host's is. */
static bool begin_streams(const struct collective *list, size_t count, struct use *uses) {
  struct runtime *runtime = list->stream->device->runtime;
  bool was_in_host_call = runtime->in_host_call, begun = true;
  runtime->in_host_call = true;
  for (const struct collective *at = list; at < list + count; at++) {
    if (!begun || !is_first_on_stream(list, at))
      continue;
    begun = begin_stream(at->stream, list, count, uses);
    if (begun && !at->stream->announced && !runtime->capture)
      at->stream->announced = at->stream->submitted;
  }
  runtime->in_host_call = was_in_host_call;
  for (const struct collective *at = list; at < list + count; at++) {
    stream_enqueued(at->stream); /* which ends the announcement */
    communicator_note_call(at->communicator);
  }
  return begun;
}

static int call_nccl(const struct collective *call) {
  void *source = span_address(call->source.allocation ? &call->source : &call->target);
  void *target = call->target.allocation ? span_address(&call->target) : source;
  struct nccl_comm *comm = call->communicator->seat->handle;
  CUstream stream = call->stream->handle;
  int type = (int)call->type, op = (int)call->op;
  switch (call->kind) {
  case ALL_REDUCE:
    return nccl.AllReduce(source, target, call->count, type, op, comm, stream);
  case REDUCE:
    return nccl.Reduce(source, target, call->count, type, op, call->peer, comm, stream);
  case REDUCE_SCATTER:
    return nccl.ReduceScatter(source, target, call->count, type, op, comm, stream);
  case BROADCAST:
    return nccl.Broadcast(source, target, call->count, type, call->peer, comm, stream);
  case ALL_GATHER:
    return nccl.AllGather(source, target, call->count, type, comm, stream);
  case SEND:
    return nccl.Send(source, call->count, type, call->peer, comm, stream);
  default:
    return nccl.Recv(target, call->count, type, call->peer, comm, stream);
  }
}

static int call_nccl_in_group(const struct collective *list, size_t count) {
  int status = nccl.GroupStart();
  if (status != 0)
    return status;
  for (size_t i = 0; status == 0 && i < count; i++)
    status = call_nccl(&list[i]);
  int ended = nccl.GroupEnd();
  return status != 0 ? status : ended;
}

/* After a failure the ranks are out of step, so it is for good. */
static bool enqueue(const struct collective *list, size_t count) {
  for (const struct collective *at = list; at < list + count; at++)
    count_up(&at->communicator->keeper->calls.begun);
  int status = count == 1 ? call_nccl(list) : call_nccl_in_group(list, count);
  for (const struct collective *at = list; at < list + count; at++) {
    struct keeper *keeper = at->communicator->keeper;
    count_up(&keeper->calls.ended);
    if (status != 0)
      keeper_fail(keeper, "NCCL failed on rank %d of %d: %s", at->communicator->rank, keeper->size,
                  nccl_explain(status).text);
  }
  if (status != 0) /* it may have left another device's context current */
    list->stream->device->runtime->entered = NULL;
  return status == 0;
}

/* Even work that failed is watched, so that what it was to write is poisoned. */
static bool watch(const struct collective *list, size_t count) {
  bool watched = true;
  for (const struct collective *at = list; at < list + count; at++) {
    if (is_first_of_communicator(list, at) && !at->stream->capture_bit)
      watched &= communicator_watch(at->communicator, at->stream) && stream_end(at->stream, true);
  }
  return watched;
}

static bool submit(const struct collective *list, size_t count, struct use *uses) {
  struct runtime *runtime = list->stream->device->runtime;
  reclaim_sometimes(runtime);
  for (size_t i = 0; i < count; i++)
    if (!admit(list, i))
      return false;
  /* NCCL may allocate, which another thread's capture forbids unless we are relaxed. */
  if (!begin_streams(list, count, uses) || !device_enter(list->stream->device))
    return false;
  bool queued = enqueue(list, count);
  if (watch(list, count) && queued)
    return true;
  for (const struct collective *at = list; at < list + count; at++) {
    if (!queued)
      communicator_check(at->communicator);
  }
  runtime_forbid_retry(runtime);
  return false;
}

bool collectives_run(const struct collective *list, size_t count) {
  struct use few[USES_EACH];
  if (count <= 1)
    return count == 0 || submit(list, count, few);
  struct use *uses = runtime_calloc(list->stream->device->runtime, count * USES_EACH, sizeof *uses);
  bool submitted = uses && submit(list, count, uses);
  free(uses);
  return submitted;
}
