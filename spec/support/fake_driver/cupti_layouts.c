/* Where the toolkit has CUPTI's header, this compiles only if src/cuda/cupti.h agrees with it. */
#include "cuda/cupti.h"

#if __has_include(<cupti_activity.h>) && __has_include(<crt/host_defines.h>)
#include <cupti_activity.h>
#include <cupti_version.h>

#define EQUAL(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours " differs")
#define SAME(ours, our_member, theirs, their_member)                                               \
  EQUAL(offsetof(struct ours, our_member), offsetof(theirs, their_member));                        \
  EQUAL(sizeof(__typeof__(((struct ours *)0)->our_member)),                                        \
        sizeof(__typeof__(((theirs *)0)->their_member)))

EQUAL(TRACE_END_OF_BUFFER, CUPTI_ERROR_MAX_LIMIT_REACHED);
EQUAL(TRACE_HAS_SUBSCRIBER, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
EQUAL(TRACE_DRIVER_CALLS, CUPTI_CB_DOMAIN_DRIVER_API);
EQUAL(TRACE_RUNTIME_CALLS, CUPTI_CB_DOMAIN_RUNTIME_API);
EQUAL(TRACE_CALL_BEGINS, CUPTI_API_ENTER);
EQUAL(TRACE_FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
EQUAL(TRACE_COPY, CUPTI_ACTIVITY_KIND_MEMCPY);
EQUAL(TRACE_FILL, CUPTI_ACTIVITY_KIND_MEMSET);
EQUAL(TRACE_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
EQUAL(TRACE_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
EQUAL(TRACE_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
EQUAL(TRACE_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
EQUAL(TRACE_ON_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD);
EQUAL(TRACE_ON_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH);

SAME(traced_call, site, CUpti_CallbackData, callbackSite);
SAME(traced_call, function, CUpti_CallbackData, functionName);
SAME(traced_call, call_id, CUpti_CallbackData, correlationId);

#define WORK(ours, theirs, id, graph)                                                              \
  SAME(ours, kind, theirs, kind);                                                                  \
  SAME(ours, start, theirs, start);                                                                \
  SAME(ours, end, theirs, end);                                                                    \
  SAME(ours, device, theirs, deviceId);                                                            \
  SAME(ours, stream, theirs, streamId);                                                            \
  SAME(ours, graph, theirs, graphId);                                                              \
  SAME(ours, id, theirs, correlationId)
#define KERNEL(theirs)                                                                             \
  WORK(traced_kernel, theirs, call_id, graph);                                                     \
  SAME(traced_kernel, registers, theirs, registersPerThread);                                      \
  SAME(traced_kernel, grid[0], theirs, gridX);                                                     \
  SAME(traced_kernel, block[0], theirs, blockX);                                                   \
  SAME(traced_kernel, static_shared, theirs, staticSharedMemory);                                  \
  SAME(traced_kernel, dynamic_shared, theirs, dynamicSharedMemory);                                \
  SAME(traced_kernel, symbol, theirs, name)
#define TRANSFER(theirs, id, graph)                                                                \
  WORK(traced_transfer, theirs, id, graph);                                                        \
  SAME(traced_transfer, bytes, theirs, bytes)
#define COPY(theirs)                                                                               \
  TRANSFER(theirs, call_id, graph);                                                                \
  SAME(traced_transfer, direction, theirs, copyKind)

KERNEL(CUpti_ActivityKernel9);
COPY(CUpti_ActivityMemcpy5);
TRANSFER(CUpti_ActivityMemset4, call_id, graph);
TRANSFER(CUpti_ActivityMemcpyPtoP4, peer.call_id, peer.graph);

#if CUPTI_API_VERSION >= 130000
KERNEL(CUpti_ActivityKernel10);
COPY(CUpti_ActivityMemcpy6);
#endif

#if CUPTI_API_VERSION >= 130500
KERNEL(CUpti_ActivityKernel11);
KERNEL(CUpti_ActivityKernel12);
KERNEL(CUpti_ActivityKernel13);
COPY(CUpti_ActivityMemcpy7);
TRANSFER(CUpti_ActivityMemset5, call_id, graph);
TRANSFER(CUpti_ActivityMemcpyPtoP5, peer.call_id, peer.graph);
#endif
#endif
