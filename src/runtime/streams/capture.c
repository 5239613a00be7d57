#include "runtime/streams/capture.h"

#include "runtime/reclaim.h"
#include "runtime/streams/event.h"

#include <stdlib.h>

bool capture_is_sound(const struct capture *capture) {
  return !capture->is_spoiled ||
         FAIL(capture->graph->resource.runtime,
              "an earlier error left a loop or a branch of this graph capture unfinished");
}

bool capture_context(struct stream *stream, CUcontext *context) {
  struct runtime *runtime = stream->device->runtime;
  if (CALL(stream->device, StreamGetCtx, stream->handle, context))
    return true;
  if (runtime->result == CUDA_ERROR_NOT_SUPPORTED)
    runtime_append_error(runtime, "; on a stream with only some of the multiprocessors, a loop or "
                                  "a branch needs a driver for CUDA 13.0 or later");
  return false;
}

/* A capturing stream cannot be asked about its earlier work, but a marker from before can. */
static bool prepare_to_join(struct stream *stream) {
  if (stream->borrowed)
    return FAIL(stream->device->runtime,
                "cannot capture a borrowed stream: capture a "
                "cuda.Stream(), then launch the graph on the borrowed one");
  return stream->submitted <= stream->completed || stream_mark(stream);
}

static void enlist(struct capture *capture, struct stream *stream) {
  stream->capture_bit = (uint64_t)1 << capture->stream_count++ % STREAM_BITS;
  resource_retain(&stream->resource);
}

static void dismiss(struct stream *stream) {
  stream->capture_bit = 0;
  resource_release(&stream->resource);
}

static void free_capture(struct capture *capture) {
  while (!list_empty(&capture->closed_blocks))
    list_remove(capture->closed_blocks.next);
  free(capture->histories);
  free(capture);
}

bool capture_begin(struct stream *stream) {
  struct runtime *runtime = stream->device->runtime;
  if (!runtime_outside_capture(runtime, "start another capture"))
    return false;
  reclaim(runtime);
  struct capture *capture =
      prepare_to_join(stream) ? runtime_calloc(runtime, 1, sizeof *capture) : NULL;
  if (!capture)
    return false;
  list_init(&capture->closed_blocks);
  capture->origin = stream;
  capture->graph = graph_new(stream);
  /* Relaxed, because we police our own calls and must not forbid those of the host's threads. */
  if (!capture->graph || !capture_append_use(capture, &capture->graph->resource) ||
      !CALL(stream->device, StreamBeginCapture, stream->handle, CU_STREAM_CAPTURE_MODE_RELAXED)) {
    if (capture->graph)
      resource_release(&capture->graph->resource);
    free_capture(capture);
    return false;
  }
  capture->is_open = true;
  runtime->capture = capture;
  runtime->capture_count++;
  enlist(capture, stream);
  return true;
}

bool capture_join(struct stream *stream, const struct event *event) {
  struct runtime *runtime = stream->device->runtime;
  const struct device *device = runtime->capture->graph->device;
  if (stream->device != device)
    return FAIL(runtime, "a stream of device %d cannot join a graph capture on device %d",
                stream->device->ordinal, device->ordinal);
  if (event->serial <= runtime->capture->records_before)
    return stream->capture_bit || stream_follow(stream, runtime->capture->origin);
  if ((!stream->capture_bit && !prepare_to_join(stream)) ||
      !CALL(stream->device, StreamWaitEvent, stream->handle, event->handle, 0))
    return false;
  if (!stream->capture_bit)
    enlist(runtime->capture, stream);
  return true;
}

/* Where a stream's next work goes: into `graph`, behind the leaves. */
struct frontier {
  CUgraph graph;
  const CUgraphNode *leaves;
  const CUgraphEdgeData *edges;
  size_t count;
};

