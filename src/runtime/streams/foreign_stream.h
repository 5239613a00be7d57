/* Streams that a host program or another library made. */
#ifndef LUA_CUDA_RUNTIME_STREAMS_FOREIGN_STREAM_H
#define LUA_CUDA_RUNTIME_STREAMS_FOREIGN_STREAM_H

#include "runtime/streams/stream.h"

/* A default stream (null, legacy or per-thread) is that of the thread's context, or of `current`
   on a thread that has none. */
struct stream *foreign_borrow_stream(struct device *current, CUstream handle);

#endif
