/* A run of memory of one kind, shared by an array and its views. */
#ifndef LUA_CUDA_ALLOCATION_H
#define LUA_CUDA_ALLOCATION_H

#include "runtime/memory/block.h"

extern const char *const memory_kind_names[];

struct allocation {
  struct resource resource;
  enum memory_kind kind;
  struct device *device; /* NULL for host memory */
  char *address;
  size_t size;

  struct block *block; /* NULL for host and borrowed memory */
  bool may_move;       /* its block is busy, and nobody has seen the address yet */

  struct work *work;   /* that will give it its values: see pending.h */
  struct link readers; /* the operands of pending work that are this memory, oldest first */
  size_t reader_count; /* of the pending work that reads it */
  struct link in_held;
  uint64_t last_visit; /* the latest search of pending work that came to it */
  int last_slot;       /* its slot in that search: see walk.h */

  unsigned label; /* by which the test kit knows any view of a guarded array; otherwise 0 */

  struct share *share;       /* if other processes may use it: see sharing/share.h */
  bool is_hidden_from_peers; /* peer access covers only what this process got from cuMemAlloc */

  bool borrowed;
  bool revoked;                 /* its owner took it back */
  void (*release)(void *owner); /* for borrowed memory, once no work uses it */
  void *owner;
};

struct allocation *allocation_new(struct runtime *runtime, enum memory_kind kind,
                                  struct device *device, size_t size, bool zeroed);

/* One with no memory behind it. */
struct allocation *allocation_new_empty(struct runtime *runtime, enum memory_kind kind,
                                        struct device *device, size_t size);

/* Device memory that belongs to the graph that `stream` is capturing. */
struct allocation *allocation_new_captured(struct stream *stream, size_t size, bool zeroed);

/* Memory that is not zeroed, for work on `stream`. In a capture it is the graph's device memory. */
struct allocation *allocation_new_temporary(enum memory_kind kind, struct stream *stream,
                                            size_t size);

/* Tracks memory that someone else owns. */
struct allocation *allocation_borrow(struct runtime *runtime, enum memory_kind kind,
                                     struct device *device, void *address, size_t size);

/* Lets host memory of the caller's stand as an allocation for one call. */
struct allocation *allocation_wrap_host(struct runtime *runtime, void *address);

/* The driver refuses a size of 0. */
static inline size_t allocation_least_size(const struct allocation *allocation) {
  return allocation->size ? allocation->size : 1;
}

/* Makes `block` the allocation's memory, with the caller's reference. Gives false for NULL. */
bool allocation_give_block(struct allocation *allocation, struct block *block);

/* The slow half of allocation_settle. */
bool allocation_choose_block(struct allocation *allocation, struct stream *stream);

/* Call before reading the address. New device memory is at first the block that was closed last,
   which the stream that last used it can use again at once. If the first user is another `stream`,
   or is no stream (NULL), this moves it to a block that the user need not wait for. */
static inline bool allocation_settle(struct allocation *allocation, struct stream *stream) {
  return !allocation->may_move || allocation_choose_block(allocation, stream);
}

/* For memory that has settled. */
static inline struct use allocation_use(struct allocation *allocation, bool writes) {
  return (struct use){allocation->block ? &allocation->block->resource : &allocation->resource,
                      .writes = writes};
}

/* The bytes of a tracker that is an allocation or a block. Any other has none. */
const void *tracked_memory(const struct resource *tracker, size_t *size);

/* Gives borrowed memory back to its owner, so that every later use is refused. */
void allocation_revoke(struct allocation *allocation);

/* Refuses memory that was taken back, or lost to a fork. */
bool allocation_present(struct allocation *allocation);

/* Settles the memory, and waits until it has its first value. */
bool allocation_await_ready(struct allocation *allocation);

/* Whether the device's kernels can use the memory, which must not be a host array's. */
static inline bool allocation_is_in_reach(const struct allocation *allocation,
                                          const struct device *device) {
  return allocation->kind != MEMORY_DEVICE || allocation->device == device ||
         (device->peers >> allocation->device->ordinal & 1 && !allocation->is_hidden_from_peers);
}

/* Refuses memory that is out of reach, which only copies may touch. */
bool allocation_reachable(const struct allocation *allocation, const struct device *device);

/* Before a kernel on `stream` is given the address. */
static inline bool allocation_settle_in_reach(struct allocation *allocation,
                                              struct stream *stream) {
  return allocation_reachable(allocation, stream->device) && allocation_settle(allocation, stream);
}

#endif
