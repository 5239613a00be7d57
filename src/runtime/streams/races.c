#include "runtime/streams/races.h"

#include "runtime/streams/capture.h"

#include <stdio.h>
#include <stdlib.h>

#define LEAST_READS_LOOKED_AT 16

struct races {
  size_t depth;
  struct clock *host;  /* all that is queued from now on follows this */
  struct link touches; /* those on every tracker, oldest first */
};

/* One use by one submission. A graph has copies of its own, which its replays make again. */
struct touch {
  struct link in_holder, in_races;
  struct use use;
  const struct device *device;
  uint64_t capture_id;
  struct tick tick;
  struct clock *clock; /* covers it, and all that it follows */
  char place[96];      /* "file:line" */
  long long layout[];  /* the region's extents, then its strides */
};

#define TOUCH_AT(at) CONTAINER(at, struct touch, in_holder)

/* A tracker lists the touches that write before those that read. So a search for conflicts ends at
   the first that is none, and a read never has to pass over other reads. */
static bool conflicts(const struct touch *touch, bool writes) {
  return writes || touch->use.writes;
}

static void free_touch(struct touch *touch) {
  list_remove(&touch->in_holder);
  list_remove(&touch->in_races);
  clock_assign(&touch->clock, NULL);
  free(touch);
}

void races_forget(struct link *touches) {
  LIST_EACH (at, touches)
    free_touch(TOUCH_AT(at));
}

bool races_begin(struct runtime *runtime) {
  if (!runtime->races) {
    runtime->races = runtime_calloc(runtime, 1, sizeof *runtime->races);
    if (!runtime->races)
      return false;
    list_init(&runtime->races->touches);
  }
  runtime->races->depth++;
  return true;
}

void races_end(struct runtime *runtime) {
  if (runtime->races && --runtime->races->depth == 0)
    races_free(runtime);
}

void races_free(struct runtime *runtime) {
  struct races *races = runtime->races;
  if (!races)
    return;
  LIST_EACH (at, &races->touches)
    free_touch(CONTAINER(at, struct touch, in_races));
  clock_assign(&races->host, NULL);
  free(races);
  runtime->races = NULL;
}

void lane_close(struct lane *lane) {
  clock_assign(&lane->clock, NULL);
  lane->is_open = false;
}

/* Once the host follows all of a closed lane, so does any new work, which can therefore carry that
   lane on. This keeps the clocks small in a program that goes through many streams. */
static struct lane *lane_of(struct stream *stream) {
  struct runtime *runtime = stream->device->runtime;
  uint64_t capture_id = runtime->capture ? runtime->capture_count : 0;
  struct lane *lane = capture_id ? &stream->captured_lane : &stream->lane;
  if (lane->is_open && lane->capture_id == capture_id)
    return lane;
  lane_close(lane);
  if (!lane->latest.lane || !clock_covers(runtime->races->host, lane->latest))
    lane->latest = (struct tick){++runtime->lane_count, 0};
  lane->is_open = true;
  lane->submission_count = 0;
  lane->capture_id = capture_id;
  return lane;
}

static struct touch *new_touch(const struct use *use) {
  const struct region *region = &use->region;
  size_t layout_bytes = 2 * (size_t)region->rank * sizeof(long long);
  struct touch *touch = runtime_calloc(use->resource->runtime, 1, sizeof *touch + layout_bytes);
  if (!touch)
    return NULL;
  touch->use = *use;
  touch->use.resource = use->resource->tracker;
  touch->use.region.extents = touch->layout;
  touch->use.region.strides = touch->layout + region->rank;
  for (int axis = 0; axis < region->rank; axis++) {
    touch->layout[axis] = region->extents[axis];
    touch->layout[region->rank + axis] = region->strides[axis];
  }
  list_init(&touch->in_holder);
  list_init(&touch->in_races);
  return touch;
}

static bool follow_touch(struct clock **holder, const struct touch *touch) {
  return clock_covers(*holder, touch->tick) ||
         clock_join(touch->use.resource->runtime, holder, touch->clock);
}

