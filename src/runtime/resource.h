/* What every GPU object shares: references, and a record of the work that still uses it. */
#ifndef LUA_CUDA_RESOURCE_H
#define LUA_CUDA_RESOURCE_H

#include "runtime/runtime.h"

struct resource;
struct stream;

struct resource_kind {
  /* Frees the resource. False means that the driver refused: it is intact, and is tried later. */
  bool (*destroy)(struct resource *resource);
  /* Optional: checks that `stream` may use the resource, and orders the stream after its set-up. */
  bool (*prepare)(struct resource *resource, struct stream *stream);
  /* Optional: the last reference has gone. Must not call the driver. */
  void (*dropped)(struct resource *resource);
};

/* The last submissions on one stream that used a resource, and that may have written to it. */
struct stamp {
  struct stream *stream;
  uint64_t used, written;
};

#define INLINE_STAMPS 2

struct resource {
  struct link link;
  const struct resource_kind *kind;
  struct runtime *runtime;
  size_t references;
  bool is_ready;       /* `prepare` has nothing left to do, for any stream */
  bool destroy_blocks; /* the driver waits for the whole device when it frees this */

  struct resource *record; /* whose stamps count: itself, or a variable's program */
  struct stamp *stamps;
  unsigned stamp_count, stamp_capacity;
  struct stamp *last_stamp; /* where the last search ended, or NULL */
  struct stamp inline_stamps[INLINE_STAMPS];

  uint64_t parked_until;
  uint64_t capture_id; /* the last capture that retained it, and where */
  size_t capture_slot;
};

struct use {
  struct resource *resource;
  bool writes;
};

/* Both start with one reference. */
void resource_init(struct resource *resource, struct runtime *runtime,
                   const struct resource_kind *kind);
void *resource_new(struct runtime *runtime, const struct resource_kind *kind, size_t size);

/* The last step of a `destroy`, before the memory is freed or reused. */
void resource_finish(struct resource *resource);
void resource_free(struct resource *resource);

static inline void resource_retain(struct resource *resource) { resource->references++; }

/* Never calls the driver, so it is safe in a finalizer, in a capture and after a failure. */
void resource_release(struct resource *resource);

/* How a `destroy` lets go of what its resource holds, which a closing runtime may have freed. */
static inline void resource_release_held(struct resource *holder, struct resource *held) {
  if (!holder->runtime->destroying)
    resource_release(held);
}

struct stamp *resource_find_stamp(struct resource *record, struct stream *stream);

/* The stamp of `stream`, made if need be. */
static inline struct stamp *resource_stamp(struct resource *record, struct stream *stream) {
  struct stamp *last = record->last_stamp;
  return last && last->stream == stream ? last : resource_find_stamp(record, stream);
}

/* Keeps the stamps to those of busy streams, so that their number does not grow with history. */
void resource_forget_finished(struct resource *record);

#endif
