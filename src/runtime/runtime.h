/* Everything that one Lua state holds on the GPUs.

   A function of this layer that returns false or NULL has described why in `error`. It may leave
   a device's context current, so its caller ends with runtime_leave. */
#ifndef LUA_CUDA_RUNTIME_H
#define LUA_CUDA_RUNTIME_H

#include "cuda/driver.h"
#include "runtime/list.h"
#include "runtime/threads.h"

#include <stdint.h>

/* What cuda.error_kind reports. */
enum error_kind {
  ERROR_OTHER,
  ERROR_ARGUMENT, /* a value, or a moment, that the call cannot accept */
  ERROR_OUT_OF_MEMORY,
  ERROR_COMPILE,
  ERROR_LAUNCH, /* the kernel or the device cannot take the launch's configuration */
  ERROR_KERNEL,
  ERROR_DEVICE_LOST,
  ERROR_INTERRUPTED,
};

/* Garbage of each sort is collected at its own pace. */
enum weight_sort { WEIGHT_OTHER, WEIGHT_LARGE_DEVICE_BLOCK, WEIGHT_DESCRIPTOR, WEIGHT_SORTS };

struct runtime {
  struct device **devices; /* by ordinal, each made on first use */
  int device_count;

  struct device *entered; /* whose context is current, during a call */
  CUcontext host_context;
  bool restores_context;
  CUstreamCaptureMode host_capture_mode;
  bool restores_capture_mode;
  bool in_host_call; /* a function of lua_cuda.h is running */

  /* Every resource is on one of these lists, or parked on a stream. */
  struct link live;
  struct link dropped;  /* no references are left */
  struct link deferred; /* unused, but freeing it would block while the GPU works */
  struct link pooled;   /* blocks that wait to be reused, oldest first */

  struct link streams;
  struct link streams_with_parked;
  size_t live_weight[WEIGHT_SORTS]; /* of the resources that have references */
  size_t pooled_bytes, idle_limit;
  size_t closed_host_bytes; /* in pinned and managed blocks that are closed, and not yet freed */
  bool pools_disabled;
  unsigned calls_since_reclaim;

  struct link watched_reports; /* that work in flight may fill in: see streams/report.h */
  struct link pending;         /* work that fused functions have put off */
  uint64_t visit_count;        /* numbers the searches through that work */
  struct link held;            /* allocations that pending work reads */

  struct capture *capture; /* the one that is running, if any */
  uint64_t capture_count;

  struct stopwatch *stopwatch; /* the one that is running, if any */
  uint64_t lap_count;          /* numbers the stopwatch's runs */
  struct recording *recording; /* of the profile that is running, if any */

  struct watcher *watcher; /* started when an event loop first waits */
  uint64_t record_count;   /* numbers the records of events */

  struct races *races; /* while races between streams are checked for */
  /* These run on between such checks, as streams and events keep their clocks. */
  uint64_t race_time, lane_count;

  struct program *copier; /* the kernel for strided copies, once the binding has compiled it */
  bool missed_copier;     /* a call failed for want of it */
  bool has_seen_failure;  /* of a kernel's check; until then nothing is poisoned */

  /* Lets a long wait end early. `watch` gives a value that changes on an interrupt. */
  uintptr_t (*watch)(void *subject);
  void *watched;

  /* Other threads reach a runtime only to return loans, under this lock. */
  pthread_mutex_t loan_lock;
  _Atomic(struct loan *) returned_loans;
  size_t loan_count;
  bool closed;      /* the Lua state has gone, and loans keep the runtime */
  bool is_attended; /* some thread is acting for the closed runtime */
  bool destroying;  /* everything is being freed, in no order */

  CUresult result;             /* that caused `error`; CUDA_SUCCESS if the driver did not */
  struct allocation *obstacle; /* pending or held memory that caused `error`, or NULL */
  enum error_kind error_kind;
  char error[1536];
};

struct runtime *runtime_new(void);

/* Waits for all work and frees everything but what is on loan, which the last loan frees. */
void runtime_close(struct runtime *runtime);
void runtime_destroy(struct runtime *runtime);

void runtime_set_error(struct runtime *runtime, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define FAIL_AS(runtime, kind, ...) (runtime_set_error(runtime, kind, __VA_ARGS__), false)
#define FAIL(runtime, ...) FAIL_AS(runtime, ERROR_ARGUMENT, __VA_ARGS__)

/* After a lack of memory, the binding frees some and calls again. This stops it, for work that
   failed half done and would go wrong if it were repeated. */
static inline void runtime_forbid_retry(struct runtime *runtime) {
  runtime->result = CUDA_ERROR_UNKNOWN;
  runtime->obstacle = NULL;
}

/* Puts text before and after the current error. */
void runtime_prefix_error(struct runtime *runtime, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void runtime_append_error(struct runtime *runtime, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Zeroed host memory for the runtime's own records. */
void *runtime_calloc(struct runtime *runtime, size_t count, size_t size);

/* Grows a list as with_room in growth.h does, and sets the error if that fails. */
void *runtime_grow(struct runtime *runtime, void *items, size_t *room, size_t wanted, size_t size);

/* Refuses `action` ("allocate memory") while a graph is being captured. */
bool runtime_outside_capture(struct runtime *runtime, const char *action);

/* Gives the thread back the context and the capture mode that the host had set. */
static inline void runtime_leave(struct runtime *runtime) {
  runtime->entered = NULL;
  if (runtime->restores_capture_mode) {
    runtime->restores_capture_mode = false;
    cu.ThreadExchangeStreamCaptureMode(&runtime->host_capture_mode);
  }
  if (runtime->restores_context) {
    runtime->restores_context = false;
    cu.CtxSetCurrent(runtime->host_context);
  }
}

/* A wait ends early if this changes while it runs. */
static inline uintptr_t runtime_interrupt_mark(const struct runtime *runtime) {
  return runtime->watch ? runtime->watch(runtime->watched) : 0;
}

size_t host_memory_size(void);

#endif
