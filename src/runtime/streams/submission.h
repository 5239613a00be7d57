/* Putting work on a stream: what it must wait for, and the stamps that it leaves. */
#ifndef LUA_CUDA_SUBMISSION_H
#define LUA_CUDA_SUBMISSION_H

#include "runtime/streams/stream.h"

/* Every submission is stream_begin, the driver calls, then stream_end, with nothing reclaimed in
   between. Begin stamps what the work uses, or has the capture retain it. */
bool stream_begin(struct stream *stream, const struct use *uses, size_t count);

static inline bool stream_end(struct stream *stream, bool submitted) {
  return submitted && (!stream->borrowed || stream_mark(stream));
}

/* For work that a C host enqueues itself, and may or may not commit. */
bool stream_announce(struct stream *stream, const struct use *use);
bool stream_commit(struct stream *stream);

/* Orders later work on `stream` after submission `number` of `other`. Without an `event` that marks
   that submission, it may have to follow later ones too. */
bool stream_order_after(struct stream *stream, struct stream *other, uint64_t number,
                        CUevent event);

#endif
