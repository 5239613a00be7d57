#include "runtime/kernels/work_queue.h"

#include "runtime/kernels/occupancy.h"
#include "runtime/memory/transfer.h"
#include "runtime/reclaim.h"

#include <stdlib.h>
#include <string.h>

/* lua_cuda::work_queue in cluster.cuh. */
struct queue_parameter {
  void *tickets;
  uint32_t clusters[3];
  uint32_t hardware;
};

static bool destroy_queue(struct resource *resource) {
  struct work_queue *queue = (struct work_queue *)resource;
  for (struct counter *counter; (counter = queue->counters); free(counter)) {
    queue->counters = counter->next;
    resource_release_held(resource, &counter->memory->resource);
  }
  resource_free(resource);
  return true;
}

static const struct resource_kind queue_kind = {.destroy = destroy_queue};

struct work_queue *work_queue_new(struct runtime *runtime, bool hardware) {
  reclaim_sometimes(runtime);
  struct work_queue *queue = resource_new(runtime, &queue_kind, sizeof *queue);
  if (queue)
    queue->hardware = hardware;
  return queue;
}

static struct allocation *new_counter(struct device *device) {
  return allocation_new(device->runtime, MEMORY_DEVICE, device, sizeof(uint64_t), true);
}

/* With a reference for the caller. A captured launch gets its own, as graphs go to any stream. */
static struct allocation *take_counter(struct work_queue *queue, const struct stream *stream) {
  struct runtime *runtime = queue->resource.runtime;
  if (runtime->capture)
    return new_counter(stream->device);
  struct counter *counter = queue->counters;
  while (counter && counter->stream != stream)
    counter = counter->next;
  if (!counter) {
    counter = runtime_calloc(runtime, 1, sizeof *counter);
    struct allocation *memory = counter ? new_counter(stream->device) : NULL;
    if (!memory) {
      free(counter);
      return NULL;
    }
    *counter = (struct counter){queue->counters, stream, memory};
    queue->counters = counter;
  }
  resource_retain(&counter->memory->resource);
  return counter->memory;
}

static bool shrink_to_resident(struct launch_plan *plan, const struct stream *stream) {
  int resident = 0;
  if (!occupancy_clusters(plan, stream, &resident))
    return false;
  /* With none resident, the driver's refusal of one cluster says why. */
  uint64_t wanted = volume(plan->clusters), most = resident > 0 ? (uint64_t)resident : 1;
  launch_plan_set_grid(plan, (uint32_t)(wanted < most ? wanted : most), 1, 1);
  return true;
}

/* A kernel that fails leaves its counter above zero, and poisoned. The host cannot look at the
   poison between a graph's replays, so a graph whose kernel can fail always zeroes it. */
static bool reset_after_failure(struct allocation *counter, const struct launch_plan *plan,
                                struct stream *stream) {
  bool may_be_drawn = stream->capture_bit ? plan->function->reporter_position > 0
                                          : counter->resource.tracker->poison != NULL;
  return !may_be_drawn ||
         transfer_fill(&(struct span){counter, .size = counter->size}, &(char){0}, 1, stream);
}

bool work_queue_launch(struct work_queue *queue, void *value, struct launch_plan *plan,
                       struct stream *stream, void **parameters, struct use *uses,
                       size_t use_count) {
  struct device *device = stream->device;
  struct queue_parameter parameter = {.hardware = queue->hardware};
  memcpy(parameter.clusters, plan->clusters, sizeof parameter.clusters);
  if (queue->hardware) {
    memcpy(value, &parameter, sizeof parameter);
    return device->major >= 10
               ? launch(plan, stream, parameters, uses, use_count)
               : FAIL_AS(device->runtime, ERROR_LAUNCH,
                         "a WorkQueue with hardware = true needs sm_100, and device %d is sm_%d%d",
                         device->ordinal, device->major, device->minor);
  }
  struct allocation *counter =
      shrink_to_resident(plan, stream) ? take_counter(queue, stream) : NULL;
  if (!counter)
    return false;
  bool launched = allocation_settle(counter, NULL) && reset_after_failure(counter, plan, stream);
  parameter.tickets = counter->address;
  memcpy(value, &parameter, sizeof parameter);
  uses[use_count] = allocation_use(counter, true);
  launched = launched && launch(plan, stream, parameters, uses, use_count + 1);
  resource_release(&counter->resource);
  return launched;
}
