#include "runtime/resource.h"

#include "runtime/streams/failure.h"

#include <stdlib.h>
#include <string.h>

void resource_init(struct resource *resource, struct runtime *runtime,
                   const struct resource_kind *kind) {
  *resource = (struct resource){.kind = kind,
                                .runtime = runtime,
                                .references = 1,
                                .is_ready = !kind->prepare,
                                .tracker = resource,
                                .stamps = resource->inline_stamps,
                                .stamp_capacity = INLINE_STAMPS};
  list_init(&resource->touches);
  list_init(&resource->link);
  list_move(&resource->link, &runtime->live);
}

void *resource_new(struct runtime *runtime, const struct resource_kind *kind, size_t size) {
  struct resource *resource = runtime_calloc(runtime, 1, size);
  if (resource)
    resource_init(resource, runtime, kind);
  return resource;
}

static void free_stamps(struct resource *resource) {
  if (resource->stamps != resource->inline_stamps)
    free(resource->stamps);
}

void resource_finish(struct resource *resource) {
  list_remove(&resource->link);
  failure_assign(&resource->poison, NULL);
  races_forget(&resource->touches);
  free_stamps(resource);
}

void resource_free(struct resource *resource) {
  resource_finish(resource);
  free(resource);
}

void resource_destroy_at_once(struct resource *resource) { resource->kind->destroy(resource); }

void resource_set_weight(struct resource *resource, size_t weight) {
  resource->runtime->live_weight[resource->weight_sort] += weight - resource->weight;
  resource->weight = weight;
}

void resource_revive(struct resource *resource) {
  resource->references = 1;
  resource->runtime->live_weight[resource->weight_sort] += resource->weight;
  list_move(&resource->link, &resource->runtime->live);
}

void resource_release(struct resource *resource) {
  if (--resource->references > 0)
    return;
  failure_assign(&resource->poison, NULL);
  resource->runtime->live_weight[resource->weight_sort] -= resource->weight;
  list_move(&resource->link, &resource->runtime->dropped);
  if (resource->kind->dropped)
    resource->kind->dropped(resource);
}

static bool grow_stamps(struct resource *resource) {
  unsigned capacity = 2 * resource->stamp_capacity;
  struct stamp *stamps = runtime_calloc(resource->runtime, capacity, sizeof *stamps);
  if (!stamps)
    return false;
  memcpy(stamps, resource->stamps, resource->stamp_count * sizeof *stamps);
  free_stamps(resource);
  resource->stamps = stamps;
  resource->stamp_capacity = capacity;
  return true;
}

bool resource_is_free_for(const struct resource *resource, const struct stream *stream) {
  for (unsigned i = 0; i < resource->stamp_count; i++) {
    const struct stamp *stamp = &resource->stamps[i];
    if (!stream_follows(stream, stamp->stream, stamp->any.used))
      return false;
  }
  return true;
}

void resource_forget_finished(struct resource *resource) {
  unsigned kept = 0;
  for (unsigned i = 0; i < resource->stamp_count; i++)
    if (resource->stamps[i].any.used > resource->stamps[i].stream->completed)
      resource->stamps[kept++] = resource->stamps[i];
  resource->stamp_count = kept;
  resource->last_stamp = NULL;
  resource->has_ordered_stamps &= kept > 0;
}

struct stamp *resource_find_stamp(struct resource *resource, struct stream *stream) {
  /* A program often takes its streams in turn, so the search starts just after the last hit. */
  size_t i = resource->last_stamp ? (size_t)(resource->last_stamp - resource->stamps) : 0;
  for (unsigned left = resource->stamp_count; left > 0; left--) {
    i = i + 1 < resource->stamp_count ? i + 1 : 0;
    if (resource->stamps[i].stream == stream)
      return resource->last_stamp = &resource->stamps[i];
  }
  resource_forget_finished(resource);
  if (resource->stamp_count == resource->stamp_capacity && !grow_stamps(resource))
    return NULL;
  struct stamp *stamp = &resource->stamps[resource->stamp_count++];
  *stamp = (struct stamp){.stream = stream};
  return resource->last_stamp = stamp;
}
