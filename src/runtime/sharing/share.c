#include "runtime/sharing/share.h"

#include "runtime/reclaim.h"
#include "runtime/sharing/lease.h"
#include "runtime/sharing/orphans.h"

/* The shares of every runtime. Another runtime reads only what never changes once it is listed. */
static struct link shares = {&shares, &shares};
static pthread_mutex_t shares_lock = PTHREAD_MUTEX_INITIALIZER;

#define SHARE_AT(at) CONTAINER(at, struct share, in_process)

static const char *noun_of(const struct share_key *key) {
  return key->is_event ? "event" : "array";
}

/* The leases are taken under the lock, as the runtimes of a process have one lease between them. */
static bool enlist(struct share *share) {
  struct runtime *runtime = share->device->runtime;
  pthread_mutex_lock(&shares_lock);
  list_move(&share->in_process, &shares);
  bool leased = share->is_owned ? lease_take(runtime, share->key.id, LEASE_KEPT) &&
                                      lease_take(runtime, share->key.id, LEASE_OFFERED)
                                : lease_take(runtime, share->key.id, LEASE_USED);
  pthread_mutex_unlock(&shares_lock);
  return leased;
}

static void delist(struct share *share) {
  if (driver_lost_to_fork) /* a child may find the lock held, and never looks at the list */
    return;
  pthread_mutex_lock(&shares_lock);
  list_remove(&share->in_process);
  bool is_still_used = false;
  LIST_EACH (at, &shares)
    is_still_used |= SHARE_AT(at)->key.id == share->key.id && !SHARE_AT(at)->is_owned;
  if (!is_still_used)
    lease_drop(share->key.id, LEASE_USED);
  pthread_mutex_unlock(&shares_lock);
}

static void note_users(struct share *share) {
  bool has_users = lease_is_held(share->key.id, LEASE_USED);
  share_resource(share)->destroy_blocks = has_users;
  if (share->owned_block)
    share->owned_block->is_used_elsewhere = has_users;
}

static void withdraw_offer(struct resource *resource) {
  struct share *share = (struct share *)resource;
  if (!share->is_owned)
    return;
  lease_drop(share->key.id, LEASE_OFFERED);
  note_users(share);
}

void shares_withdraw_all(struct runtime *runtime) {
  if (driver_lost_to_fork)
    return;
  pthread_mutex_lock(&shares_lock);
  LIST_EACH (at, &shares)
    if (SHARE_AT(at)->device->runtime == runtime)
      withdraw_offer(share_resource(SHARE_AT(at)));
  pthread_mutex_unlock(&shares_lock);
}

static bool give_back(struct share *share) {
  if (share->is_borrowed)
    return true;
  if (!GIVE_BACK(share->device, EventDestroy, share->event))
    return false;
  if (!share->is_owned)
    return GIVE_BACK(share->device, IpcCloseMemHandle, (CUdeviceptr)share->block.address);
  if (share->owned_block)
    resource_release_held(share_resource(share), &share->owned_block->resource);
  lease_drop(share->key.id, LEASE_KEPT);
  return true;
}

/* One that others use stays deferred. If its Lua state closes first, it becomes an orphan. */
static bool destroy_share(struct resource *resource) {
  struct share *share = (struct share *)resource;
  bool is_last_chance = resource->runtime->destroying;
  if (share->is_owned && resource->destroy_blocks && !is_last_chance)
    note_users(share);
  bool has_users = share->is_owned && resource->destroy_blocks;
  if (has_users && !is_last_chance)
    return true;
  if (has_users)
    orphans_add(share);
  else if (!give_back(share) && !is_last_chance)
    return false;
  delist(share);
  resource_free(resource);
  return true;
}

static const struct resource_kind share_kind = {
    .destroy = destroy_share, .dropped = withdraw_offer, .is_memory = true};

static struct share *new_share(struct device *device, bool is_owned, const struct share_key *key) {
  struct share *share = resource_new(device->runtime, &share_kind, sizeof *share);
  if (!share)
    return NULL;
  list_init(&share->in_process);
  list_init(&share->block.in_class);
  share->block.pool = &device->pools[MEMORY_DEVICE];
  share->block.size = key->size;
  share->device = device;
  share->is_owned = is_owned;
  share->key = *key;
  resource_set_weight(share_resource(share), HANDLE_WEIGHT + (share->is_owned ? 0 : key->size));
  return share;
}

static struct share *complete(struct share *share, bool succeeded) {
  share->is_complete = succeeded;
  if (succeeded)
    return share;
  resource_release(share_resource(share));
  return NULL;
}

static struct share *new_owned(struct device *device, struct share_key key) {
  reclaim_finished(device->runtime);
  return lease_new_id(device->runtime, &key.id) ? new_share(device, true, &key) : NULL;
}

struct share *share_new_memory(struct block *block, size_t size) {
  struct device *device = block->pool->device;
  struct share *share = new_owned(device, (struct share_key){.size = size});
  if (!share)
    return NULL;
  share->block.address = block->address;
  if (!CALL(device, IpcGetMemHandle, &share->key.handle.memory, (CUdeviceptr)block->address) ||
      !enlist(share))
    return complete(share, false);
  share->owned_block = block;
  resource_retain(&block->resource);
  return complete(share, true);
}

