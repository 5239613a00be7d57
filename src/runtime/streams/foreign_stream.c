#include "runtime/streams/foreign_stream.h"

#include "runtime/reclaim.h"

static bool is_default_stream(CUstream handle) {
  return handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

/* The default streams belong to the context that the host made current, so this must ask before
   anything else enters one of ours. */
static struct device *find_stream_device(struct device *current, CUstream handle) {
  CUcontext context = NULL;
  bool known = is_default_stream(handle) ? ASK(current, CtxGetCurrent, &context)
                                         : ASK(current, StreamGetCtx, handle, &context);
  if (!known)
    return NULL;
  if (!context)
    return current;
  struct device *device = device_of_context(current->runtime, context);
  if (!device)
    runtime_prefix_error(current->runtime, "cannot borrow the stream: ");
  return device;
}

struct stream *foreign_borrow_stream(struct device *current, CUstream handle) {
  CUstream named = handle ? handle : CU_STREAM_LEGACY;
  struct device *device = find_stream_device(current, named);
  if (!device)
    return is_default_stream(named) ? NULL : stream_adopt_confined(current, named);
  reclaim(device->runtime);
  return stream_adopt(device, named);
}
