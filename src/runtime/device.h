/* A device as one runtime sees it, and the checked way to call the driver on it. */
#ifndef LUA_CUDA_DEVICE_H
#define LUA_CUDA_DEVICE_H

#include "runtime/memory/pool.h"
#include "runtime/runtime.h"

#include <stdatomic.h>

#define MAX_DEVICES 64

/* A primary context: shared by the process and never released. */
struct context {
  _Atomic(CUcontext) handle;
  _Atomic(CUresult) fault;
};

struct device {
  struct runtime *runtime;
  struct context *context;
  int ordinal;
  CUdevice handle;
  int major, minor;
  size_t total_memory;
  bool launched_clusters;
  uint64_t peers;          /* a bit for each device whose memory the program has let this one use */
  struct clock *signalled; /* for the check for races: all work before a shared event's record */

  struct stream *default_stream;
  struct stream *service_stream; /* zeroing and blocking copies, clear of the user's work */
  struct link spare_streams;
  struct partitions *partitions;        /* NULL until a stream is confined: see partition.h */
  struct pool pools[MEMORY_KIND_COUNT]; /* host memory has none */
};

struct device_identity {
  char name[256];
  CUuuid uuid;
};

bool runtime_start_driver(struct runtime *runtime);
struct device *runtime_device(struct runtime *runtime, int64_t ordinal);
void device_free(struct device *device);

/* These need no context, and still work after a fault. */
bool device_identify(struct device *device, struct device_identity *identity);
bool device_attribute(struct device *device, int attribute, int *value);

/* Made on first use. */
CUcontext device_primary_context(struct device *device);

bool device_memory_info(struct device *device, size_t *free_bytes, size_t *total_bytes);

bool device_get_limit(struct device *device, CUlimit limit, size_t *value);
bool device_set_limit(struct device *device, CUlimit limit, size_t value);

/* For a host: leaves the context current past runtime_leave, and gives the one that was. */
bool device_make_current(struct device *device, CUcontext *previous);

/* The device whose primary context this is. */
struct device *device_of_context(struct runtime *runtime, CUcontext context);

/* After a sticky error or a fork, nothing can be asked of the driver or given back to it. */
static inline bool device_lost(const struct device *device) {
  return driver_lost_to_fork ||
         atomic_load_explicit(&device->context->fault, memory_order_relaxed) != CUDA_SUCCESS;
}

void device_report_loss(struct device *device);
void device_report_result(struct device *device, const char *call, CUresult result);
bool device_claim_context(struct device *device);

static inline bool device_usable(struct device *device) {
  return !device_lost(device) || (device_report_loss(device), false);
}

/* Makes the device's context current. That is enough for queuing work, which is allowed even while
   another thread captures a graph. */
static inline bool device_enter_context(struct device *device) {
  return device_usable(device) &&
         (device->runtime->entered == device || device_claim_context(device));
}

/* Also relaxes the thread's capture mode. Otherwise a poll, an allocation or a free of ours would
   fail during a host's capture in global mode, on any thread, and would ruin that capture. */
bool device_enter(struct device *device);

static inline bool device_check(struct device *device, const char *call, CUresult result) {
  return result == CUDA_SUCCESS || (device_report_result(device, call, result), false);
}

/* Calls the driver, for the few calls that need no context. */
#define ASK(device, name, ...) device_check(device, "cu" #name, cu.name(__VA_ARGS__))

/* Calls the driver in the device's context. */
#define CALL(device, name, ...) (device_enter(device) && ASK(device, name, __VA_ARGS__))

/* For a call whose first parameter receives a new handle. A failed call leaves garbage there. */
#define CREATE(device, name, handle, ...)                                                          \
  (CALL(device, name, handle, __VA_ARGS__) || (*(handle) = 0, false))

/* Gives a handle back; true when it need not be tried again. */
#define GIVE_BACK(device, name, handle)                                                            \
  (!(handle) || CALL(device, name, handle) || device_lost(device))

/* Also clears the handle, for a `destroy` that may fail at a later step and run again. */
#define DESTROY(device, name, handle) (GIVE_BACK(device, name, *(handle)) && (*(handle) = 0, true))

#endif
