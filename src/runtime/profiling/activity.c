#include "runtime/profiling/activity.h"

#include "cuda/cupti.h"

#include <string.h>

static struct activity activity_of_kernel(const struct traced_kernel *kernel) {
  struct activity work = {.kind = ACTIVITY_KERNEL,
                          .call_id = kernel->call_id,
                          .graph = kernel->graph,
                          .device = kernel->device,
                          .stream = kernel->stream,
                          .start = kernel->start,
                          .end = kernel->end,
                          .name = kernel->symbol,
                          .bytes =
                              (uint64_t)kernel->static_shared + (uint64_t)kernel->dynamic_shared,
                          .registers = kernel->registers};
  memcpy(work.grid, kernel->grid, sizeof work.grid);
  memcpy(work.block, kernel->block, sizeof work.block);
  return work;
}

static const char *name_of_transfer(const struct traced_transfer *transfer) {
  if (transfer->kind != TRACE_COPY)
    return transfer->kind == TRACE_FILL ? "fill" : "copy between devices";
  switch (transfer->direction) {
  case TRACE_TO_DEVICE:
    return "copy to device";
  case TRACE_TO_HOST:
    return "copy to host";
  case TRACE_ON_DEVICE:
    return "copy on device";
  case TRACE_ON_HOST:
    return "copy on host";
  default:
    return "copy";
  }
}

static struct activity activity_of_transfer(const struct traced_transfer *transfer) {
  bool is_peer = transfer->kind == TRACE_PEER_COPY;
  return (struct activity){.kind = transfer->kind == TRACE_FILL ? ACTIVITY_FILL : ACTIVITY_COPY,
                           .call_id = is_peer ? transfer->peer.call_id : transfer->call_id,
                           .graph = is_peer ? transfer->peer.graph : transfer->graph,
                           .device = transfer->device,
                           .stream = transfer->stream,
                           .start = transfer->start,
                           .end = transfer->end,
                           .name = name_of_transfer(transfer),
                           .bytes = transfer->bytes};
}

bool activity_read(const void *record, struct activity *activity) {
  int kind = *(const int *)record;
  if (kind == TRACE_KERNEL)
    *activity = activity_of_kernel(record);
  else if (kind == TRACE_COPY || kind == TRACE_FILL || kind == TRACE_PEER_COPY)
    *activity = activity_of_transfer(record);
  else
    return false;
  return true;
}
