/* Copying and filling strided memory of any kind, and converting its elements on the way.

   As for a transfer, a NULL stream means "ordered like host access". What the driver's copies
   cannot do runs on the processor if that can reach both sides, and otherwise as a kernel. That
   kernel must be in the runtime's `copier`: without it, a call sets `missed_copier` and fails
   before it has written to the target. */
#ifndef LUA_CUDA_RUNTIME_MEMORY_VIEW_H
#define LUA_CUDA_RUNTIME_MEMORY_VIEW_H

#include "elements/dtype.h"
#include "elements/layout.h"
#include "runtime/memory/transfer.h"

struct view {
  struct span origin; /* where the layout's start counts from; its size is not used */
  enum dtype dtype;
  struct layout layout;
};

/* From the lowest element to the highest. */
struct span view_bounds(const struct view *view);

/* Pairs the elements in row-major order, so the lengths must agree, and the shapes need not. The
   target gets what the source held before, even where they overlap. */
bool view_copy(const struct view *target, const struct view *source, struct stream *stream);

bool view_fill(const struct view *target, const void *element, struct stream *stream);

#endif
