/* What a profile has seen: the GPU's work, and the calls that queued it. CUPTI gives both the same
   id. Nothing here locks: see profiler.c. */
#ifndef LUA_CUDA_RECORDING_H
#define LUA_CUDA_RECORDING_H

#include "runtime/profiling/activity.h"

#include <stddef.h>

/* Where in the program a call comes from. Each part may be missing, as NULL or 0. */
struct origin {
  const char *file;
  int line;
  int64_t range;         /* the innermost of cuda.annotate */
  const char *operation; /* that a library is doing */
};

struct queuing_call {
  uint32_t id;
  bool replays_graph;
  struct origin origin;
};

struct recording {
  size_t limit; /* on `work` */
  struct activity *work;
  size_t work_count, work_room;
  struct queuing_call *calls; /* by rising id */
  size_t call_count, call_room;
  void *texts;    /* a search tree, which owns every string of the above */
  size_t dropped; /* work that ran, and is not here */
  /* CUPTI records only one round of a loop whose graph was instantiated before it began. */
  bool misses_rounds;
  uint64_t start, end;
};

/* Work's name is copied. Work that does not fit counts as dropped; a call that does not fit leaves
   its work with no origin. */
void recording_add_work(struct recording *recording, struct activity work);
void recording_add_call(struct recording *recording, struct queuing_call call);

/* The recording's own copy of `text`. NULL for NULL, and if memory has run out. */
const char *recording_keep_text(struct recording *recording, const char *text);

/* NULL if the call came from outside the module. */
const struct queuing_call *recording_find_call(const struct recording *recording, uint32_t id);

/* Sorts the work by its start, and gives that of a graph's bodies the call that replayed it. */
void recording_complete(struct recording *recording);

void recording_free(struct recording *recording);

#endif
