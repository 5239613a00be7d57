#include "runtime/libraries/library_plan.h"

#include "runtime/reclaim.h"
#include "runtime/streams/capture.h"
#include "runtime/streams/queue_limit.h"
#include "runtime/streams/submission.h"

/* A run may be several kernels. */
#define EXTRA_SLOTS 3

/* With less free than this, a library may be unable to load its kernels. */
#define SCARCE_BYTES ((size_t)512 << 20)

int library_data_type(enum dtype dtype) {
  static const int types[DTYPE_COUNT] = {
      [DTYPE_FLOAT16] = DATA_FLOAT16,     [DTYPE_BFLOAT16] = DATA_BFLOAT16,
      [DTYPE_FLOAT32] = DATA_FLOAT32,     [DTYPE_FLOAT64] = DATA_FLOAT64,
      [DTYPE_COMPLEX64] = DATA_COMPLEX64, [DTYPE_COMPLEX128] = DATA_COMPLEX128};
  return types[dtype];
}

/* A status says little: a fault or a lack of memory is mostly an "internal error". So this asks the
   driver about both. */
void library_report_status(struct device *device, enum math_library library, const char *call,
                           int status) {
  struct runtime *runtime = device->runtime;
  size_t free_bytes = 0, total_bytes = 0;
  if (!device_memory_info(device, &free_bytes, &total_bytes))
    return;
  runtime_set_error(runtime, ERROR_OTHER, "%s failed: %s (%d)", call,
                    math_library_status_name(library, status), status);
  if (status == (library == LIBRARY_BLAS ? BLAS_ALLOC_FAILED : FFT_ALLOC_FAILED) ||
      free_bytes < SCARCE_BYTES) {
    runtime_append_error(runtime, "; %zu of the device's %zu bytes are free", free_bytes,
                         total_bytes);
    runtime->error_kind = ERROR_OUT_OF_MEMORY;
    runtime->result = CUDA_ERROR_OUT_OF_MEMORY;
  }
}

static bool submit(struct library_plan *plan, const struct span *arrays,
                   struct allocation *workspace, struct stream *stream) {
  struct use uses[MOST_LIBRARY_ARRAYS + 2] = {{.resource = &plan->resource}};
  void *addresses[MOST_LIBRARY_ARRAYS] = {0};
  size_t count = 1;
  for (int i = 0; i < plan->array_count; i++) {
    if (!allocation_settle_in_reach(arrays[i].allocation, stream))
      return false;
    uses[count++] = allocation_use(arrays[i].allocation, i == 0 || plan->spoils_input);
    addresses[i] = span_address(&arrays[i]);
  }
  if (workspace && !allocation_settle(workspace, stream))
    return false;
  if (workspace)
    uses[count++] = allocation_use(workspace, true);
  for (size_t i = 1; i < count; i++) /* all but the plan, which streams may share */
    uses[i].ordered = true;
  /* The library may load a kernel, which another thread's capture forbids unless we are relaxed. */
  if (!queue_reserve(stream, EXTRA_SLOTS) || !stream_begin(stream, uses, count) ||
      !device_enter(stream->device))
    return false;
  capture_make_rigid(stream->device->runtime);
  bool done = plan->enqueue(plan, addresses, workspace ? workspace->address : NULL, stream->handle);
  if (!done && plan->spoils_input)
    runtime_forbid_retry(stream->device->runtime);
  return stream_end(stream, done);
}

bool library_plan_run(struct library_plan *plan, const struct span *arrays, struct stream *stream) {
  struct device *device = plan->device;
  struct runtime *runtime = device->runtime;
  if (stream->device != device)
    return FAIL(runtime, "the arrays are on device %d, and the stream on device %d",
                device->ordinal, stream->device->ordinal);
  reclaim_sometimes(runtime);
  if (plan->workspace_size == 0)
    return submit(plan, arrays, NULL, stream);
  struct allocation *workspace =
      allocation_new_temporary(MEMORY_DEVICE, stream, plan->workspace_size);
  if (!workspace)
    return false;
  bool submitted = submit(plan, arrays, workspace, stream);
  resource_release(&workspace->resource);
  return submitted;
}
