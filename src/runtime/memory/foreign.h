/* CUDA memory and streams that a host program or another library made. */
#ifndef LUA_CUDA_FOREIGN_H
#define LUA_CUDA_FOREIGN_H

#include "runtime/memory/allocation.h"

/* Asks the driver what the memory is and where. `current` does the asking, and owns an empty run
   that has no address. */
struct allocation *foreign_borrow(struct device *current, void *address, size_t size);

struct stream *foreign_borrow_stream(struct runtime *runtime, CUstream handle, int current_ordinal);

#endif
