/* Times all the work that is queued between two moments, on whichever streams.

   Another stream that gets work meanwhile first waits for the starting event, and the finishing
   event waits for it. The caller may have queued a gate before the start: a kernel that spins until
   a word of pinned memory is set. The stopwatch sets it when it stops, and before any wait. */
#ifndef LUA_CUDA_STOPWATCH_H
#define LUA_CUDA_STOPWATCH_H

#include "runtime/memory/span.h"
#include "runtime/streams/event.h"

struct stopwatch {
  struct stream *stream;
  struct event *start;
  struct allocation *gate_memory;
  volatile uint32_t *gate;
  bool saw_work;
};

struct lap {
  bool may_have_work; /* false if nothing can have been queued */
  bool was_held;      /* the GPU had not started when all was queued */
};

/* A runtime has one stopwatch, so this abandons any that is running. It begins lap `lap_count`. */
bool stopwatch_start(struct stream *stream, struct event *start, const struct span *gate);
bool stopwatch_stop(struct runtime *runtime, struct event *finish, struct lap *lap);
void stopwatch_abandon(struct runtime *runtime);

/* Call before queuing work on a stream, while the stopwatch runs. */
bool stopwatch_include(struct stream *stream);

static inline void stopwatch_open_gate(const struct runtime *runtime) {
  if (runtime->stopwatch)
    *runtime->stopwatch->gate = 1;
}

#endif
