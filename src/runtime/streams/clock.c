#include "runtime/streams/clock.h"

#include <stdlib.h>

/* The node of one lane, and the root of a tree. Lane 1 is at the top. The bits of any other lane's
   number, from the lowest up to its leading 1, are the way down to it. */
struct clock {
  size_t references;
  uint64_t time;
  struct clock *below[2];
};

bool clock_covers(const struct clock *clock, struct tick tick) {
  for (uint64_t way = tick.lane; clock && way > 1; way >>= 1)
    clock = clock->below[way & 1];
  return clock && clock->time >= tick.time;
}

static void release_below(struct clock *clock) {
  clock_assign(&clock->below[0], NULL);
  clock_assign(&clock->below[1], NULL);
}

void clock_assign(struct clock **holder, struct clock *clock) {
  struct clock *old = *holder;
  if (clock)
    clock->references++;
  *holder = clock;
  /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow the counts of references */
  if (old && --old->references == 0) {
    release_below(old);
    free(old);
  }
}

/* A node to be changed, which holds what is below `clock` until it is given to `finish`. */
static struct clock draft_of(const struct clock *clock) {
  struct clock draft = {.time = clock ? clock->time : 0};
  for (int side = 0; clock && side < 2; side++)
    clock_assign(&draft.below[side], clock->below[side]);
  return draft;
}

static bool is_same(const struct clock *draft, const struct clock *clock) {
  return clock && draft->time == clock->time && draft->below[0] == clock->below[0] &&
         draft->below[1] == clock->below[1];
}

/* Makes `holder` refer to a node like `draft`. It prefers `other` even to the holder's own, so that
   two clocks come to share what they agree on, and their next join passes over that. */
static bool finish(struct runtime *runtime, struct clock **holder, const struct clock *draft,
                   struct clock *other) {
  if (is_same(draft, other)) {
    clock_assign(holder, other);
  } else if (!is_same(draft, *holder)) {
    struct clock *made = runtime_calloc(runtime, 1, sizeof *made);
    if (!made)
      return false;
    *made = draft_of(draft);
    clock_assign(holder, made);
  }
  return true;
}

bool clock_join(struct runtime *runtime, struct clock **holder, struct clock *other) {
  if (!*holder)
    clock_assign(holder, other);
  if (!other || *holder == other)
    return true;
  struct clock draft = draft_of(*holder);
  if (draft.time < other->time)
    draft.time = other->time;
  bool joined = clock_join(runtime, &draft.below[0], other->below[0]) &&
                clock_join(runtime, &draft.below[1], other->below[1]) &&
                finish(runtime, holder, &draft, other);
  release_below(&draft);
  return joined;
}

bool clock_advance(struct runtime *runtime, struct clock **holder, struct tick tick) {
  struct clock draft = draft_of(*holder);
  if (tick.lane == 1)
    draft.time = tick.time;
  bool advanced = (tick.lane == 1 || clock_advance(runtime, &draft.below[tick.lane & 1],
                                                   (struct tick){tick.lane >> 1, tick.time})) &&
                  finish(runtime, holder, &draft, NULL);
  release_below(&draft);
  return advanced;
}
