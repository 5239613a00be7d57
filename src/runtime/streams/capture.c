#include "runtime/streams/capture.h"

#include "runtime/memory/block.h"
#include "runtime/reclaim.h"
#include "runtime/streams/event.h"

#include <stdlib.h>

/* With more streams than this, some share a bit, and a few needless edges are added. */
#define STREAM_BITS 64

#define ANY_BODY SIZE_MAX

/* Stands in for a resource's stamps: each number is the set of streams that did that to it. */
struct touches {
  struct access any, ordered;
  size_t section; /* in which it was last given to capture_keep */
  size_t body;    /* the number of that section's, or ANY_BODY: see is_free_in_every_round */
};

static bool append_use(struct capture *capture, struct resource *resource) {
  struct graph *graph = capture->graph;
  size_t count = graph->use_count + 1;
  struct use *uses =
      runtime_grow(resource->runtime, graph->uses, &graph->use_room, count, sizeof *uses);
  if (!uses)
    return false;
  graph->uses = uses;
  struct touches *touches = runtime_grow(resource->runtime, capture->touches,
                                         &capture->history_room, count, sizeof *touches);
  if (!touches)
    return false;
  capture->touches = touches;
  capture->touches[graph->use_count] = (struct touches){0};
  graph->uses[graph->use_count++] = (struct use){.resource = resource};
  return true;
}

bool capture_retain(struct resource *resource) {
  struct runtime *runtime = resource->runtime;
  if (resource->capture_id == runtime->capture_count)
    return true;
  if (!append_use(runtime->capture, resource))
    return false;
  resource_retain(resource);
  resource->capture_id = runtime->capture_count;
  resource->capture_slot = runtime->capture->graph->use_count - 1;
  return true;
}

/* Orders `stream` after those of the capture's other streams that are in the set. */
static bool follow_streams(struct stream *stream, uint64_t set) {
  if (!set)
    return true;
  LIST_EACH (at, &stream->device->runtime->streams) {
    struct stream *other = CONTAINER(at, struct stream, in_runtime);
    if (other != stream && other->capture_bit & set && !stream_follow(stream, other))
      return false;
  }
  return true;
}

static void add_touch(struct access *access, const struct stream *stream, bool writes) {
  access->used |= stream->capture_bit;
  if (writes)
    access->written |= stream->capture_bit;
}

static bool add_use(struct stream *stream, const struct use *use) {
  struct capture *capture = stream->device->runtime->capture;
  struct resource *tracker = use->resource->tracker;
  if (!capture_retain(use->resource) || !capture_retain(tracker))
    return false;
  struct touches *touches = &capture->touches[tracker->capture_slot];
  uint64_t conflicting = last_conflict(use->ordered ? touches->any : touches->ordered, use->writes);
  if (capture->stream_count > 1 && !follow_streams(stream, conflicting))
    return false;
  add_touch(&touches->any, stream, use->writes);
  if (use->ordered)
    add_touch(&touches->ordered, stream, use->writes);
  struct use *on_replay = &capture->graph->uses[tracker->capture_slot];
  on_replay->writes |= use->writes;
  on_replay->ordered |= use->ordered;
  return true;
}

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

/* The driver would find this out only when it instantiates the graph, and would not say why. */
static bool suits_body(struct stream *stream, const struct body *body) {
  CUcontext context = NULL;
  return capture_context(stream, &context) &&
         (context == body->context ||
          FAIL(stream->device->runtime, "the body of a loop or a branch cannot use a stream that "
                                        "has other multiprocessors than the one it began on"));
}

static bool takes_work(const struct capture *capture, struct stream *stream) {
  return capture_is_sound(capture) &&
         (!capture_is_in_body(capture) || suits_body(stream, &capture->body));
}

bool capture_submission(struct stream *stream, const struct use *uses, size_t count) {
  struct runtime *runtime = stream->device->runtime;
  if (!stream->capture_bit)
    return FAIL(runtime, "cannot use another stream during a graph capture: "
                         "join it first, with other:wait(capturing_stream)");
  /* Without uses it is an event, which even a spoiled capture needs to end. */
  if ((count > 0 || !runtime->capture->is_open) && !takes_work(runtime->capture, stream))
    return false;
  for (size_t i = 0; i < count; i++) {
    struct resource *resource = uses[i].resource;
    if ((!resource->is_ready && !resource->kind->prepare(resource, stream)) ||
        !add_use(stream, &uses[i]))
      return false;
  }
  runtime->capture->graph->operation_count += count > 0;
  return true;
}

bool capture_keep(struct stream *stream, struct resource *resource) {
  struct capture *capture = resource->runtime->capture;
  if (!takes_work(capture, stream) || !add_use(stream, &(struct use){resource, .writes = true}))
    return false;
  capture->touches[resource->capture_slot].section = capture->section;
  capture->touches[resource->capture_slot].body = capture->body.number;
  return true;
}

bool capture_has_passed(const struct resource *resource) {
  const struct capture *capture = resource->runtime->capture;
  return capture->touches[resource->capture_slot].section < capture->section;
}

/* A body takes only its own closed blocks, and those that were closed before the outermost body
   began. Any other may be needed in a later round: by an array from before the loop, or by one that
   a branch has kept, in a round that skips the branch. */
static bool is_free_in_every_round(const struct capture *capture, const struct resource *resource) {
  size_t body = capture->touches[resource->capture_slot].body;
  return !capture_is_in_body(capture) || body == capture->body.number || body == ANY_BODY;
}

bool capture_used_only_on(const struct resource *resource, const struct stream *stream) {
  const struct capture *capture = resource->runtime->capture;
  return capture->stream_count <= STREAM_BITS && is_free_in_every_round(capture, resource) &&
         capture->touches[resource->capture_slot].any.used == stream->capture_bit;
}

bool capture_conflicts(const struct resource *tracker, bool writes) {
  const struct runtime *runtime = tracker->runtime;
  return runtime->capture && tracker->capture_id == runtime->capture_count &&
         last_conflict(runtime->capture->touches[tracker->capture_slot].any, writes);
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
  free(capture->touches);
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
  if (!capture->graph || !append_use(capture, &capture->graph->resource) ||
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

/* The driver demands that every joined stream leads back to the origin. */
bool capture_gather(struct capture *capture) { return follow_streams(capture->origin, UINT64_MAX); }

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

static void offer_closed_blocks(struct capture *capture) {
  LIST_EACH (at, &capture->closed_blocks) {
    const struct resource *block = &CONTAINER(at, struct block, in_class)->resource;
    capture->touches[block->capture_slot].body = ANY_BODY;
  }
}

bool capture_begin_section(struct capture *capture, CUgraph graph, CUgraphNode after,
                           struct body body) {
  struct device *device = capture->graph->device;
  capture->section++;
  capture->records_before = device->runtime->record_count;
  if (!end_section(capture))
    return false;
  if (!capture_is_in_body(capture))
    offer_closed_blocks(capture);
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
