/* Work that one of NVIDIA's libraries has prepared for arrays of one layout, and does on demand. */
#ifndef LUA_CUDA_RUNTIME_LIBRARIES_LIBRARY_PLAN_H
#define LUA_CUDA_RUNTIME_LIBRARIES_LIBRARY_PLAN_H

#include "cuda/math_libraries.h"
#include "elements/dtype.h"
#include "runtime/memory/span.h"

#define MOST_LIBRARY_ARRAYS 4

/* The first member of each kind of plan. */
struct library_plan {
  struct resource resource;
  struct device *device;
  size_t workspace_size;
  int array_count;   /* the first is written, and the others are read */
  bool spoils_input; /* so those are written too, and a failed run cannot be repeated */
  bool (*enqueue)(struct library_plan *plan, void **arrays, void *workspace, CUstream stream);
};

/* Submits the work as an operation. Each run takes its workspace from the pools, so runs on several
   streams, and in graphs, never share one. */
bool library_plan_run(struct library_plan *plan, const struct span *arrays, struct stream *stream);

void library_report_status(struct device *device, enum math_library library, const char *call,
                           int status);

static inline bool library_check(struct device *device, enum math_library library, const char *call,
                                 int status) {
  return status == 0 || (library_report_status(device, library, call, status), false);
}

/* For a float of 16 bits or more, or a complex dtype. */
int library_data_type(enum dtype dtype);

#endif
