#include "runtime/memory/foreign.h"

#include "runtime/sharing/share.h"

#define COUNT(list) (sizeof(list) / sizeof *(list))

/* All zero for memory that the driver does not know. */
struct pointer_facts {
  unsigned type, managed, mapped;
  int ordinal;
  CUcontext context; /* NULL for stream-ordered and virtually mapped memory */
};

/* Asks outside any context, because entering one would create it, perhaps on the wrong device.
   `reporter` only takes the blame for a failure. */
static bool find_facts(struct device *reporter, CUdeviceptr address, struct pointer_facts *facts) {
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                      CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_MAPPED,
                                      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                      CU_POINTER_ATTRIBUTE_CONTEXT};
  void *values[] = {&facts->type, &facts->managed, &facts->mapped, &facts->ordinal,
                    &facts->context};
  *facts = (struct pointer_facts){0};
  if (address && !ASK(reporter, PointerGetAttributes, COUNT(values), attributes, values, address))
    return false;
  if (!facts->context && !facts->mapped) /* at most reserved, with nothing behind it */
    *facts = (struct pointer_facts){0};
  return true;
}

static bool check_allocation(struct device *device, enum memory_kind kind, CUdeviceptr address,
                             size_t size) {
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                      CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  CUdeviceptr on_device = 0, start = 0;
  size_t extent = 0;
  void *values[] = {&on_device, &start, &extent};
  if (!CALL(device, PointerGetAttributes, COUNT(values), attributes, values, address))
    return false;
  if (kind == MEMORY_PINNED && on_device != address)
    return FAIL(device->runtime, "the pinned memory at %p has another address on the device",
                (void *)address);
  size_t room = start + extent - address;
  return size <= room ||
         FAIL(device->runtime, "the array needs %zu bytes, and the allocation ends after %zu", size,
              room);
}

/* The range attributes of virtually mapped memory describe what is reserved, holes included. So
   follow the mappings themselves, each to the next. */
static bool check_mappings(struct device *device, unsigned type, CUdeviceptr address, size_t size) {
  for (size_t room = 0; room < size;) {
    struct pointer_facts next;
    if (!find_facts(device, address + room, &next))
      return false;
    if (next.type != type || next.context)
      return FAIL(device->runtime,
                  "the array needs %zu bytes, and the mapped memory ends after %zu", size, room);
    CUdeviceptr start = 0;
    size_t extent = 0;
    if (!CALL(device, MemGetAddressRange, &start, &extent, address + room))
      return false;
    room = start + extent - address;
  }
  return true;
}

static struct allocation *borrow(struct device *device, enum memory_kind kind, void *address,
                                 size_t size) {
  int concurrent = 1;
  if (!device_usable(device) ||
      (kind == MEMORY_MANAGED &&
       !device_attribute(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, &concurrent)))
    return NULL;
  if (concurrent)
    return allocation_borrow(device->runtime, kind, device, address, size);
  runtime_set_error(device->runtime, ERROR_ARGUMENT,
                    "the memory is managed, and device %d lacks concurrent_managed_access",
                    device->ordinal);
  return NULL;
}

static enum memory_kind kind_of(const struct pointer_facts *facts) {
  if (facts->managed)
    return MEMORY_MANAGED;
  return facts->type == CU_MEMORYTYPE_HOST ? MEMORY_PINNED : MEMORY_DEVICE;
}

static struct device *find_device(struct runtime *runtime, const struct pointer_facts *facts) {
  if (!facts->context)
    return runtime_device(runtime, facts->ordinal);
  struct device *device = device_of_context(runtime, facts->context);
  if (!device)
    runtime_prefix_error(runtime, "cannot borrow the memory: ");
  return device;
}

struct allocation *foreign_borrow(struct device *presumed, enum memory_kind presumed_kind,
                                  void *address, size_t size) {
  struct pointer_facts facts;
  if (!find_facts(presumed, (CUdeviceptr)address, &facts))
    return NULL;
  if (!facts.type && size == 0)
    return borrow(presumed, presumed_kind, address, 0);
  if (!facts.type) {
    runtime_set_error(presumed->runtime, ERROR_ARGUMENT,
                      "%p is not device, pinned or managed memory", address);
    return NULL;
  }
  struct device *device = find_device(presumed->runtime, &facts);
  if (!device)
    return NULL;
  enum memory_kind kind = kind_of(&facts);
  bool fits = facts.context ? check_allocation(device, kind, (CUdeviceptr)address, size)
                            : check_mappings(device, facts.type, (CUdeviceptr)address, size);
  struct allocation *allocation = fits ? borrow(device, kind, address, size) : NULL;
  if (allocation)
    allocation->is_hidden_from_peers =
        !facts.context || shares_have_mapped(device->runtime, address);
  return allocation;
}
