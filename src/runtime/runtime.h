/* Everything that one Lua state holds on the GPUs.

   A function of this layer that returns false or NULL has described why in `error`. It may leave
   a device's context current, so its caller ends with runtime_leave. */
#ifndef LUA_CUDA_RUNTIME_H
#define LUA_CUDA_RUNTIME_H

#include "cuda/driver.h"
#include "runtime/list.h"

#include <pthread.h>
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

struct runtime {
  struct device **devices; /* by ordinal, each made on first use */
  int device_count;

  struct device *entered; /* whose context is current, during a call */
  CUcontext host_context;
  bool restores_context;

  /* Every resource is on one of these lists, or parked on a stream. */
  struct link live;
  struct link dropped;  /* no references are left */
  struct link deferred; /* unused, but freeing it would block while the GPU works */

  struct link streams;
  struct link streams_with_parked;
  struct link idle_blocks; /* of all pools, oldest first */
  size_t owned_bytes;      /* in allocations that still have references */
  size_t dying_bytes;      /* in allocations that have none, and are not yet free */
  size_t idle_bytes;       /* in the pools */
  bool pools_disabled;
  unsigned calls_since_reclaim;

  struct graph *capture; /* the graph being captured, if any */
  uint64_t capture_count;

  /* Lets a long wait end early. `watch` gives a value that changes on an interrupt. */
  uintptr_t (*watch)(void *subject);
  void *watched;

  /* Other threads reach a runtime only to return loans, under this lock. */
  pthread_mutex_t loan_lock;
  _Atomic(struct loan *) returned_loans;
  size_t loan_count;
  bool closed, settling;
  bool destroying; /* everything is being freed, in no order */

  CUresult result; /* behind `error`; CUDA_SUCCESS when the driver was not the cause */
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

/* Puts text before and after the current error. */
void runtime_prefix_error(struct runtime *runtime, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void runtime_append_error(struct runtime *runtime, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Zeroed host memory for the runtime's own records. */
void *runtime_calloc(struct runtime *runtime, size_t count, size_t size);

/* Refuses `action` ("allocate memory") while a graph is being captured. */
bool runtime_outside_capture(struct runtime *runtime, const char *action);

/* Gives the thread back the context that the host had made current. */
static inline void runtime_leave(struct runtime *runtime) {
  runtime->entered = NULL;
  if (runtime->restores_context) {
    runtime->restores_context = false;
    cu.CtxSetCurrent(runtime->host_context);
  }
}

double monotonic_seconds(void);

#endif
