/* Device memory or an event that several processes use, as one runtime holds it.

   The driver leaves it undefined what happens once the owner frees what another process has open.
   So a closed share waits among the deferred resources for as long as anyone has a lease on it. */
#ifndef LUA_CUDA_SHARE_H
#define LUA_CUDA_SHARE_H

#include "runtime/memory/block.h"

/* All that another process needs to open it, but for the device. */
struct share_key {
  uint64_t id; /* of its leases */
  bool is_event;
  size_t size; /* of memory */
  union {
    CUipcMemHandle memory;
    CUipcEventHandle event;
  } handle;
};

struct share {
  struct block block; /* first, as the tracker of opened memory is a block. It is never pooled */
  struct link in_process;
  struct device *device;
  struct share_key key;
  bool is_owned;
  bool is_borrowed; /* from another runtime here: the driver opens no handle of its own process */
  bool is_complete; /* making or opening it succeeded, so share_open may give it again */

  CUevent event;
  struct block *owned_block;     /* kept from the pool for as long as the share lasts */
  struct allocation *allocation; /* over the memory, while there is one. It holds the share */
};

static inline struct resource *share_resource(struct share *share) {
  return &share->block.resource;
}

struct share *share_new_memory(struct block *block, size_t size);
struct share *share_new_event(struct device *device);

/* Gives a reference. A runtime has one share for a key, so that its stamps cover all work on it. */
struct share *share_open(struct device *device, const struct share_key *key);

/* Comes before a runtime is destroyed by force, so that it frees no block that others use. */
void shares_withdraw_all(struct runtime *runtime);

/* Whether the address is in memory that `runtime` has opened from another process. */
bool shares_have_mapped(const struct runtime *runtime, const void *address);

/* Whether the owner's process is still there. Any thread may ask, and the second sets the error. */
bool share_has_owner(const struct share *share);
bool share_check_owner(const struct share *share);

#endif
