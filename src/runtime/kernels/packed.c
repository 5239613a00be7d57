#include "runtime/kernels/packed.h"

static bool destroy_packed(struct resource *resource) {
  struct packed *packed = (struct packed *)resource;
  for (size_t i = 0; i < packed->span_count; i++)
    resource_release_held(resource, &packed->spans[i].allocation->resource);
  resource_free(resource);
  return true;
}

/* A launch copies the bytes and stamps the allocations, so nothing waits on the holder. */
static const struct resource_kind packed_kind = {.destroy = destroy_packed,
                                                 .dropped = resource_destroy_at_once};

struct packed *packed_new(struct runtime *runtime, size_t size, size_t capacity) {
  size_t header = sizeof(struct packed) + capacity * sizeof(struct span);
  struct packed *packed = resource_new(runtime, &packed_kind, header + size);
  if (packed) {
    packed->bytes = (char *)packed + header;
    packed->size = size;
    resource_set_weight(&packed->resource, header + size);
  }
  return packed;
}

void packed_hold(struct packed *packed, const struct span *span) {
  resource_retain(&span->allocation->resource);
  packed->spans[packed->span_count++] = *span;
}
