#include "runtime/memory/managed.h"

#include "runtime/reclaim.h"
#include "runtime/streams/submission.h"

bool managed_check(struct allocation *allocation) {
  return allocation->kind == MEMORY_MANAGED
             ? allocation_present(allocation)
             : FAIL(allocation->resource.runtime,
                    "expected a managed array, got one in %s memory, which does not move: make it "
                    "with cuda.managed_array",
                    memory_kind_names[allocation->kind]);
}

static bool has_concurrent_access(struct device *device, int *concurrent) {
  return device_attribute(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, concurrent);
}

/* Entering a device makes its context, without which it has no part in managed memory. */
static bool prepare_place(struct runtime *runtime, int place) {
  if (place < 0)
    return true;
  struct device *device = runtime_device(runtime, place);
  int concurrent = 0;
  if (!device || !has_concurrent_access(device, &concurrent))
    return false;
  return concurrent ? device_enter(device)
                    : FAIL(runtime, "device %d lacks concurrent_managed_access", place);
}

static CUmemLocation location_of(int place) {
  return place < 0 ? (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_HOST}
                   : (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = place};
}

bool managed_prefetch(const struct span *span, int place, struct stream *stream) {
  struct device *device = stream->device;
  struct runtime *runtime = device->runtime;
  /* A graph has no node for it, and the driver's refusal would ruin the capture. */
  if (!managed_check(span->allocation) || !runtime_outside_capture(runtime, "prefetch") ||
      !prepare_place(runtime, place) || !prepare_place(runtime, device->ordinal))
    return false;
  if (span->size == 0)
    return true;
  reclaim_sometimes(runtime);
  /* Pages stay coherent while they move. So the use keeps the memory alive, but it has no region
     that could race, and it orders no other stream. */
  struct use use = allocation_use(span->allocation, false);
  return stream_begin(stream, &use, 1) &&
         stream_end(stream, CALL(device, MemPrefetchAsync, (CUdeviceptr)span_address(span),
                                 span->size, location_of(place), 0, stream->handle));
}

static bool advise(const struct span *span, CUmem_advise advice, int place) {
  return CALL(span->allocation->device, MemAdvise, (CUdeviceptr)span_address(span), span->size,
              advice, location_of(place));
}

static bool is_accessor(const struct advice *advice, int place) {
  for (int i = 0; i < advice->accessor_count; i++)
    if (advice->accessors[i] == place)
      return true;
  return false;
}

/* Only the host, and a device whose context is running, can have been an accessor. */
static bool withdraw_accessor(const struct span *span, int place) {
  int concurrent = 1, is_running = 1;
  unsigned flags = 0;
  if (place != PLACE_HOST) {
    struct device *device = runtime_device(span->allocation->resource.runtime, place);
    if (!device || !has_concurrent_access(device, &concurrent) ||
        !ASK(device, DevicePrimaryCtxGetState, device->handle, &flags, &is_running))
      return false;
  }
  return !concurrent || !is_running || advise(span, CU_MEM_ADVISE_UNSET_ACCESSED_BY, place);
}

/* It withdraws every other place, as the driver lists only those that access all of the pages. */
static bool replace_accessors(const struct span *span, const struct advice *advice) {
  for (int place = PLACE_HOST; place < span->allocation->resource.runtime->device_count; place++)
    if (!(is_accessor(advice, place) ? advise(span, CU_MEM_ADVISE_SET_ACCESSED_BY, place)
                                     : withdraw_accessor(span, place)))
      return false;
  return true;
}

static bool prepare_places(struct runtime *runtime, const struct advice *advice) {
  for (int i = 0; i < advice->accessor_count; i++)
    if (!prepare_place(runtime, advice->accessors[i]))
      return false;
  return !advice->has_preferred || prepare_place(runtime, advice->preferred);
}

bool managed_advise(const struct span *span, const struct advice *advice) {
  struct runtime *runtime = span->allocation->resource.runtime;
  if (!managed_check(span->allocation) || !runtime_outside_capture(runtime, "give advice") ||
      !prepare_places(runtime, advice))
    return false;
  if (span->size == 0)
    return true;
  CUmem_advise reading =
      advice->read_mostly ? CU_MEM_ADVISE_SET_READ_MOSTLY : CU_MEM_ADVISE_UNSET_READ_MOSTLY;
  CUmem_advise preference = advice->preferred == PLACE_NONE ? CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION
                                                            : CU_MEM_ADVISE_SET_PREFERRED_LOCATION;
  return (!advice->has_read_mostly || advise(span, reading, PLACE_HOST)) &&
         (!advice->has_preferred || advise(span, preference, advice->preferred)) &&
         (!advice->has_accessed_by || replace_accessors(span, advice));
}

static bool ask(const struct span *span, CUmem_range_attribute attribute, int *values, int count) {
  return CALL(span->allocation->device, MemRangeGetAttribute, values,
              (size_t)count * sizeof *values, attribute, (CUdeviceptr)span_address(span),
              span->size);
}

bool managed_read_advice(const struct span *span, struct advice *advice, int *last_prefetch) {
  *advice = (struct advice){.preferred = PLACE_NONE};
  *last_prefetch = PLACE_NONE;
  if (!managed_check(span->allocation))
    return false;
  if (span->size == 0)
    return true;
  int read_mostly = 0, accessors[MOST_PLACES];
  int place_count = span->allocation->resource.runtime->device_count + 1;
  if (!ask(span, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, &read_mostly, 1) ||
      !ask(span, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, &advice->preferred, 1) ||
      !ask(span, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, last_prefetch, 1) ||
      !ask(span, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, accessors, place_count))
    return false;
  advice->read_mostly = read_mostly;
  /* The driver promises no order. */
  for (int place = PLACE_HOST; place < place_count - 1; place++)
    for (int i = 0; i < place_count; i++)
      if (accessors[i] == place)
        advice->accessors[advice->accessor_count++] = place;
  return true;
}
