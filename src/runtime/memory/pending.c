#include "runtime/memory/pending.h"

struct allocation *pending_new(struct device *device, size_t size, int64_t number) {
  struct allocation *pending = allocation_new_empty(device->runtime, MEMORY_DEVICE, device, size);
  if (pending) {
    pending->pending_number = number;
    pending->may_move = true; /* so that every use asks allocation_choose_block first */
  }
  return pending;
}

bool pending_refuse(struct allocation *pending) {
  struct runtime *runtime = pending->resource.runtime;
  runtime_set_error(runtime, ERROR_ARGUMENT, "a fused function has yet to finish with the array");
  runtime->obstacle = pending;
  return false;
}

void pending_fulfil(struct allocation *pending, struct allocation *result) {
  pending->block = result->block;
  pending->resource.tracker = result->resource.tracker;
  pending->address = result->address;
  pending->may_move = result->may_move;
  pending->pending_number = 0;
  result->block = NULL;
  result->resource.tracker = &result->resource;
  result->address = NULL;
}

void pending_hold(struct allocation *input) {
  if (input->hold_count++ > 0)
    return;
  list_init(&input->in_held);
  list_move(&input->in_held, &input->resource.runtime->held);
}

void pending_let_go(struct allocation *input) {
  if (--input->hold_count == 0)
    list_remove(&input->in_held);
}

/* Borrowed memory may be another allocation's too, so addresses count as well as trackers. */
bool pending_check_write(const struct resource *tracker) {
  size_t size = 0;
  uintptr_t first = (uintptr_t)tracked_memory(tracker, &size);
  LIST_EACH (at, &tracker->runtime->held) {
    struct allocation *input = CONTAINER(at, struct allocation, in_held);
    uintptr_t own = (uintptr_t)input->address;
    if (input->resource.tracker == tracker || (first < own + input->size && own < first + size))
      return pending_refuse(input);
  }
  return true;
}
