/* Allocations that several processes use. */
#ifndef LUA_CUDA_SHARED_MEMORY_H
#define LUA_CUDA_SHARED_MEMORY_H

#include "runtime/memory/allocation.h"
#include "runtime/sharing/share.h"

/* Waits until the memory has its values and no work uses it. Gives it a share if it has none. */
bool shared_memory_offer(struct allocation *allocation);

/* Gives a reference: to the allocation that this runtime has over the memory, or to a new one. */
struct allocation *shared_memory_open(struct device *device, const struct share_key *key);

/* For an allocation that has a share, and no references left. */
void shared_memory_drop(struct allocation *allocation);

#endif