static bool find_frontier(struct stream *stream, struct frontier *frontier) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  *frontier = (struct frontier){0};
  return CALL(stream->device, StreamGetCaptureInfo, stream->handle, &status, NULL, &frontier->graph,
              &frontier->leaves, &frontier->edges, &frontier->count) &&
         (status == CU_STREAM_CAPTURE_STATUS_ACTIVE ||
          FAIL_AS(stream->device->runtime, ERROR_OTHER,
                  "the driver has given up the graph capture, after a call that it forbids there"));
}

bool capture_target(struct stream *stream, CUgraph *graph) {
  struct frontier frontier;
  bool found = find_frontier(stream, &frontier);
  *graph = frontier.graph;
  return found;
}

bool capture_add_node(struct stream *stream, CUgraphNodeParams *parameters, CUgraphNode *node) {
  struct device *device = stream->device;
  struct frontier at;
  if (!find_frontier(stream, &at) ||
      !CREATE(device, GraphAddNode, node, at.graph, at.leaves, at.edges, at.count, parameters))
    return false;
  if (CALL(device, StreamUpdateCaptureDependencies, stream->handle, node, NULL, 1,
           CU_STREAM_SET_CAPTURE_DEPENDENCIES))
    return true;
  device->runtime->capture->is_spoiled = true; /* nothing would follow the node */
  runtime_forbid_retry(device->runtime);
  return false;
}

/* When a capture fails, the driver frees its graph. It frees a body too, but leaves it in the graph
   around it, whose destruction would then crash. So in both cases we forget that graph. */
static bool end_section(struct capture *capture) {
  struct graph *graph = capture->graph;
  CUgraph ended = NULL;
  capture->is_open = false;
  if (!CALL(graph->device, StreamEndCapture, capture->origin->handle, &ended)) {
    graph->captured = NULL;
    return false;
  }
  if (!capture_is_in_body(capture))
    graph->captured = ended;
  return true;
}

/* Brings the other streams back into the driver's capture, and dismisses any that it cannot. */
static bool scatter(struct capture *capture) {
  bool joined = true;
  LIST_EACH (at, &capture->graph->resource.runtime->streams) {
    struct stream *stream = CONTAINER(at, struct stream, in_runtime);
    if (!stream->capture_bit || stream == capture->origin)
      continue;
    joined = joined && stream_follow(stream, capture->origin);
    if (!joined)
      dismiss(stream);
  }
  return joined;
}

bool capture_begin_section(struct capture *capture, CUgraph graph, CUgraphNode after,
                           struct body body) {
  struct device *device = capture->graph->device;
  capture->section++;
  capture->records_before = device->runtime->record_count;
  if (!end_section(capture))
    return false;
  if (!capture_is_in_body(capture))
    capture_offer_closed_blocks(capture);
  capture->body = body;
  capture->is_open =
      CALL(device, StreamBeginCaptureToGraph, capture->origin->handle, graph, after ? &after : NULL,
           NULL, after != NULL, CU_STREAM_CAPTURE_MODE_RELAXED);
  return capture->is_open && scatter(capture);
}

static bool stop_capturing(struct runtime *runtime) {
  struct capture *capture = runtime->capture;
  bool ended = capture->is_open && end_section(capture);
  LIST_EACH (at, &runtime->streams) {
    struct stream *stream = CONTAINER(at, struct stream, in_runtime);
    if (stream->capture_bit)
      dismiss(stream);
  }
  runtime->capture = NULL;
  free_capture(capture);
  return ended;
}

struct graph *capture_end(struct runtime *runtime) {
  struct graph *graph = runtime->capture->graph;
  if (!device_enter(graph->device) || !capture_is_sound(runtime->capture) ||
      !capture_gather(runtime->capture)) {
    capture_abandon(runtime);
    return NULL;
  }
  if (stop_capturing(runtime))
    return graph;
  resource_release(&graph->resource);
  return NULL;
}

void capture_abandon(struct runtime *runtime) {
  struct graph *graph = runtime->capture->graph;
  capture_gather(runtime->capture);
  stop_capturing(runtime);
  resource_release(&graph->resource);
}