/* An operation waits for all conflicting work on its arrays, and all such work waits for it. */
static bool follow_operations(struct lane *lane, const struct use *use) {
  LIST_EACH (at, &use->resource->tracker->touches) {
    const struct touch *earlier = TOUCH_AT(at);
    if (!conflicts(earlier, use->writes))
      break;
    if (earlier->capture_id == lane->capture_id && (use->ordered || earlier->use.ordered) &&
        !follow_touch(&lane->clock, earlier))
      return false;
  }
  return true;
}

static bool surely_writes(const struct use *use) { return use->writes && !use->may_only_read; }

static bool check_use(const struct lane *lane, const struct use *use) {
  struct runtime *runtime = use->resource->runtime;
  LIST_EACH (at, &use->resource->tracker->touches) {
    const struct touch *earlier = TOUCH_AT(at);
    if (!conflicts(earlier, use->writes))
      break;
    if (earlier->capture_id == lane->capture_id && earlier->tick.lane != lane->latest.lane &&
        (surely_writes(use) || surely_writes(&earlier->use)) &&
        !clock_covers(lane->clock, earlier->tick) &&
        !clock_covers(runtime->races->host, earlier->tick) &&
        regions_overlap(&use->region, &earlier->use.region))
      return FAIL(runtime,
                  "a race between streams: this %s bytes that the work queued at %s %s on another "
                  "stream, and nothing orders the two: call stream:wait(other) between them",
                  surely_writes(use) ? "writes" : "reads", earlier->place,
                  surely_writes(&earlier->use) ? "writes" : "reads");
  }
  return true;
}

/* Whether `earlier` can no longer race with anything, or order it, once `latest` is noted: all new
   work follows it, or `latest` follows it and does at least as much to the same bytes. */
static bool is_outdated(const struct touch *earlier, const struct touch *latest) {
  const struct use *was = &earlier->use, *now = &latest->use;
  if (earlier->capture_id ? earlier->capture_id != latest->capture_id
                          : clock_covers(now->resource->runtime->races->host, earlier->tick))
    return true;
  return earlier->capture_id == latest->capture_id && earlier->device == latest->device &&
         now->writes >= was->writes && surely_writes(now) >= surely_writes(was) &&
         now->ordered >= was->ordered && regions_equal(&was->region, &now->region) &&
         clock_covers(latest->clock, earlier->tick);
}

/* A read looks at the latest other reads too, about as many as its lane has had submissions. That
   is enough to find those that it repeats, and few for each of many short-lived streams. */
static void forget_outdated(const struct touch *latest, const struct lane *lane) {
  struct link *touches = &latest->use.resource->touches;
  LIST_EACH (at, touches) {
    if (!conflicts(TOUCH_AT(at), latest->use.writes))
      break;
    if (is_outdated(TOUCH_AT(at), latest))
      free_touch(TOUCH_AT(at));
  }
  uint64_t left = lane->submission_count + LEAST_READS_LOOKED_AT;
  for (struct link *at = touches->previous, *previous; at != touches && left > 0; at = previous) {
    previous = at->previous;
    if (conflicts(TOUCH_AT(at), latest->use.writes))
      break;
    if (is_outdated(TOUCH_AT(at), latest))
      free_touch(TOUCH_AT(at));
    else
      left--;
  }
}

/* The graph's copy points to the tracker, so it must retain that even if the submission fails. */
static bool note_for_replays(const struct use *use) {
  struct touch *copy = capture_retain(use->resource->tracker) ? new_touch(use) : NULL;
  if (copy)
    list_move(&copy->in_holder, &use->resource->runtime->capture->graph->touches);
  return copy != NULL;
}

static bool note_use(struct stream *stream, const struct use *use) {
  struct runtime *runtime = stream->device->runtime;
  struct link *touches = &use->resource->tracker->touches;
  struct touch *touch = new_touch(use);
  if (!touch)
    return false;
  touch->device = stream->device;
  const struct lane *lane = lane_of(stream);
  touch->capture_id = lane->capture_id;
  touch->tick = lane->latest;
  clock_assign(&touch->clock, lane->clock);
  list_move(&touch->in_races, &runtime->races->touches);
  forget_outdated(touch, lane);
  list_move(&touch->in_holder, use->writes ? touches->next : touches);
  return !runtime->capture || use->region.width == 0 || note_for_replays(use);
}

