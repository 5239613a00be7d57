/* Submits a planned launch to a stream. */
#ifndef LUA_CUDA_LAUNCH_H
#define LUA_CUDA_LAUNCH_H

#include "runtime/kernels/plan.h"

/* For a kernel that can fail, the last of `parameters` points to room for its reporter. */
bool launch(struct launch_plan *plan, struct stream *stream, void **parameters,
            const struct use *uses, size_t use_count);

#endif
