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

/* Memory that no pool owns goes first in the list, as it may lie inside any other. */
static void hold(struct allocation *input) {
  struct link *held = &input->resource.runtime->held;
  bool is_of_pool = pool_owns(input->resource.tracker);
  if (is_of_pool)
    input->block->held_input = input;
  list_move(&input->in_held, is_of_pool ? held : held->next);
}

static void stop_holding(struct allocation *input) {
  if (input->block)
    input->block->held_input = NULL;
  list_remove(&input->in_held);
}

void pending_read(struct work *work, int position, struct allocation *memory, size_t offset) {
  struct work_operand *operand = &work->operands[position];
  *operand = (struct work_operand){.memory = memory, .offset = offset, .reader = work};
  list_init(&operand->in_readers);
  list_move(&operand->in_readers, &memory->readers);
  resource_retain(&memory->resource);
  if (memory->work)
    work->size += memory->work->size;
  if (memory->reader_count++ == 0 && !memory->work)
    hold(memory);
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
    if (!memory)
      continue;
    list_remove(&work->operands[i].in_readers);
    if (--memory->reader_count == 0)
      stop_holding(memory);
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
    hold(pending);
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
  bool is_of_pool = pool_owns(tracker);
  if (is_of_pool && ((const struct block *)tracker)->held_input)
    return pending_refuse(((const struct block *)tracker)->held_input);
  size_t size = 0;
  uintptr_t first = (uintptr_t)tracked_memory(tracker, &size);
  bool may_lie_in_pool = !is_of_pool && size > 0;
  LIST_EACH (at, &tracker->runtime->held) {
    struct allocation *input = CONTAINER(at, struct allocation, in_held);
    if (!may_lie_in_pool && pool_owns(input->resource.tracker))
      break; /* pools own all the rest too */
    uintptr_t own = (uintptr_t)input->address;
    if (input->resource.tracker == tracker || (first < own + input->size && own < first + size))
      return pending_refuse(input);
  }
  return true;
}