struct share *share_new_event(struct device *device) {
  struct share *share = new_owned(device, (struct share_key){.is_event = true});
  if (!share)
    return NULL;
  return complete(
      share,
      CREATE(device, EventCreate, &share->event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING) &&
          CALL(device, IpcGetEventHandle, &share->key.handle.event, share->event) && enlist(share));
}

static bool check_offer(struct runtime *runtime, const struct share_key *key) {
  if (lease_is_held(key->id, LEASE_OFFERED))
    return true;
  return FAIL(runtime,
              "the %s is no longer shared: its owner has closed it, let it be collected, or ended "
              "(or is on another machine, or in a container with another /dev/shm)",
              noun_of(key));
}

static bool check_agreement(const struct share *known, const struct device *device,
                            const struct share_key *key) {
  return (known->key.is_event == key->is_event && known->key.size == key->size &&
          known->device->ordinal == device->ordinal) ||
         FAIL(device->runtime, "the token does not describe the %s that was shared",
              noun_of(&known->key));
}

/* If the owner is another runtime of this process, takes its address or event. */
static bool look_for_owner(struct share *share) {
  bool agrees = true;
  pthread_mutex_lock(&shares_lock);
  LIST_EACH (at, &shares) {
    const struct share *owner = SHARE_AT(at);
    if (owner->key.id != share->key.id || !owner->is_owned)
      continue;
    agrees = check_agreement(owner, share->device, &share->key);
    share->is_borrowed = true;
    share->block.address = owner->block.address;
    share->event = owner->event;
  }
  pthread_mutex_unlock(&shares_lock);
  return agrees;
}

/* The driver maps all of the chunk that it cut a small block from, but gives the block's address.
   The range may be that of either. */
static bool map_memory(struct share *share) {
  struct device *device = share->device;
  CUdeviceptr address = 0, start = 0;
  size_t extent = 0;
  if (!CREATE(device, IpcOpenMemHandle, &address, share->key.handle.memory,
              CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS))
    return false;
  share->block.address = (void *)address;
  share_resource(share)->destroy_blocks = true;
  if (!CALL(device, MemGetAddressRange, &start, &extent, address))
    return false;
  size_t room = start + extent - address;
  return share->key.size <= room ||
         FAIL(device->runtime, "the token claims %zu bytes, and the shared memory ends after %zu",
              share->key.size, room);
}

static bool open_handle(struct share *share) {
  return share->key.is_event
             ? CREATE(share->device, IpcOpenEventHandle, &share->event, share->key.handle.event)
             : map_memory(share);
}

static struct share *find_own(const struct runtime *runtime, uint64_t id) {
  struct share *found = NULL;
  pthread_mutex_lock(&shares_lock);
  LIST_EACH (at, &shares) {
    struct share *share = SHARE_AT(at);
    if (share->key.id == id && share->device->runtime == runtime && share->is_complete)
      found = share;
  }
  pthread_mutex_unlock(&shares_lock);
  return found;
}

static struct share *open_again(struct share *share, const struct device *device,
                                const struct share_key *key) {
  if (!check_offer(device->runtime, key) || !check_agreement(share, device, key))
    return NULL;
  if (share_resource(share)->references > 0)
    resource_retain(share_resource(share));
  else
    reclaim_cancel(share_resource(share));
  return share;
}

struct share *share_open(struct device *device, const struct share_key *key) {
  struct runtime *runtime = device->runtime;
  if (!runtime_outside_capture(runtime, "open what is shared") || !device_usable(device))
    return NULL;
  reclaim(runtime);
  struct share *share = find_own(runtime, key->id);
  if (share)
    return open_again(share, device, key);
  share = new_share(device, false, key);
  if (!share)
    return NULL;
  /* The offer is checked last, since an owner on another thread may leave the list at any time. */
  bool is_open = enlist(share) && look_for_owner(share) && check_offer(runtime, key) &&
                 (share->is_borrowed || open_handle(share));
  if (!is_open && !share_resource(share)->destroy_blocks)
    delist(share); /* nothing is mapped, so the owner need not wait for our next reclaim */
  return complete(share, is_open);
}

bool shares_have_mapped(const struct runtime *runtime, const void *address) {
  bool found = false;
  pthread_mutex_lock(&shares_lock);
  LIST_EACH (at, &shares) {
    const struct share *share = SHARE_AT(at);
    if (share->device->runtime == runtime && !share->is_owned && !share->is_borrowed)
      found |= (uintptr_t)address - (uintptr_t)share->block.address < share->key.size;
  }
  pthread_mutex_unlock(&shares_lock);
  return found;
}

bool share_has_owner(const struct share *share) {
  return share->is_owned || lease_is_held(share->key.id, LEASE_KEPT);
}

bool share_check_owner(const struct share *share) {
  return share_has_owner(share) ||
         FAIL_AS(share->device->runtime, ERROR_OTHER,
                 "the process that made the shared %s has ended", noun_of(&share->key));
}
