/* CUDA memory that a host program or another library made. */
#ifndef LUA_CUDA_FOREIGN_H
#define LUA_CUDA_FOREIGN_H

#include "runtime/memory/allocation.h"

/* Asks the driver what the memory is and where. It knows nothing of an empty run with no address,
   which takes the presumed device and kind. */
struct allocation *foreign_borrow(struct device *presumed, enum memory_kind presumed_kind,
                                  void *address, size_t size);

#endif
