/* Stream capture, and the graphs that it makes. A graph retains all that its work uses. */
#ifndef LUA_CUDA_GRAPH_H
#define LUA_CUDA_GRAPH_H

#include "runtime/streams/stream.h"

struct graph {
  struct resource resource;
  struct device *device;
  struct stream *origin; /* while it is being captured */
  CUgraph captured;
  CUgraphExec executable;
  struct use *uses; /* the graph itself comes first */
  size_t use_count, use_capacity;
  size_t operation_count;
  bool may_print;
};

bool capture_begin(struct stream *stream);
struct graph *capture_end(struct runtime *runtime);
void capture_abandon(struct runtime *runtime);

/* Refuses a stream outside the capture. */
bool capture_retain(struct stream *stream, const struct use *uses, size_t count);
bool capture_join(struct stream *stream, CUevent event);

/* Would host access now see, or change, something other than what the captured order implies? */
bool capture_conflicts(const struct resource *record, bool writes);

bool graph_launch(struct graph *graph, struct stream *stream);

#endif
