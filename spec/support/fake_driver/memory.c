/* Memory, and the copies and fills that wait in a stream's queue. */
#include "fake.h"

#include <search.h>
#include <sys/mman.h>

/* Added to device addresses, so that the host faults if it follows one. */
#define DEVICE_BIT ((uintptr_t)1 << 54)

/* Larger blocks are mapped and left unpoisoned, so that only the pages in use cost anything. */
#define LARGEST_POISONED ((size_t)16 << 20)

static void *blocks;

static int compare_ranges(const void *left, const void *right) {
  const struct block *a = left, *b = right;
  return (uintptr_t)a->start + a->size <= (uintptr_t)b->start
             ? -1
             : (uintptr_t)b->start + b->size <= (uintptr_t)a->start;
}

struct block *find_block(const void *address) {
  struct block **found =
      tfind(&(struct block){.start = (char *)address, .size = 1}, &blocks, compare_ranges);
  return found ? *found : NULL;
}

char *host_view(const void *address) { return (char *)((uintptr_t)address & ~DEVICE_BIT); }

struct block *new_block(int kind, size_t size) {
  static uint64_t made;
  void *bytes = NULL;
  if (size == 0)
    misuse("an allocation of 0 bytes");
  if (size > LARGEST_POISONED)
    bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                 -1, 0);
  else if (posix_memalign(&bytes, 256, size) == 0)
    memset(bytes, POISON, size);
  struct block *block = malloc(sizeof *block);
  if (!bytes || bytes == MAP_FAILED || !block)
    misuse("out of host memory");
  char *start = (char *)((uintptr_t)bytes | (kind == DEVICE ? DEVICE_BIT : 0));
  *block = (struct block){start, size, bytes, current_context, kind, ++made, 0};
  tsearch(block, &blocks, compare_ranges);
  fake.live[MEMORY]++;
  fake.used += size;
  return block;
}

void free_block(struct block *block) {
  if (block->pending)
    misuse("memory freed while queued work uses it");
  tdelete(block, &blocks, compare_ranges);
  fake.live[MEMORY]--;
  fake.used -= block->size;
  if (block->size > LARGEST_POISONED) {
    munmap(block->bytes, block->size);
  } else {
    memset(block->bytes, POISON, block->size);
    free(block->bytes);
  }
  free(block);
}

static CUresult allocate(int kind, size_t size, void *address) {
  if (fake.used + size > fake.capacity)
    return CUDA_ERROR_OUT_OF_MEMORY;
  memcpy(address, &new_block(kind, size)->start, sizeof(void *));
  return CUDA_SUCCESS;
}

static CUresult release(const void *address, bool pinned) {
  struct block *block = find_block(address);
  if (!block || block->start != address || (block->kind == PINNED) != pinned)
    misuse("a free of something that was not allocated that way");
  if (block->context != current_context)
    misuse("memory freed in the wrong context");
  note_blocking_free();
  free_block(block);
  return CUDA_SUCCESS;
}

CUresult fake_MemAlloc(CUdeviceptr *address, size_t size) {
  BEGIN_UNSAFE(MemAlloc, OUT(address));
  return allocate(DEVICE, size, address);
}

CUresult fake_MemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
  BEGIN_UNSAFE(MemAllocManaged, OUT(address));
  (void)flags;
  return allocate(MANAGED, size, address);
}

CUresult fake_MemHostAlloc(void **address, size_t size, unsigned flags) {
  BEGIN_UNSAFE(MemHostAlloc, OUT(address));
  (void)flags;
  return allocate(PINNED, size, address);
}

CUresult fake_MemFree(CUdeviceptr address) {
  BEGIN_UNSAFE(MemFree);
  return release((void *)address, false);
}

CUresult fake_MemFreeHost(void *address) {
  BEGIN_UNSAFE(MemFreeHost);
  return release(address, true);
}

CUresult fake_MemGetInfo(size_t *free_bytes, size_t *total_bytes) {
  BEGIN(MemGetInfo, OUT(free_bytes), OUT(total_bytes));
  *free_bytes = fake.capacity - fake.used;
  *total_bytes = fake.capacity;
  return CUDA_SUCCESS;
}

