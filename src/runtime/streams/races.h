/* The mode that refuses work which touches the same bytes as earlier work on another stream, with
   nothing to order the two.

   It counts only the order that the program asked for, or that operations promise. What the runtime
   happens to know is finished does not count, so the verdict never depends on timing. Outside the
   mode, `runtime->races` is NULL and these functions do nothing. */
#ifndef LUA_CUDA_RACES_H
#define LUA_CUDA_RACES_H

#include "runtime/resource.h"
#include "runtime/streams/clock.h"

struct device;
struct graph;

/* A stream's work as the mode sees it. What it captures is another lane, for each capture. */
struct lane {
  bool is_open;
  struct tick latest;
  uint64_t capture_id, submission_count;
  struct clock *clock;
};

/* For a stream that is destroyed. The next one in its struct may carry the lane on. */
void lane_close(struct lane *lane);

/* The mode lasts until each begin has had its end. */
bool races_begin(struct runtime *runtime);
void races_end(struct runtime *runtime);
void races_free(struct runtime *runtime);

/* Before work is queued or captured: refuses it if it races, or else notes what it touches. */
bool races_admit(struct stream *stream, const struct use *uses, size_t count);
bool races_admit_replay(struct stream *stream, const struct graph *graph);

/* The runtime knows no Lua lines. After each call, the binding asks whether work was admitted, and
   if so gives its "file:line". */
bool races_need_place(const struct runtime *runtime);
void races_give_place(struct runtime *runtime, const char *place);

/* Sets an event's clock: to all that is on the stream, or to all that writes the tracker. */
void races_mark_stream(struct clock **mark, struct stream *stream);
bool races_mark_writes(struct clock **mark, const struct resource *tracker);

bool races_stream_follows(struct stream *stream, struct clock *mark);

/* For the waits that a program can count on. */
bool races_host_follows(struct runtime *runtime, struct clock *mark);
bool races_host_follows_access(struct resource *tracker, bool writes);
bool races_host_follows_device(const struct device *device);

/* Empties the list of a tracker or a graph, when that ends or its memory serves a new array. */
void races_forget(struct link *touches);

#endif
