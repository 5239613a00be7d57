#include "runtime/device.h"

#include "cuda/result.h"
#include "runtime/streams/stream.h"

#include <stdlib.h>

static struct context contexts[MAX_DEVICES];

bool runtime_start_driver(struct runtime *runtime) {
  if (driver_lost_to_fork)
    return FAIL_AS(runtime, ERROR_DEVICE_LOST, "%s", driver_fork_problem);
  if (runtime->devices)
    return true;
  const struct driver_status *status = driver_start();
  if (*status->problem)
    return FAIL_AS(runtime, ERROR_OTHER, "%s", status->problem);
  int count = status->device_count < MAX_DEVICES ? status->device_count : MAX_DEVICES;
  runtime->devices = runtime_calloc(runtime, (size_t)count, sizeof(struct device *));
  runtime->device_count = runtime->devices ? count : 0;
  return runtime->devices != NULL;
}

static struct device *device_new(struct runtime *runtime, int ordinal) {
  struct device *device = runtime_calloc(runtime, 1, sizeof *device);
  if (!device)
    return NULL;
  device->runtime = runtime;
  device->context = &contexts[ordinal];
  device->ordinal = ordinal;
  list_init(&device->spare_streams);
  for (int kind = 0; kind < MEMORY_KIND_COUNT; kind++)
    pool_init(&device->pools[kind], device, kind);
  if (ASK(device, DeviceGet, &device->handle, ordinal) &&
      ASK(device, DeviceTotalMem, &device->total_memory, device->handle) &&
      device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &device->major) &&
      device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &device->minor))
    return device;
  free(device);
  return NULL;
}

struct device *runtime_device(struct runtime *runtime, int64_t ordinal) {
  if (!runtime_start_driver(runtime))
    return NULL;
  if (ordinal < 0 || ordinal >= runtime->device_count) {
    runtime_set_error(runtime, ERROR_ARGUMENT,
                      "no device %lld: this machine has %d, numbered from 0", (long long)ordinal,
                      runtime->device_count);
    return NULL;
  }
  if (!runtime->devices[ordinal])
    runtime->devices[ordinal] = device_new(runtime, (int)ordinal);
  return runtime->devices[ordinal];
}

void device_free(struct device *device) {
  if (!device)
    return;
  LIST_EACH (at, &device->spare_streams) {
    free(CONTAINER(at, struct stream, in_runtime));
  }
  partitions_free(device);
  clock_assign(&device->signalled, NULL);
  free(device);
}

bool device_identify(struct device *device, struct device_identity *identity) {
  return runtime_start_driver(device->runtime) &&
         ASK(device, DeviceGetName, identity->name, sizeof identity->name, device->handle) &&
         ASK(device, DeviceGetUuid, &identity->uuid, device->handle);
}

bool device_attribute(struct device *device, int attribute, int *value) {
  return runtime_start_driver(device->runtime) &&
         ASK(device, DeviceGetAttribute, value, attribute, device->handle);
}

bool device_memory_info(struct device *device, size_t *free_bytes, size_t *total_bytes) {
  return CALL(device, MemGetInfo, free_bytes, total_bytes);
}

bool device_get_limit(struct device *device, CUlimit limit, size_t *value) {
  return CALL(device, CtxGetLimit, value, limit);
}

bool device_set_limit(struct device *device, CUlimit limit, size_t value) {
  struct runtime *runtime = device->runtime;
  if (!runtime_outside_capture(runtime, "set a limit"))
    return false;
  if (CALL(device, CtxSetLimit, limit, value))
    return true;
  if (runtime->result != CUDA_ERROR_INVALID_VALUE)
    return false;
  bool is_fixed_by_use = limit == CU_LIMIT_MALLOC_HEAP_SIZE || limit == CU_LIMIT_PRINTF_FIFO_SIZE;
  return FAIL(runtime, "the device refuses %zu (CUDA_ERROR_INVALID_VALUE): %s", value,
              is_fixed_by_use ? "it is out of range, or a kernel that uses this memory has run"
                              : "it is out of range");
}

