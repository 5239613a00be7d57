#include "runtime/memory/foreign.h"

#include "runtime/reclaim.h"

/* All zero for memory that the driver does not know. */
struct origin {
  unsigned type, managed;
  int ordinal;
  CUcontext context; /* NULL for stream-ordered and virtually mapped memory */
  CUdeviceptr device_address, range_start;
  size_t range_size;
};

static bool find_origin(struct device *current, CUdeviceptr address, struct origin *origin) {
  CUpointer_attribute attributes[] = {
      CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_CONTEXT,
      CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
      CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void *values[] = {&origin->type,      &origin->managed,        &origin->ordinal,
                    &origin->context,   &origin->device_address, &origin->range_start,
                    &origin->range_size};
  *origin = (struct origin){0};
  return !address || CALL(current, PointerGetAttributes, sizeof values / sizeof *values, attributes,
                          values, address);
}

static bool check_range(struct device *current, CUdeviceptr address, size_t size,
                        const struct origin *origin) {
  size_t room = origin->range_start + origin->range_size - address;
  if (size <= room)
    return true;
  /* Virtually mapped memory may run on through several ranges. */
  struct origin last = {0};
  if (!origin->context && !find_origin(current, address + size - 1, &last))
    return false;
  return (last.type == origin->type && !last.context) ||
         FAIL(current->runtime, "the array needs %zu bytes, and the allocation ends after %zu",
              size, room);
}

static bool check_managed(struct device *device) {
  int concurrent = 0;
  return device_attribute(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, &concurrent) &&
         (concurrent || FAIL(device->runtime,
                             "the memory is managed, and device %d lacks concurrent_managed_access",
                             device->ordinal));
}

static struct device *find_device(struct runtime *runtime, const struct origin *origin) {
  if (!origin->context)
    return runtime_device(runtime, origin->ordinal);
  struct device *device = device_of_context(runtime, origin->context);
  if (!device)
    runtime_prefix_error(runtime, "cannot borrow the memory: ");
  return device;
}

struct allocation *foreign_borrow(struct device *current, void *address, size_t size) {
  struct runtime *runtime = current->runtime;
  struct origin origin;
  if (!find_origin(current, (CUdeviceptr)address, &origin))
    return NULL;
  if (!origin.type && size == 0)
    return allocation_borrow(runtime, MEMORY_DEVICE, current, address, 0);
  if (!origin.type) {
    runtime_set_error(runtime, ERROR_ARGUMENT, "%p is not device, pinned or managed memory",
                      address);
    return NULL;
  }
  enum memory_kind kind = origin.managed                      ? MEMORY_MANAGED
                          : origin.type == CU_MEMORYTYPE_HOST ? MEMORY_PINNED
                                                              : MEMORY_DEVICE;
  struct device *device = find_device(runtime, &origin);
  if (!device || !check_range(current, (CUdeviceptr)address, size, &origin) ||
      (kind == MEMORY_MANAGED && !check_managed(device)))
    return NULL;
  if (kind == MEMORY_PINNED && origin.device_address != (CUdeviceptr)address) {
    runtime_set_error(runtime, ERROR_ARGUMENT,
                      "the pinned memory at %p has another address on the device", address);
    return NULL;
  }
  return allocation_borrow(runtime, kind, device, address, size);
}

struct stream *foreign_borrow_stream(struct runtime *runtime, CUstream handle,
                                     int current_ordinal) {
  reclaim(runtime);
  /* The null and per-thread streams belong to whichever context is current. */
  struct device *device = runtime_device(runtime, current_ordinal);
  CUstream named = handle ? handle : CU_STREAM_LEGACY;
  CUcontext context = NULL;
  if (!device || !CALL(device, StreamGetCtx, named, &context))
    return NULL;
  device = device_of_context(runtime, context);
  if (!device)
    runtime_prefix_error(runtime, "cannot borrow the stream: ");
  return device ? stream_adopt(device, named) : NULL;
}
