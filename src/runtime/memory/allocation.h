/* A run of memory of one kind, shared by an array and its views. */
#ifndef LUA_CUDA_ALLOCATION_H
#define LUA_CUDA_ALLOCATION_H

#include "runtime/streams/stream.h"

enum memory_kind { MEMORY_HOST, MEMORY_PINNED, MEMORY_DEVICE, MEMORY_MANAGED };
extern const char *const memory_kind_names[];

/* Device memory is zeroed on first use, which a copy or fill of all of it makes needless. */
#define NOT_YET_ZEROED UINT64_MAX

struct allocation {
  struct resource resource;
  enum memory_kind kind;
  struct device *device; /* NULL for host memory */
  char *address;
  size_t size;
  uint64_t zeroed_at; /* the service stream's submission that zeroes it; 0 when ready */

  struct block *block;
  bool borrowed;
  bool revoked;                 /* its owner took it back */
  void (*release)(void *owner); /* for borrowed memory, once no work uses it */
  void *owner;
};

struct allocation *allocation_new(struct runtime *runtime, enum memory_kind kind,
                                  struct device *device, size_t size, bool zeroed);

/* A record for memory that someone else owns. */
struct allocation *allocation_borrow(struct runtime *runtime, enum memory_kind kind,
                                     struct device *device, void *address, size_t size);

/* Has the next use zero the memory first. */
void allocation_owe_zeroing(struct allocation *allocation);

/* Gives borrowed memory back to its owner, so that every later use is refused. */
void allocation_revoke(struct allocation *allocation);

/* Refuses memory that was taken back, or lost to a fork. */
bool allocation_present(struct allocation *allocation);

/* Waits until the memory has its first value. */
bool allocation_await_zeroing(struct allocation *allocation);

/* Refuses another device's memory, which only copies may touch. */
bool allocation_reachable(const struct allocation *allocation, const struct device *device);

size_t host_memory_size(void);

#endif
