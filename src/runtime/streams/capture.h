/* Stream capture: while one runs, submissions go into a graph in place of being stamped.

   The body of a loop or a branch is a graph of its own, so the driver's capture ends and begins
   again at each end of one. That cuts a capture into sections. Each follows all of the one before,
   on every stream, and cannot wait for its events. */
#ifndef LUA_CUDA_CAPTURE_H
#define LUA_CUDA_CAPTURE_H

#include "runtime/streams/graph.h"

struct event;

/* With more streams than this, some share a bit, and a few needless edges are added. */
#define STREAM_BITS 64

/* The body of a loop or a branch: see conditional.h. Outside any, it is all zeros. */
struct body {
  CUcontext context; /* of all its kernels */
  size_t number;     /* that of its first section, which tells it from other bodies */
};

struct capture {
  struct graph *graph;
  struct stream *origin;
  size_t stream_count;
  struct history *histories; /* one for each of the graph's uses: see capture_uses.c */
  size_t history_room;
  struct link closed_blocks; /* of arrays that were made and closed in it, for later ones */

  struct body body;        /* the innermost that is being captured */
  size_t section;          /* the number of the present one */
  uint64_t records_before; /* the runtime's count of recorded events, when that began */
  bool is_open;            /* the driver is capturing */
  bool is_spoiled;         /* an error left a body unfinished, so it takes no more work */
};

static inline bool capture_is_in_body(const struct capture *capture) {
  return capture->body.context != NULL;
}

/* Call for work that the driver may update wrongly and in silence, so that an update of a graph
   that holds it instantiates again. The driver keeps a launch's old cluster shape, also that of a
   library's kernel. It promises nothing of a kernel that sets a new capture's conditional handle,
   of a copy in more than one dimension, nor of what NCCL captures. */
static inline void capture_make_rigid(const struct runtime *runtime) {
  if (runtime->capture)
    runtime->capture->graph->is_rigid = true;
}

bool capture_begin(struct stream *stream);

/* The graph still needs graph_instantiate. */
struct graph *capture_end(struct runtime *runtime);
void capture_abandon(struct runtime *runtime);

/* What stream_begin does during a capture. Refuses a stream that has not joined. */
bool capture_submission(struct stream *stream, const struct use *uses, size_t count);

/* Lists a resource among the graph's uses, and takes no reference to it. */
bool capture_append_use(struct capture *capture, struct resource *resource);

/* Has the graph keep a resource alive, with no effect on the order of work. */
bool capture_retain(struct resource *resource);

/* The same for new memory of the graph's own, which counts as written here on the stream. */
bool capture_keep(struct stream *stream, struct resource *resource);

bool capture_join(struct stream *stream, const struct event *event);

/* Refuses a capture that is spoiled. */
bool capture_is_sound(const struct capture *capture);

/* Gives the context of the stream's kernels: the device's, or a confined stream's green one. */
bool capture_context(struct stream *stream, CUcontext *context);

/* Gives the driver's graph that the stream's work goes into. */
bool capture_target(struct stream *stream, CUgraph *graph);

/* Adds a node as the stream's next work. */
bool capture_add_node(struct stream *stream, CUgraphNodeParams *parameters, CUgraphNode *node);

/* Orders the origin after every other stream of the capture. */
bool capture_gather(struct capture *capture);

/* After capture_gather: goes on in `graph`, behind the node `after` if that is not NULL. */
bool capture_begin_section(struct capture *capture, CUgraph graph, CUgraphNode after,
                           struct body body);

/* Was the resource last given to capture_keep in an earlier section? */
bool capture_has_passed(const struct resource *resource);

/* For the block of a closed array: has no other stream of the capture used it, nor will a later
   round of a loop? */
bool capture_used_only_on(const struct resource *resource, const struct stream *stream);

/* As the outermost body begins: lets any body reuse the blocks that are closed so far. */
void capture_offer_closed_blocks(struct capture *capture);

/* Would host access now see, or change, something other than what the captured order implies? */
bool capture_conflicts(const struct resource *tracker, bool writes);

#endif
