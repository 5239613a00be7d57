#include "runtime/streams/graph.h"

#include "runtime/profiling/recording.h"
#include "runtime/reclaim.h"
#include "runtime/streams/capture.h"
#include "runtime/streams/mismatch.h"
#include "runtime/streams/report.h"
#include "runtime/streams/submission.h"

#include <stdlib.h>
#include <string.h>

/* Measured on an H100, for the host and the device together. */
#define GRAPH_WEIGHT ((size_t)128 << 10)
#define OPERATION_WEIGHT ((size_t)11 << 10)

static bool destroy_graph(struct resource *resource) {
  struct graph *graph = (struct graph *)resource;
  if (!DESTROY(graph->device, GraphExecDestroy, &graph->executable) ||
      !GIVE_BACK(graph->device, GraphDestroy, graph->captured))
    return false;
  for (size_t i = 1; i < graph->use_count; i++)
    resource_release_held(resource, graph->uses[i].resource);
  if (graph->report)
    resource_release_held(resource, &graph->report->resource);
  resource_release_held(resource, &graph->origin->resource);
  races_forget(&graph->touches);
  free((void *)graph->inner_reports);
  free(graph->uses);
  resource_free(resource);
  return true;
}

static const struct resource_kind graph_kind = {.destroy = destroy_graph};

struct graph *graph_new(struct stream *origin) {
  struct graph *graph = resource_new(origin->device->runtime, &graph_kind, sizeof *graph);
  if (graph) {
    graph->device = origin->device;
    graph->origin = origin;
    resource_retain(&origin->resource);
    list_init(&graph->touches);
  }
  return graph;
}

static void weigh(struct graph *graph) {
  resource_set_weight(&graph->resource, GRAPH_WEIGHT + graph->operation_count * OPERATION_WEIGHT);
}

bool graph_instantiate(struct graph *graph) {
  struct runtime *runtime = graph->resource.runtime;
  weigh(graph);
  graph->profile_start = runtime->recording ? runtime->recording->start : 0;
  /* Without the flag, every launch has the priority of the stream that replays it. */
  unsigned flags = graph->has_priorities ? CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY : 0;
  if (CREATE(graph->device, GraphInstantiateWithFlags, &graph->executable, graph->captured, flags))
    return true;
  if (graph->has_conditions &&
      (runtime->result == CUDA_ERROR_INVALID_VALUE || runtime->result == CUDA_ERROR_NOT_SUPPORTED))
    runtime_append_error(runtime,
                         "; the body of a loop or a branch can hold only kernels that launch no "
                         "others, and copies and fills of device or pinned memory");
  return false;
}

/* So that the executable outlasts the replays that are in flight. */
static bool inherit_stamps(struct resource *heir, const struct resource *old) {
  for (unsigned i = 0; i < old->stamp_count; i++) {
    struct stamp *stamp = resource_stamp(heir, old->stamps[i].stream);
    if (!stamp)
      return false;
    stamp->any.used = old->stamps[i].any.used;
  }
  return true;
}

bool graph_take_over(struct graph *graph, struct graph *old) {
  struct runtime *runtime = graph->resource.runtime;
  if (graph->is_rigid || old->is_rigid)
    return graph_instantiate(graph);
  /* The driver would pass over new priorities in silence. */
  if (graph->has_priorities && !old->has_priorities)
    return FAIL(runtime, "the new capture gives a launch a priority, and the graph has none: "
                         "capture a new graph");
  CUgraphExecUpdateResultInfo mismatch = {0};
  if (!inherit_stamps(&graph->resource, &old->resource))
    return false;
  if (!CALL(graph->device, GraphExecUpdate, old->executable, graph->captured, &mismatch)) {
    if (runtime->result == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE)
      mismatch_explain(&mismatch, graph, old);
    return false;
  }
  weigh(graph);
  graph->has_priorities = old->has_priorities;
  graph->executable = old->executable;
  old->executable = NULL;
  return true;
}

static size_t count_reports(const struct graph *graph) {
  return graph->inner_report_count + (graph->report != NULL);
}

static struct report *report_at(const struct graph *graph, size_t index) {
  return index < graph->inner_report_count ? graph->inner_reports[index] : graph->report;
}

