#include "runtime/kernels/launch.h"

#include "runtime/kernels/occupancy.h"
#include "runtime/reclaim.h"
#include "runtime/streams/capture.h"
#include "runtime/streams/queue_limit.h"
#include "runtime/streams/submission.h"

bool launch(struct launch_plan *plan, struct stream *stream, void **parameters,
            const struct use *uses, size_t use_count) {
  struct device *device = stream->device;
  struct runtime *runtime = device->runtime;
  reclaim_sometimes(runtime);
  /* The driver would refuse these too, but only by ruining the capture. */
  if (runtime->capture && !occupancy_admits(plan))
    return false;
  if (!queue_reserve(stream, slots_for_parameters(plan->function->parameter_bytes)) ||
      !stream_begin(stream, uses, use_count))
    return false;
  plan->driver.hStream = stream->handle;
  if (!ASK(device, LaunchKernelEx, &plan->driver, plan->function->handle, parameters, NULL)) {
    occupancy_explain_refusal(plan);
    return false;
  }
  device->launched_clusters |= plan->clustered;
  if (plan->function->may_print)
    *(runtime->capture ? &runtime->capture->graph->may_print : &stream->may_print) = true;
  return stream_end(stream, true);
}
