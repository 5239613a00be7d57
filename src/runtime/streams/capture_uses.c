/* What the work in a capture uses, and the order among its streams that follows from that. */
#include "runtime/memory/block.h"
#include "runtime/streams/capture.h"
#include "runtime/streams/event.h"

#define ANY_BODY SIZE_MAX

/* What a capture has done to a resource, in place of stamps. Each `used` and `written` here is not
   a submission's number, but a set of streams' capture bits. */
struct history {
  struct access any, ordered;
  size_t section; /* in which it was last given to capture_keep */
  size_t body;    /* the number of the body around that section, or ANY_BODY */
};

/* For a resource that the running capture has retained. */
static struct history *history_of(const struct resource *resource) {
  return &resource->runtime->capture->histories[resource->capture_slot];
}

bool capture_append_use(struct capture *capture, struct resource *resource) {
  struct graph *graph = capture->graph;
  size_t count = graph->use_count + 1;
  struct use *uses =
      runtime_grow(resource->runtime, graph->uses, &graph->use_room, count, sizeof *uses);
  if (!uses)
    return false;
  graph->uses = uses;
  struct history *histories = runtime_grow(resource->runtime, capture->histories,
                                           &capture->history_room, count, sizeof *histories);
  if (!histories)
    return false;
  capture->histories = histories;
  capture->histories[graph->use_count] = (struct history){0};
  graph->uses[graph->use_count++] = (struct use){.resource = resource};
  return true;
}

bool capture_retain(struct resource *resource) {
  struct runtime *runtime = resource->runtime;
  if (resource->capture_id == runtime->capture_count)
    return true;
  if (!capture_append_use(runtime->capture, resource))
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

static void add_stream(struct access *access, const struct stream *stream, bool writes) {
  access->used |= stream->capture_bit;
  if (writes)
    access->written |= stream->capture_bit;
}

static bool add_use(struct stream *stream, const struct use *use) {
  struct capture *capture = stream->device->runtime->capture;
  struct resource *tracker = use->resource->tracker;
  if (!capture_retain(use->resource) || !capture_retain(tracker))
    return false;
  struct history *history = history_of(tracker);
  uint64_t conflicting = last_conflict(use->ordered ? history->any : history->ordered, use->writes);
  if (capture->stream_count > 1 && !follow_streams(stream, conflicting))
    return false;
  add_stream(&history->any, stream, use->writes);
  if (use->ordered)
    add_stream(&history->ordered, stream, use->writes);
  struct use *on_replay = &capture->graph->uses[tracker->capture_slot];
  on_replay->writes |= use->writes;
  on_replay->ordered |= use->ordered;
  return true;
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
  /* Without uses it records an event, which even a spoiled capture needs to gather its streams. */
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
  history_of(resource)->section = capture->section;
  history_of(resource)->body = capture->body.number;
  return true;
}

bool capture_has_passed(const struct resource *resource) {
  return history_of(resource)->section < resource->runtime->capture->section;
}

/* A body takes only its own closed blocks, and those that were closed before the outermost body
   began. Any other may be needed in a later round: by an array from before the loop, or by one that
   a branch has kept, in a round that skips the branch. */
static bool is_free_in_every_round(const struct capture *capture, const struct resource *resource) {
  size_t body = history_of(resource)->body;
  return !capture_is_in_body(capture) || body == capture->body.number || body == ANY_BODY;
}

bool capture_used_only_on(const struct resource *resource, const struct stream *stream) {
  const struct capture *capture = resource->runtime->capture;
  return capture->stream_count <= STREAM_BITS && is_free_in_every_round(capture, resource) &&
         history_of(resource)->any.used == stream->capture_bit;
}

bool capture_conflicts(const struct resource *tracker, bool writes) {
  const struct runtime *runtime = tracker->runtime;
  return runtime->capture && tracker->capture_id == runtime->capture_count &&
         last_conflict(history_of(tracker)->any, writes);
}

/* The driver demands that every joined stream leads back to the origin. */
bool capture_gather(struct capture *capture) { return follow_streams(capture->origin, UINT64_MAX); }

void capture_offer_closed_blocks(struct capture *capture) {
  LIST_EACH (at, &capture->closed_blocks) {
    const struct resource *block = &CONTAINER(at, struct block, in_class)->resource;
    history_of(block)->body = ANY_BODY;
  }
}
