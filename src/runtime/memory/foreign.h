/* CUDA memory that a host program or another library allocated. */
#ifndef LUA_CUDA_FOREIGN_H
#define LUA_CUDA_FOREIGN_H

#include "runtime/memory/allocation.h"

/* Asks the driver what the memory is and where. `current` does the asking, and owns an empty run
   that has no address. */
struct allocation *foreign_borrow(struct device *current, void *address, size_t size);

#endif