void use_block(struct operation *operation, const void *address, size_t size) {
  const struct block *block = find_block(address);
  if (!block || (uintptr_t)address + size > (uintptr_t)block->start + block->size)
    misuse("an access outside any allocation");
  if (operation->block_count == MOST_BLOCKS_USED)
    return;
  operation->blocks[operation->block_count].address = address;
  operation->blocks[operation->block_count++].id = block->id;
}

CUresult fake_MemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
  BEGIN(MemcpyAsync);
  if (target < source + size && source < target + size)
    misuse("an overlapping copy");
  struct operation copy = {
      .kind = COPY, .target = (char *)target, .source = (char *)source, .size = size};
  use_block(&copy, copy.target, size);
  use_block(&copy, copy.source, size);
  enqueue(stream, &copy);
  /* CUDA documents every copy from host to host as synchronous. */
  if (find_block(copy.target)->kind == PINNED && find_block(copy.source)->kind == PINNED)
    block_unless_captured(stream);
  return CUDA_SUCCESS;
}

static CUresult set(CUdeviceptr target, uint32_t value, size_t width, size_t count,
                    CUstream stream) {
  if (target % width != 0)
    misuse("a misaligned memset");
  struct operation fill = {
      .kind = SET, .target = (char *)target, .size = width * count, .width = width, .value = value};
  use_block(&fill, fill.target, fill.size);
  enqueue(stream, &fill);
  return CUDA_SUCCESS;
}

CUresult fake_MemsetD8Async(CUdeviceptr target, unsigned char value, size_t count,
                            CUstream stream) {
  BEGIN(MemsetD8Async);
  return set(target, value, 1, count, stream);
}

CUresult fake_MemsetD16Async(CUdeviceptr target, unsigned short value, size_t count,
                             CUstream stream) {
  BEGIN(MemsetD16Async);
  return set(target, value, 2, count, stream);
}

CUresult fake_MemsetD32Async(CUdeviceptr target, unsigned value, size_t count, CUstream stream) {
  BEGIN(MemsetD32Async);
  return set(target, value, 4, count, stream);
}

static size_t attribute_size(CUpointer_attribute attribute) {
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
  case CU_POINTER_ATTRIBUTE_IS_MANAGED:
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    return sizeof(int);
  default:
    return sizeof(void *);
  }
}

static uint64_t attribute_value(const struct block *block, CUpointer_attribute attribute,
                                CUdeviceptr address) {
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    return block->kind == PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    return block->kind == MANAGED;
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    return (uint64_t)block->context->device;
  case CU_POINTER_ATTRIBUTE_CONTEXT:
    return (uintptr_t)block->context;
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    return address;
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    return (uintptr_t)block->start;
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    return block->size;
  default:
    misuse("a pointer attribute that is not modelled");
  }
}

/* Like the driver, it succeeds for memory that it does not know, and gives zeros. */
CUresult fake_PointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                   CUdeviceptr address) {
  for (unsigned i = 0; i < count; i++)
    memset(values[i], GARBAGE, attribute_size(attributes[i]));
  BEGIN(PointerGetAttributes);
  const struct block *block = find_block((void *)address);
  for (unsigned i = 0; i < count; i++) {
    uint64_t value = block ? attribute_value(block, attributes[i], address) : 0;
    memcpy(values[i], &value, attribute_size(attributes[i]));
  }
  return CUDA_SUCCESS;
}

/* The "descriptor" is the arguments, so that a spec can read them back from a launch. */
CUresult fake_TensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                   void *address, const cuuint64_t *extents,
                                   const cuuint64_t *strides, const cuuint32_t *box,
                                   const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                   CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                   CUtensorMapFloatOOBfill fill) {
  BEGIN(TensorMapEncodeTiled, OUT(map));
  if ((uintptr_t)map % 64 != 0)
    misuse("a misaligned CUtensorMap");
  uint32_t words[32] = {0, 0, type, rank, interleave, swizzle, promotion, fill};
  memcpy(words, &address, sizeof address);
  for (uint32_t axis = 0; axis < rank; axis++) {
    uint32_t row[4] = {(uint32_t)extents[axis], axis ? (uint32_t)strides[axis - 1] : 0, box[axis],
                       steps[axis]};
    memcpy(words + 8 + 4 * (size_t)axis, row, sizeof row);
  }
  memcpy(map, words, sizeof words);
  return CUDA_SUCCESS;
}
