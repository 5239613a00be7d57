/* What every GPU object shares: references, and stamps of the work that still uses it. */
#ifndef LUA_CUDA_RESOURCE_H
#define LUA_CUDA_RESOURCE_H

#include "elements/region.h"
#include "runtime/runtime.h"

struct resource;
struct stream;

struct resource_kind {
  /* Frees the resource. False means that the driver refused: it is intact, and is tried later.
     One that has `destroy_blocks` may also put it off, by returning true with nothing done. */
  bool (*destroy)(struct resource *resource);
  /* Optional: checks that `stream` may use the resource, and orders the stream after its set-up. */
  bool (*prepare)(struct resource *resource, struct stream *stream);
  /* Optional: the last reference has gone. Must not call the driver. */
  void (*dropped)(struct resource *resource);
  /* Optional: a graph that uses the resource has just been launched on `stream`. */
  bool (*replayed)(struct resource *resource, struct stream *stream);
  bool is_memory; /* work that reads it takes on its poison */
  bool is_opaque; /* memory that has no address */
};

/* The last submissions on one stream that used a resource, and that may have written to it. */
struct access {
  uint64_t used, written;
};

struct stamp {
  struct stream *stream;
  struct access any;
  struct access ordered; /* counting only operations, which other streams wait for */
};

/* The last submission that a read, or a write, must come after. */
static inline uint64_t last_conflict(struct access access, bool writes) {
  return writes ? access.used : access.written;
}

static inline void note_access(struct access *access, uint64_t number, bool writes) {
  access->used = number;
  if (writes)
    access->written = number;
}

#define INLINE_STAMPS 2

/* What the driver and this runtime spend on keeping track of one small thing. */
#define HANDLE_WEIGHT ((size_t)1 << 10)

struct resource {
  struct link link;
  const struct resource_kind *kind;
  struct runtime *runtime;
  size_t references;
  size_t weight; /* roughly the bytes that it holds, on the host and the device together */
  enum weight_sort weight_sort;
  bool is_ready;       /* `prepare` has nothing left to do, for any stream */
  bool destroy_blocks; /* the driver waits for the whole device when it frees this */

  struct resource *tracker; /* holds its stamps: itself, its block, or a variable's program */
  struct failure *poison;   /* on a tracker: the failed kernel that its contents come from */
  bool has_ordered_stamps;
  struct stamp *stamps;
  unsigned stamp_count, stamp_capacity;
  struct stamp *last_stamp; /* where the last search ended, or NULL */
  struct stamp inline_stamps[INLINE_STAMPS];
  struct link touches; /* on a tracker: see races.h */

  uint64_t parked_until; /* the submission that it waits for, on a stream's `parked` list */
  uint64_t capture_id;   /* the last capture that retained it */
  size_t capture_slot;   /* its index among the uses of that one's graph */
};

struct use {
  struct resource *resource;
  bool writes;
  bool ordered; /* by an operation, which orders itself against work on other streams */

  /* Only the check for races reads these. It passes over a use whose region is empty. */
  bool may_only_read; /* `writes` is set only because we cannot tell */
  struct region region;
};

/* Both start with one reference. */
void resource_init(struct resource *resource, struct runtime *runtime,
                   const struct resource_kind *kind);
void *resource_new(struct runtime *runtime, const struct resource_kind *kind, size_t size);

/* Serves as `dropped` for a kind that no stream stamps, and whose `destroy` calls no driver. */
void resource_destroy_at_once(struct resource *resource);

/* The last step of a `destroy`, before the memory is freed or reused. */
void resource_finish(struct resource *resource);
void resource_free(struct resource *resource);

/* For a resource that has references. */
void resource_set_weight(struct resource *resource, size_t weight);

/* Gives one reference to a resource that had none, and was not destroyed. */
void resource_revive(struct resource *resource);

static inline void resource_retain(struct resource *resource) { resource->references++; }

/* Never calls the driver, so it is safe in a finalizer, in a capture and after a failure. */
void resource_release(struct resource *resource);

/* resource_release, for use in a `destroy`. A runtime that closes frees everything in no order, so
   `held` may be gone by then. */
static inline void resource_release_held(struct resource *holder, struct resource *held) {
  if (!holder->runtime->destroying)
    resource_release(held);
}

struct stamp *resource_find_stamp(struct resource *resource, struct stream *stream);

/* The stamp of `stream`, made if need be. resource_find_stamp is its slow half. */
static inline struct stamp *resource_stamp(struct resource *resource, struct stream *stream) {
  struct stamp *last = resource->last_stamp;
  return last && last->stream == stream ? last : resource_find_stamp(resource, stream);
}

/* Whether all work on it is known to be done, or to come before later work on `stream`, which may
   be NULL. */
bool resource_is_free_for(const struct resource *resource, const struct stream *stream);

/* Keeps the stamps to those of busy streams, so that their number does not grow with history. */
void resource_forget_finished(struct resource *resource);

#endif
