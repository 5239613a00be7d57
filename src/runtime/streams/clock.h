/* Vector clocks: for each lane of work, the latest time on it that something is known to follow.

   A clock is a tree that never changes, so clocks share the branches on which they agree. A join
   then costs as much as the two differ, however many lanes there have been. NULL is the clock that
   follows nothing. */
#ifndef LUA_CUDA_CLOCK_H
#define LUA_CUDA_CLOCK_H

#include "runtime/runtime.h"

/* Both count from 1. */
struct tick {
  uint64_t lane, time;
};

struct clock;

bool clock_covers(const struct clock *clock, struct tick tick);

/* Makes `holder` refer to `clock` in place of what it did. */
void clock_assign(struct clock **holder, struct clock *clock);

/* These replace the holder's clock with one that also covers `other`, or a `tick` that is later
   than any on its lane. */
bool clock_join(struct runtime *runtime, struct clock **holder, struct clock *other);
bool clock_advance(struct runtime *runtime, struct clock **holder, struct tick tick);

#endif