/* Two threads may both retain the context: they get the same one. */
CUcontext device_primary_context(struct device *device) {
  CUcontext handle = atomic_load_explicit(&device->context->handle, memory_order_acquire);
  if (handle)
    return handle;
  if (!ASK(device, DevicePrimaryCtxRetain, &handle, device->handle))
    return NULL;
  atomic_store_explicit(&device->context->handle, handle, memory_order_release);
  return handle;
}

struct device *device_of_context(struct runtime *runtime, CUcontext context) {
  for (int ordinal = 0; ordinal < runtime->device_count; ordinal++) {
    struct device *device = runtime_device(runtime, ordinal);
    unsigned flags = 0;
    int active = 0;
    /* Retaining an inactive context would create it, on a device nobody asked for. */
    if (!device || !ASK(device, DevicePrimaryCtxGetState, device->handle, &flags, &active))
      return NULL;
    if (active && device_primary_context(device) == context)
      return device;
  }
  runtime_set_error(runtime, ERROR_ARGUMENT,
                    "it belongs to a context that is no device's primary context; "
                    "use the CUDA runtime API or cuDevicePrimaryCtxRetain");
  return NULL;
}

static bool switch_context(struct device *device) {
  struct runtime *runtime = device->runtime;
  CUcontext ours = device_primary_context(device);
  CUcontext current = NULL;
  if (!ours || !ASK(device, CtxGetCurrent, &current))
    return false;
  if (current != ours) {
    if (!ASK(device, CtxSetCurrent, ours))
      return false;
    /* A thread with no context keeps device 0's, which is where CUDA would start it anyway. */
    if (!runtime->restores_context && (current || device->ordinal != 0)) {
      runtime->restores_context = true;
      runtime->host_context = current;
    }
  }
  runtime->entered = device;
  return true;
}

/* The context is usually still current from the last call, and then this only asks the driver. */
bool device_claim_context(struct device *device) {
  CUcontext ours = atomic_load_explicit(&device->context->handle, memory_order_acquire);
  CUcontext current = NULL;
  if (!ours || cu.CtxGetCurrent(&current) != CUDA_SUCCESS || current != ours)
    return switch_context(device);
  device->runtime->entered = device;
  return true;
}

bool device_make_current(struct device *device, CUcontext *previous) {
  if (!device_usable(device) || !ASK(device, CtxGetCurrent, previous) ||
      !device_claim_context(device))
    return false;
  device->runtime->restores_context = false;
  return true;
}

bool device_enter(struct device *device) {
  struct runtime *runtime = device->runtime;
  if (!device_enter_context(device))
    return false;
  if (!runtime->restores_capture_mode) {
    runtime->host_capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    runtime->restores_capture_mode =
        ASK(device, ThreadExchangeStreamCaptureMode, &runtime->host_capture_mode);
  }
  return runtime->restores_capture_mode;
}

void device_report_loss(struct device *device) {
  struct runtime *runtime = device->runtime;
  if (driver_lost_to_fork) {
    runtime_set_error(runtime, ERROR_DEVICE_LOST, "%s", driver_fork_problem);
    return;
  }
  CUresult fault = atomic_load(&device->context->fault);
  runtime_set_error(runtime, ERROR_DEVICE_LOST, "device %d has faulted: %s (%s).", device->ordinal,
                    result_name(fault), result_cause(fault));
  if (device->launched_clusters && fault != CUDA_ERROR_ASSERT)
    runtime_append_error(runtime, " In a cluster launch, the usual cause is a block that exits "
                                  "while a peer still reads its shared memory: end the kernel "
                                  "with a cluster barrier.");
  runtime_append_error(runtime, " The process must restart before it can use this device again");
  runtime->result = fault;
}

void device_report_result(struct device *device, const char *call, CUresult result) {
  if (result_is_sticky(result)) {
    CUresult none = CUDA_SUCCESS;
    atomic_compare_exchange_strong(&device->context->fault, &none, result);
    device_report_loss(device);
    return;
  }
  enum error_kind kind = ERROR_OTHER;
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    kind = ERROR_OUT_OF_MEMORY;
  else if (result == CUDA_ERROR_INVALID_CLUSTER_SIZE)
    kind = ERROR_LAUNCH;
  runtime_set_error(device->runtime, kind, "%s failed: %s (%s)", call, result_name(result),
                    result_cause(result));
  device->runtime->result = result;
}
