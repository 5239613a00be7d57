/* Work stealing: a launch starts only the clusters that fit, and they draw the rest by ticket. */
#ifndef LUA_CUDA_WORK_QUEUE_H
#define LUA_CUDA_WORK_QUEUE_H

#include "runtime/kernels/launch.h"

/* Launches on one stream never overlap, and each that succeeds leaves its counter at zero. */
struct counter {
  struct counter *next;
  const struct stream *stream;
  struct allocation *memory;
};

struct work_queue {
  struct resource resource;
  struct counter *counters;
  bool hardware;
};

struct work_queue *work_queue_new(struct runtime *runtime, bool hardware);

/* Launches with the queue's `value` among the parameters. `uses` needs room for one more. */
bool work_queue_launch(struct work_queue *queue, void *value, struct launch_plan *plan,
                       struct stream *stream, void **parameters, struct use *uses,
                       size_t use_count);

#endif