static bool begin_replay(struct graph *graph, struct stream *stream) {
  for (size_t i = 0; i < count_reports(graph); i++)
    if (!report_arm(report_at(graph, i), stream))
      return false;
  if (!stream_begin(stream, graph->uses, graph->use_count))
    return false;
  bool has_failed = false; /* perhaps on another stream, but this replay will give up too */
  for (size_t i = 0; i < count_reports(graph); i++) {
    if (!report_watch(report_at(graph, i), stream))
      return false;
    has_failed |= report_at(graph, i)->is_noticed;
  }
  if (has_failed)
    poison_spread(stream, graph->uses, graph->use_count);
  return true;
}

static bool add_inner_report(struct graph *outer, struct report *report) {
  size_t count = outer->inner_report_count;
  for (size_t i = 0; i < count; i++)
    if (outer->inner_reports[i] == report)
      return true;
  void *grown = runtime_grow(outer->resource.runtime, (void *)outer->inner_reports,
                             &outer->inner_report_room, count + 1, sizeof(struct report *));
  if (!grown)
    return false;
  outer->inner_reports = (struct report **)grown;
  outer->inner_reports[outer->inner_report_count++] = report;
  return true;
}

/* The driver never overlaps the replays of one graph, but copies of it are free to, and they share
   its temporary arrays. So each copy counts as an operation that writes the graph itself. */
static bool begin_copy(struct graph *graph, struct stream *stream) {
  const struct use own = graph->uses[0];
  graph->uses[0].writes = graph->uses[0].ordered = true;
  bool begun =
      races_admit_replay(stream, graph) && stream_begin(stream, graph->uses, graph->use_count);
  graph->uses[0] = own;
  return begun;
}

static bool embed(struct graph *graph, struct stream *stream, struct graph *outer) {
  if (graph->has_conditions)
    return FAIL(graph->resource.runtime,
                "the driver cannot put a graph with a loop or a branch inside another: "
                "call the function that made it in this graph capture");
  if (!capture_submission(stream, NULL, 0) || !begin_copy(graph, stream))
    return false;
  outer->operation_count--; /* the launch is not one itself */
  for (size_t i = 0; i < count_reports(graph); i++)
    if (!add_inner_report(outer, report_at(graph, i)))
      return false;
  CUgraphNodeParams parameters;
  memset(&parameters, 0, sizeof parameters);
  parameters.type = CU_GRAPH_NODE_TYPE_GRAPH;
  parameters.graph.graph = graph->captured;
  if (!capture_add_node(stream, &parameters, &(CUgraphNode){NULL}))
    return false;
  outer->operation_count += graph->operation_count;
  outer->may_print |= graph->may_print;
  outer->has_priorities |= graph->has_priorities;
  outer->is_rigid |= graph->is_rigid;
  return true;
}

static bool end_replay(const struct graph *graph, struct stream *stream) {
  bool ended = true;
  for (size_t i = 1; i < graph->use_count; i++) {
    struct resource *resource = graph->uses[i].resource;
    ended &= !resource->kind->replayed || resource->kind->replayed(resource, stream);
  }
  return ended;
}

bool graph_launch(struct graph *graph, struct stream *stream) {
  struct runtime *runtime = graph->resource.runtime;
  if (stream->device != graph->device)
    return FAIL(runtime, "the graph was captured on device %d, and the stream is on device %d",
                graph->device->ordinal, stream->device->ordinal);
  if (runtime->capture)
    return embed(graph, stream, runtime->capture->graph);
  reclaim_sometimes(runtime);
  stream->may_print |= graph->may_print;
  if (graph->has_loops && runtime->recording && graph->profile_start != runtime->recording->start)
    runtime->recording->misses_rounds = true;
  return races_admit_replay(stream, graph) && begin_replay(graph, stream) &&
         stream_end(stream, CALL(graph->device, GraphLaunch, graph->executable, stream->handle) &&
                                end_replay(graph, stream));
}

bool graph_write_dot(const struct graph *graph, const char *path, unsigned flags) {
  return CALL(graph->device, GraphDebugDotPrint, graph->captured, path, flags);
}
