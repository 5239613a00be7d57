#include "runtime/streams/graph.h"

#include "runtime/reclaim.h"

#include <stdlib.h>

static bool destroy_graph(struct resource *resource) {
  struct graph *graph = (struct graph *)resource;
  if (!GIVE_BACK(graph->device, GraphExecDestroy, graph->executable))
    return false;
  graph->executable = NULL;
  if (!GIVE_BACK(graph->device, GraphDestroy, graph->captured))
    return false;
  for (size_t i = 1; i < graph->use_count; i++)
    resource_release_held(resource, graph->uses[i].resource);
  free(graph->uses);
  resource_free(resource);
  return true;
}

static const struct resource_kind graph_kind = {.destroy = destroy_graph};

static bool append_use(struct graph *graph, struct resource *resource) {
  if (graph->use_count == graph->use_capacity) {
    size_t capacity = 2 * graph->use_capacity + 8;
    struct use *uses = realloc(graph->uses, capacity * sizeof *uses);
    if (!uses)
      return FAIL_AS(resource->runtime, ERROR_OUT_OF_MEMORY, "not enough host memory");
    graph->uses = uses;
    graph->use_capacity = capacity;
  }
  graph->uses[graph->use_count++] = (struct use){.resource = resource};
  return true;
}

static bool retain_use(struct graph *graph, struct resource *resource, bool writes) {
  uint64_t capture_id = resource->runtime->capture_count;
  if (resource->capture_id != capture_id) {
    if (!append_use(graph, resource))
      return false;
    resource_retain(resource);
    resource->capture_id = capture_id;
    resource->capture_slot = graph->use_count - 1;
  }
  graph->uses[resource->capture_slot].writes |= writes;
  return true;
}

static void enlist(struct stream *stream) {
  stream->capturing = true;
  resource_retain(&stream->resource);
}

static bool refuse_borrowed(struct stream *stream) {
  return !stream->borrowed ||
         FAIL(stream->device->runtime, "cannot capture a borrowed stream: capture a cuda.Stream(), "
                                       "then launch the graph on the borrowed one");
}

bool capture_begin(struct stream *stream) {
  struct runtime *runtime = stream->device->runtime;
  if (!runtime_outside_capture(runtime, "start another capture") || !refuse_borrowed(stream))
    return false;
  reclaim(runtime);
  struct graph *graph = resource_new(runtime, &graph_kind, sizeof *graph);
  if (!graph)
    return false;
  graph->device = stream->device;
  /* Relaxed, because we police our own calls and must not forbid those of the host's threads. */
  if (!append_use(graph, &graph->resource) ||
      !CALL(stream->device, StreamBeginCapture, stream->handle, CU_STREAM_CAPTURE_MODE_RELAXED)) {
    resource_release(&graph->resource);
    return false;
  }
  graph->origin = stream;
  runtime->capture = graph;
  runtime->capture_count++;
  enlist(stream);
  return true;
}

bool capture_retain(struct stream *stream, const struct use *uses, size_t count) {
  struct runtime *runtime = stream->device->runtime;
  if (!stream->capturing)
    return FAIL(runtime, "cannot use another stream during a graph capture: "
                         "join it first, with other:wait(capturing_stream)");
  for (size_t i = 0; i < count; i++) {
    struct resource *resource = uses[i].resource;
    if ((resource->kind->prepare && !resource->kind->prepare(resource, stream)) ||
        !retain_use(runtime->capture, resource, uses[i].writes) ||
        !retain_use(runtime->capture, resource->record, uses[i].writes))
      return false;
  }
  runtime->capture->operation_count += count > 0;
  return true;
}

bool capture_join(struct stream *stream, CUevent event) {
  struct runtime *runtime = stream->device->runtime;
  if (stream->device != runtime->capture->device)
    return FAIL(runtime, "a stream of device %d cannot join a graph capture on device %d",
                stream->device->ordinal, runtime->capture->device->ordinal);
  if (!refuse_borrowed(stream) || !CALL(stream->device, StreamWaitEvent, stream->handle, event, 0))
    return false;
  if (!stream->capturing)
    enlist(stream);
  return true;
}

bool capture_conflicts(const struct resource *record, bool writes) {
  const struct runtime *runtime = record->runtime;
  return runtime->capture && record->capture_id == runtime->capture_count &&
         (writes || runtime->capture->uses[record->capture_slot].writes);
}

/* The driver demands that every joined stream leads back to the origin. */
static bool rejoin_streams(struct graph *graph) {
  LIST_EACH (at, &graph->resource.runtime->streams) {
    struct stream *stream = CONTAINER(at, struct stream, in_runtime);
    if (stream->capturing && stream != graph->origin && !stream_follow(graph->origin, stream))
      return false;
  }
  return true;
}

static bool stop_capturing(struct graph *graph) {
  struct runtime *runtime = graph->resource.runtime;
  CUgraph captured = NULL;
  bool ended = CALL(graph->device, StreamEndCapture, graph->origin->handle, &captured);
  if (ended)
    graph->captured = captured;
  LIST_EACH (at, &runtime->streams) {
    struct stream *stream = CONTAINER(at, struct stream, in_runtime);
    if (stream->capturing) {
      stream->capturing = false;
      resource_release(&stream->resource);
    }
  }
  runtime->capture = NULL;
  graph->origin = NULL;
  return ended;
}

struct graph *capture_end(struct runtime *runtime) {
  struct graph *graph = runtime->capture;
  if (!device_enter(graph->device) || !rejoin_streams(graph)) {
    capture_abandon(runtime);
    return NULL;
  }
  CUgraphExec executable = NULL;
  if (stop_capturing(graph) &&
      CALL(graph->device, GraphInstantiateWithFlags, &executable, graph->captured, 0)) {
    graph->executable = executable;
    return graph;
  }
  resource_release(&graph->resource);
  return NULL;
}

void capture_abandon(struct runtime *runtime) {
  struct graph *graph = runtime->capture;
  rejoin_streams(graph);
  stop_capturing(graph);
  resource_release(&graph->resource);
}

bool graph_launch(struct graph *graph, struct stream *stream) {
  struct runtime *runtime = graph->resource.runtime;
  if (!runtime_outside_capture(runtime, "launch a graph"))
    return false;
  if (stream->device != graph->device)
    return FAIL(runtime, "the graph was captured on device %d, and the stream is on device %d",
                graph->device->ordinal, stream->device->ordinal);
  reclaim_sometimes(runtime);
  stream->may_print |= graph->may_print;
  return stream_begin(stream, graph->uses, graph->use_count) &&
         stream_end(stream, CALL(graph->device, GraphLaunch, graph->executable, stream->handle));
}