static bool follow_all(struct lane *lane, const struct use *uses, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!follow_operations(lane, &uses[i]))
      return false;
  return true;
}

static bool advance(struct stream *stream) {
  struct runtime *runtime = stream->device->runtime;
  struct lane *lane = lane_of(stream);
  lane->submission_count++;
  lane->latest.time = ++runtime->race_time;
  return clock_advance(runtime, &lane->clock, lane->latest);
}

bool races_admit(struct stream *stream, const struct use *uses, size_t count) {
  struct runtime *runtime = stream->device->runtime;
  if (!runtime->races || count == 0 || (runtime->capture && !stream->capture_bit))
    return true;
  bool admitted = follow_all(lane_of(stream), uses, count);
  for (size_t i = 0; admitted && i < count; i++)
    admitted = check_use(lane_of(stream), &uses[i]);
  admitted = admitted && advance(stream);
  for (size_t i = 0; admitted && i < count; i++)
    admitted = note_use(stream, &uses[i]);
  return admitted;
}

bool races_admit_replay(struct stream *stream, const struct graph *graph) {
  if (!stream->device->runtime->races)
    return true;
  bool admitted = follow_all(lane_of(stream), graph->uses, graph->use_count);
  LIST_EACH (at, &graph->touches)
    admitted = admitted && check_use(lane_of(stream), &TOUCH_AT(at)->use);
  admitted = admitted && advance(stream);
  LIST_EACH (at, &graph->touches)
    admitted = admitted && note_use(stream, &TOUCH_AT(at)->use);
  return admitted;
}

bool races_need_place(const struct runtime *runtime) {
  const struct link *touches = &runtime->races->touches;
  return !list_empty(touches) && !*CONTAINER(touches->previous, struct touch, in_races)->place;
}

void races_give_place(struct runtime *runtime, const char *place) {
  struct link *touches = &runtime->races->touches;
  for (struct link *at = touches->previous; at != touches; at = at->previous) {
    struct touch *touch = CONTAINER(at, struct touch, in_races);
    if (*touch->place)
      break;
    snprintf(touch->place, sizeof touch->place, "%s", place);
  }
}

void races_mark_stream(struct clock **mark, struct stream *stream) {
  clock_assign(mark, stream->device->runtime->races ? lane_of(stream)->clock : NULL);
}

static bool follow_conflicts(struct clock **holder, const struct resource *tracker, bool writes) {
  LIST_EACH (at, &tracker->touches) {
    const struct touch *touch = TOUCH_AT(at);
    if (!conflicts(touch, writes))
      break;
    if (!touch->capture_id && !follow_touch(holder, touch))
      return false;
  }
  return true;
}

bool races_mark_writes(struct clock **mark, const struct resource *tracker) {
  clock_assign(mark, NULL);
  return follow_conflicts(mark, tracker, false);
}

bool races_stream_follows(struct stream *stream, struct clock *mark) {
  struct runtime *runtime = stream->device->runtime;
  return !runtime->races || clock_join(runtime, &lane_of(stream)->clock, mark);
}

bool races_host_follows(struct runtime *runtime, struct clock *mark) {
  return !runtime->races || clock_join(runtime, &runtime->races->host, mark);
}

bool races_host_follows_access(struct resource *tracker, bool writes) {
  struct races *races = tracker->runtime->races;
  if (!races)
    return true;
  if (!follow_conflicts(&races->host, tracker, writes))
    return false;
  /* Without this, a loop that reads each element would look through them all each time. */
  LIST_EACH (at, &tracker->touches) {
    if (!conflicts(TOUCH_AT(at), writes))
      break;
    if (clock_covers(races->host, TOUCH_AT(at)->tick))
      free_touch(TOUCH_AT(at));
  }
  return true;
}

/* It joins the clocks of the touches, as some of the device's streams may be gone. */
bool races_host_follows_device(const struct device *device) {
  struct races *races = device->runtime->races;
  if (!races)
    return true;
  LIST_EACH (at, &races->touches) {
    struct touch *touch = CONTAINER(at, struct touch, in_races);
    if (touch->device != device)
      continue;
    if (!touch->capture_id && !follow_touch(&races->host, touch))
      return false;
    free_touch(touch);
  }
  return true;
}
