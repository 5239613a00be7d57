/* A kernel argument made in advance, with the memory that its bytes point to. */
#ifndef LUA_CUDA_PACKED_H
#define LUA_CUDA_PACKED_H

#include "runtime/memory/span.h"

struct packed {
  struct resource resource;
  char *bytes;
  size_t size;
  size_t span_count;
  struct span spans[];
};

/* With zeroed bytes, and room for `capacity` calls of packed_hold. */
struct packed *packed_new(struct runtime *runtime, size_t size, size_t capacity);

/* For memory that has settled. */
void packed_hold(struct packed *packed, const struct span *span);

#endif
