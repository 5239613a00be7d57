#include "runtime/libraries/fourier.h"

#include "runtime/reclaim.h"

/* A guess at its tables and kernels, whose size cuFFT does not tell. */
#define PLAN_WEIGHT ((size_t)1 << 20)

struct fourier_plan {
  struct library_plan base;
  bool has_handle;
  int handle, direction;
};

#define FFT(plan, name, ...)                                                                       \
  library_check((plan)->base.device, LIBRARY_FFT, "cufft" #name, cufft.name(__VA_ARGS__))

static bool destroy_plan(struct resource *resource) {
  struct fourier_plan *plan = (struct fourier_plan *)resource;
  if (plan->has_handle && !device_lost(plan->base.device)) {
    if (!device_enter(plan->base.device))
      return false;
    cufft.Destroy(plan->handle);
  }
  resource_free(resource);
  return true;
}

static const struct resource_kind plan_kind = {.destroy = destroy_plan};

static bool enqueue(struct library_plan *base, void **arrays, void *workspace, CUstream stream) {
  struct fourier_plan *plan = (struct fourier_plan *)base;
  return FFT(plan, SetStream, plan->handle, stream) &&
         (!workspace || FFT(plan, SetWorkArea, plan->handle, workspace)) &&
         FFT(plan, XtExec, plan->handle, arrays[1], arrays[0], plan->direction);
}

static bool prepare(struct fourier_plan *plan, struct fourier fourier) {
  /* Without extents, cuFFT takes one signal after another, and ignores strides and distances. */
  long long *extents = fourier.is_batch_last ? fourier.lengths : NULL;
  long long stride = fourier.is_batch_last ? fourier.batch : 1;
  int input = library_data_type(fourier.input), output = library_data_type(fourier.output);
  plan->has_handle = device_enter(plan->base.device) && FFT(plan, Create, &plan->handle);
  return plan->has_handle && FFT(plan, SetAutoAllocation, plan->handle, false) &&
         FFT(plan, XtMakePlanMany, plan->handle, fourier.rank, fourier.lengths, extents, stride, 1,
             input, extents, stride, 1, output, fourier.batch, &plan->base.workspace_size,
             dtype_is_complex(fourier.input) ? input : output);
}

struct library_plan *fourier_plan_new(struct device *device, const struct fourier *fourier) {
  reclaim(device->runtime);
  struct fourier_plan *plan = resource_new(device->runtime, &plan_kind, sizeof *plan);
  if (!plan)
    return NULL;
  plan->base.resource.destroy_blocks = true;
  plan->base.device = device;
  plan->base.array_count = 2;
  plan->base.spoils_input = !dtype_is_complex(fourier->output);
  plan->base.enqueue = enqueue;
  plan->direction = fourier->is_inverse ? FFT_INVERSE : FFT_FORWARD;
  resource_set_weight(&plan->base.resource, PLAN_WEIGHT);
  if (prepare(plan, *fourier))
    return &plan->base;
  resource_release(&plan->base.resource);
  return NULL;
}
