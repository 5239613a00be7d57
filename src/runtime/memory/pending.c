#include "runtime/memory/pending.h"

#include <stdlib.h>

struct allocation *pending_new(struct device *device, size_t size, int operand_count) {
  struct runtime *runtime = device->runtime;
  struct allocation *pending = allocation_new_empty(runtime, MEMORY_DEVICE, device, size);
  if (!pending)
    return NULL;
  struct work *work =
      runtime_calloc(runtime, 1, sizeof *work + (size_t)operand_count * sizeof *work->operands);
  if (!work) {
    resource_release(&pending->resource);
    return NULL;
  }
  list_init(&work->link);
  list_move(&work->link, &runtime->pending);
  work->result = pending;
  work->operand_count = operand_count;
  pending->work = work;
  pending->may_move = true; /* so that every use asks allocation_choose_block first */
  resource_set_weight(&pending->resource, HANDLE_WEIGHT);
  return pending;
}

void pending_read(struct work *work, int position, struct allocation *memory, size_t offset) {
  work->operands[position].memory = memory;
  work->operands[position].offset = offset;
  resource_retain(&memory->resource);
  if (memory->work)
    work->size += memory->work->size;
  if (memory->reader_count++ == 0 && !memory->work)
    list_move(&memory->in_held, &memory->resource.runtime->held);
}

bool work_reads(const struct work *work, const struct allocation *memory) {
  for (int i = 0; i < work->operand_count; i++)
    if (work->operands[i].memory == memory)
      return true;
  return false;
}

/* The binding bounds a work's size, and so the depth of this recursion. */
static int unvisited_size(struct allocation *memory, uint64_t visit) {
  if (!memory || !memory->work || memory->last_visit == visit)
    return 0;
  memory->last_visit = visit;
  int size = memory->work->own_size;
  for (int i = 0; i < memory->work->operand_count; i++)
    size += unvisited_size(memory->work->operands[i].memory, visit);
  return size;
}

void work_measure(struct work *work) {
  work->size = unvisited_size(work->result, ++work->result->resource.runtime->visit_count);
}

void pending_drop_work(struct allocation *pending) {
  struct work *work = pending->work;
  pending->work = NULL;
  list_remove(&work->link);
  for (int i = 0; i < work->operand_count && !pending->resource.runtime->destroying; i++) {
    struct allocation *memory = work->operands[i].memory;
    if (memory && --memory->reader_count == 0)
      list_remove(&memory->in_held);
    if (memory)
      resource_release(&memory->resource);
  }
  free(work);
}

void pending_fulfil(struct allocation *pending, struct allocation *result) {
  pending->block = result->block;
  pending->resource.tracker = result->resource.tracker;
  pending->address = result->address;
  pending->may_move = result->may_move;
  result->block = NULL;
  result->resource.tracker = &result->resource;
  result->address = NULL;
  if (pending->reader_count > 0)
    list_move(&pending->in_held, &pending->resource.runtime->held);
  pending_drop_work(pending);
}

bool pending_refuse(struct allocation *obstacle) {
  struct runtime *runtime = obstacle->resource.runtime;
  runtime_set_error(runtime, ERROR_ARGUMENT, "a fused function has yet to finish with the array");
  runtime->obstacle = obstacle;
  return false;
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
