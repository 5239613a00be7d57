/* Work that a fused function has put off.

   Its result is pending: an allocation with no block yet, which owns the work. Its operands are
   other pending allocations, numbers, and inputs, which are held: nothing may write to them.

   The runtime cannot do that work. A call that needs it done fails before it has changed anything,
   with the allocation as the runtime's `obstacle`. The binding has it done, and calls again. */
#ifndef LUA_CUDA_PENDING_H
#define LUA_CUDA_PENDING_H

#include "elements/dtype.h"
#include "runtime/memory/allocation.h"

struct work_operand {
  struct allocation *memory; /* NULL for a number */
  size_t offset;
  struct element number;
  struct work *reader;
  struct link in_readers; /* of the memory */
  int slot;               /* of the memory, in the latest walk */
};

struct work {
  struct link link; /* in the runtime's `pending`, oldest first */
  struct allocation *result;
  const void *step; /* the binding's description of what it computes */
  int32_t step_id;
  int64_t tape;      /* the call that recorded it */
  int own_size;      /* how much it adds to a kernel's length */
  int size;          /* the sum of that over it and all that it depends on, or more */
  bool was_computed; /* on the way to another result, and not stored */
  int operand_count;
  struct work_operand operands[];
};

/* The caller fills in the work, and gives it each array through pending_read. */
struct allocation *pending_new(struct device *device, size_t size, int operand_count);
void pending_read(struct work *work, int position, struct allocation *memory, size_t offset);

/* Whether any array still has the result. */
static inline bool work_is_wanted(const struct work *work) {
  return work->result->resource.references > work->result->reader_count;
}

/* Makes the work's size exact. */
void work_measure(struct work *work);

/* Moves in the block of `result`, a new allocation of the same size, and drops the work. */
void pending_fulfil(struct allocation *pending, struct allocation *result);
void pending_drop_work(struct allocation *pending);

/* Fails, with `obstacle` as the runtime's. */
bool pending_refuse(struct allocation *obstacle);

/* Refuses a write to a tracker's memory if any of that is held. */
bool pending_check_write(const struct resource *tracker);

static inline bool pending_allows_write(const struct resource *tracker) {
  return list_empty(&tracker->runtime->held) || pending_check_write(tracker);
}

#endif
