/* A kernel argument made in advance, with the allocations that its bytes point to. */
#ifndef LUA_CUDA_PACKED_H
#define LUA_CUDA_PACKED_H

#include "runtime/memory/allocation.h"

struct packed {
  struct resource resource;
  char *bytes;
  size_t size;
  size_t allocation_count;
  struct allocation *allocations[];
};

/* With zeroed bytes, and room for `capacity` calls of packed_hold. */
struct packed *packed_new(struct runtime *runtime, size_t size, size_t capacity);

/* For memory that has settled. */
void packed_hold(struct packed *packed, struct allocation *allocation);

#endif
