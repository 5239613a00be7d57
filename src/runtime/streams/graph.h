/* Graphs, which a capture makes. A graph retains all that its work uses. */
#ifndef LUA_CUDA_GRAPH_H
#define LUA_CUDA_GRAPH_H

#include "runtime/streams/stream.h"

struct graph {
  struct resource resource;
  struct device *device;
  struct stream *origin; /* that captured it, and captures its updates */
  CUgraph captured;
  CUgraphExec executable;
  struct use *uses; /* the graph itself comes first */
  size_t use_count, use_room;
  struct link touches; /* if it was captured under the check for races */
  size_t operation_count;
  bool may_print;
  bool has_priorities; /* some launch has its own */
  bool has_conditions; /* a loop or a branch */
  bool has_loops;
  bool is_rigid;                 /* see capture_make_rigid */
  struct report *report;         /* if a launch in it can fail */
  struct report **inner_reports; /* those of the graphs inside it, at any depth, which keep them */
  size_t inner_report_count, inner_report_room;
  uint64_t profile_start; /* of the profile in which it was instantiated, or 0 */
};

struct graph *graph_new(struct stream *origin);

/* Makes what was captured ready to launch. */
bool graph_instantiate(struct graph *graph);

/* In place of graph_instantiate: hands the executable of `old` on to `graph`, if the two have one
   shape. Otherwise neither changes. If either is rigid, `graph` gets an executable of its own. */
bool graph_take_over(struct graph *graph, struct graph *old);

/* During a capture, this makes the graph a part of the captured one. */
bool graph_launch(struct graph *graph, struct stream *stream);

/* The flags are the driver's. */
bool graph_write_dot(const struct graph *graph, const char *path, unsigned flags);

#endif
