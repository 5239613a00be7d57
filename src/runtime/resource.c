#include "runtime/resource.h"

#include "runtime/streams/stream.h"

#include <stdlib.h>
#include <string.h>

void resource_init(struct resource *resource, struct runtime *runtime,
                   const struct resource_kind *kind) {
  *resource = (struct resource){.kind = kind,
                                .runtime = runtime,
                                .references = 1,
                                .is_ready = !kind->prepare,
                                .record = resource,
                                .stamps = resource->inline_stamps,
                                .stamp_capacity = INLINE_STAMPS};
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
  free_stamps(resource);
}

void resource_free(struct resource *resource) {
  resource_finish(resource);
  free(resource);
}

void resource_release(struct resource *resource) {
  if (--resource->references > 0)
    return;
  list_move(&resource->link, &resource->runtime->dropped);
  if (resource->kind->dropped)
    resource->kind->dropped(resource);
}

static bool grow_stamps(struct resource *record) {
  unsigned capacity = 2 * record->stamp_capacity;
  struct stamp *stamps = runtime_calloc(record->runtime, capacity, sizeof *stamps);
  if (!stamps)
    return false;
  memcpy(stamps, record->stamps, record->stamp_count * sizeof *stamps);
  free_stamps(record);
  record->stamps = stamps;
  record->stamp_capacity = capacity;
  return true;
}

void resource_forget_finished(struct resource *record) {
  unsigned kept = 0;
  for (unsigned i = 0; i < record->stamp_count; i++)
    if (record->stamps[i].used > record->stamps[i].stream->completed)
      record->stamps[kept++] = record->stamps[i];
  record->stamp_count = kept;
  record->last_stamp = NULL;
}

struct stamp *resource_find_stamp(struct resource *record, struct stream *stream) {
  /* Starting after the last hit finds each of many streams, taken in turn, at once. */
  size_t i = record->last_stamp ? (size_t)(record->last_stamp - record->stamps) : 0;
  for (unsigned left = record->stamp_count; left > 0; left--) {
    i = i + 1 < record->stamp_count ? i + 1 : 0;
    if (record->stamps[i].stream == stream)
      return record->last_stamp = &record->stamps[i];
  }
  resource_forget_finished(record);
  if (record->stamp_count == record->stamp_capacity && !grow_stamps(record))
    return NULL;
  struct stamp *stamp = &record->stamps[record->stamp_count++];
  *stamp = (struct stamp){.stream = stream};
  return record->last_stamp = stamp;
}
