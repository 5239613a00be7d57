/* Virtually mapped memory, and what the driver says about an address. */
#include "fake.h"

#include <sys/mman.h>

#define GRANULE ((size_t)2 << 20)

struct reservation {
  struct reservation *next;
  char *start;
  size_t size;
};

struct physical {
  CUcontext context;
  int device;
};

static struct reservation *reservations;

static struct reservation **find_reservation(CUdeviceptr address) {
  struct reservation **link = &reservations;
  while (*link && address - (CUdeviceptr)(*link)->start >= (*link)->size)
    link = &(*link)->next;
  return link;
}

CUresult fake_MemGetAllocationGranularity(size_t *size, const CUmemAllocationProp *properties,
                                          CUmemAllocationGranularity_flags option) {
  BEGIN_ANYWHERE(MemGetAllocationGranularity, OUT(size));
  (void)properties, (void)option;
  *size = GRANULE;
  return CUDA_SUCCESS;
}

CUresult fake_MemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment,
                                CUdeviceptr hint, unsigned long long flags) {
  BEGIN_ANYWHERE(MemAddressReserve, OUT(address));
  (void)alignment, (void)hint, (void)flags;
  void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct reservation *reservation = malloc(sizeof *reservation);
  if (bytes == MAP_FAILED || !reservation)
    misuse("out of host memory");
  *reservation = (struct reservation){reservations, device_view(bytes), size};
  reservations = reservation;
  *address = (CUdeviceptr)reservation->start;
  return CUDA_SUCCESS;
}

CUresult fake_MemAddressFree(CUdeviceptr address, size_t size) {
  BEGIN_ANYWHERE(MemAddressFree);
  struct reservation **link = find_reservation(address), *reservation = *link;
  if (!reservation || reservation->size != size)
    misuse("a free of something that was not reserved that way");
  *link = reservation->next;
  munmap(host_view(reservation->start), size);
  free(reservation);
  return CUDA_SUCCESS;
}

CUresult fake_MemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                        const CUmemAllocationProp *properties, unsigned long long flags) {
  BEGIN_ANYWHERE(MemCreate, OUT(handle));
  (void)size, (void)flags;
  struct physical *physical = new_handle(MEMORY, sizeof *physical);
  physical->device = properties->location.id;
  *handle = (uintptr_t)physical;
  return CUDA_SUCCESS;
}

CUresult fake_MemRelease(CUmemGenericAllocationHandle handle) {
  BEGIN_ANYWHERE(MemRelease);
  retire_handle(MEMORY, (void *)handle);
  free((void *)handle);
  return CUDA_SUCCESS;
}

CUresult fake_MemMap(CUdeviceptr address, size_t size, size_t offset,
                     CUmemGenericAllocationHandle handle, unsigned long long flags) {
  BEGIN_ANYWHERE(MemMap);
  (void)offset, (void)flags;
  require_live((void *)handle);
  if (!*find_reservation(address) || find_block((void *)address))
    misuse("a mapping of an address that is not reserved and free");
  memset(host_view((void *)address), POISON, size);
  add_block((struct block){.start = (char *)address,
                           .size = size,
                           .kind = DEVICE,
                           .device = ((const struct physical *)handle)->device});
  return CUDA_SUCCESS;
}

CUresult fake_MemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access,
                           size_t count) {
  BEGIN_ANYWHERE(MemSetAccess);
  (void)size, (void)access, (void)count;
  return find_block((void *)address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult fake_MemUnmap(CUdeviceptr address, size_t size) {
  BEGIN_ANYWHERE(MemUnmap);
  struct block *block = find_block((void *)address);
  if (!block || block->context || block->size != size)
    misuse("an unmapping of something that was not mapped that way");
  remove_block(block);
  return CUDA_SUCCESS;
}

CUresult fake_MemGetAddressRange(CUdeviceptr *start, size_t *size, CUdeviceptr address) {
  BEGIN(MemGetAddressRange, OUT(start), OUT(size));
  const struct block *block = find_block((void *)address);
  if (!block)
    return CUDA_ERROR_NOT_FOUND;
  *start = (CUdeviceptr)block->start;
  *size = block->size;
  return CUDA_SUCCESS;
}

static size_t attribute_size(CUpointer_attribute attribute) {
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_MAPPED:
    return sizeof(bool);
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
  case CU_POINTER_ATTRIBUTE_IS_MANAGED:
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    return sizeof(int);
  default:
    return sizeof(void *);
  }
}

/* A hole in a reserved range looks like device memory in all but MAPPED. */
static uint64_t attribute_value(CUpointer_attribute attribute, CUdeviceptr address) {
  static const struct block hole = {.kind = DEVICE};
  const struct reservation *reservation = *find_reservation(address);
  const struct block *block = find_block((void *)address);
  if (!block && !reservation)
    return 0;
  if (!block)
    block = &hole;
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_MAPPED:
    return block != &hole;
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    return block->kind == PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    return block->kind == MANAGED;
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    return (uint64_t)block->device;
  case CU_POINTER_ATTRIBUTE_CONTEXT:
    return (uintptr_t)block->context;
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    if (!current_context)
      misuse("a device pointer asked for with no current context");
    return address;
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    return (uintptr_t)(reservation ? reservation->start : block->start);
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    return reservation ? reservation->size : block->size;
  default:
    misuse("a pointer attribute that is not modelled");
  }
}

/* Like the driver, it succeeds for memory that it does not know, and gives zeros. */
CUresult fake_PointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                   CUdeviceptr address) {
  for (unsigned i = 0; i < count; i++)
    memset(values[i], GARBAGE, attribute_size(attributes[i]));
  BEGIN_ANYWHERE(PointerGetAttributes);
  for (unsigned i = 0; i < count; i++) {
    uint64_t value = attribute_value(attributes[i], address);
    memcpy(values[i], &value, attribute_size(attributes[i]));
  }
  return CUDA_SUCCESS;
}
