#include "runtime/memory/loan.h"

#include "runtime/reclaim.h"

#include <stdlib.h>

void loan_begin(struct loan *loan, struct allocation *allocation) {
  loan->allocation = allocation;
  resource_retain(&allocation->resource);
  allocation->resource.runtime->loan_count++;
}

void loans_collect(struct runtime *runtime) {
  if (!atomic_load_explicit(&runtime->returned_loans, memory_order_relaxed))
    return;
  for (struct loan *loan = atomic_exchange(&runtime->returned_loans, NULL), *next; loan;
       loan = next) {
    next = loan->next_returned;
    resource_release(&loan->allocation->resource);
    runtime->loan_count--;
    free(loan);
  }
}

/* Once the state has closed, one thread at a time frees what has come back. It works unlocked, as
   an owner's release callback can return another loan, or wait for a thread that is doing so. */
static void attend_and_unlock(struct runtime *runtime) {
  bool finished = false;
  if (runtime->closed && !runtime->is_attended) {
    runtime->is_attended = true;
    do {
      pthread_mutex_unlock(&runtime->loan_lock);
      reclaim_all(runtime);
      runtime_leave(runtime);
      pthread_mutex_lock(&runtime->loan_lock);
    } while (atomic_load(&runtime->returned_loans));
    runtime->is_attended = false;
    finished = runtime->loan_count == 0;
  }
  pthread_mutex_unlock(&runtime->loan_lock);
  if (finished)
    runtime_destroy(runtime);
}

void loan_return(struct loan *loan) {
  struct runtime *runtime = loan->allocation->resource.runtime;
  pthread_mutex_lock(&runtime->loan_lock);
  loan->next_returned = atomic_load(&runtime->returned_loans);
  while (!atomic_compare_exchange_weak(&runtime->returned_loans, &loan->next_returned, loan))
    continue;
  attend_and_unlock(runtime);
}

void loans_take_over(struct runtime *runtime) {
  pthread_mutex_lock(&runtime->loan_lock);
  runtime->closed = true;
  attend_and_unlock(runtime);
}
