/* Moving managed memory ahead of its use, and advising the driver where to keep it. Neither changes
   a value. The driver widens each span to whole pages. */
#ifndef LUA_CUDA_RUNTIME_MEMORY_MANAGED_H
#define LUA_CUDA_RUNTIME_MEMORY_MANAGED_H

#include "runtime/memory/span.h"

/* A place is a device's ordinal, or one of these. */
enum { PLACE_HOST = CU_DEVICE_CPU, PLACE_NONE = CU_DEVICE_INVALID };

#define MOST_PLACES (MAX_DEVICES + 1)

struct advice {
  bool has_read_mostly, has_preferred, has_accessed_by; /* which of the rest are to be set */
  bool read_mostly;
  int preferred;
  int accessor_count, accessors[MOST_PLACES];
};

/* Refuses memory of any other kind, as each function below does. */
bool managed_check(struct allocation *allocation);

bool managed_prefetch(const struct span *span, int place, struct stream *stream);
bool managed_advise(const struct span *span, const struct advice *advice);

/* What holds for every page of the span. */
bool managed_read_advice(const struct span *span, struct advice *advice, int *last_prefetch);

#endif
