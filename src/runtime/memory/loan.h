/* Allocations lent to code that may return them from any thread, even after the runtime closed. */
#ifndef LUA_CUDA_LOAN_H
#define LUA_CUDA_LOAN_H

#include "runtime/memory/allocation.h"

/* The first member of a block from malloc, which is freed when the loan ends. */
struct loan {
  struct loan *next_returned;
  struct allocation *allocation;
};

void loan_begin(struct loan *loan, struct allocation *allocation);
void loan_return(struct loan *loan);

/* On the runtime's own thread: ends the loans that have come back. */
void loans_collect(struct runtime *runtime);

/* The state has closed. Destroys the runtime now, or leaves that to the last loan. */
void loans_take_over(struct runtime *runtime);

#endif
