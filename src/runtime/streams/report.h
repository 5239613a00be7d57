/* Reports, which kernels fill in when a check fails, and the watch that the host keeps on them.

   A stream has one for its launches, and a graph one for those that it captured. The host looks at
   the watched ones whenever it learns that work has finished, so a launch needs no event.

   A communicator has one too, which a thread of the host fills in before it aborts the work. */
#ifndef LUA_CUDA_REPORT_H
#define LUA_CUDA_REPORT_H

#include "runtime/streams/failure.h"

struct report {
  struct resource resource;
  struct device *device;
  struct allocation *pinned, *claimed; /* what a lua_cuda_reporter points to */
  struct failure *failure;             /* made ahead, so that noticing cannot fail */
  _Atomic(const char *) *verdict;      /* a keeper's failure, in place of `pinned`; or NULL */
  bool is_noticed;
  struct link watches;
  struct link in_runtime; /* while it has watches */
};

/* Before stream_begin, for a launch that can fail: the report that it is to use. The stream, or the
   graph being captured, keeps it. */
struct report *report_for_launch(struct stream *stream);

/* One that counts as filled in once `*verdict` is a message. It can fail only once. */
struct report *report_new_for_host(struct device *device, _Atomic(const char *) *verdict);

/* Before stream_begin: empties the report in stream order, if it is new or has been raised. */
bool report_arm(struct report *report, struct stream *stream);

/* After stream_begin: the latest submission to `stream` may fill the report in. */
bool report_watch(struct report *report, struct stream *stream);

struct lua_cuda_reporter report_reporter(const struct report *report, uint64_t number);

/* Call before `stream` waits for submission `number` of `other`, whose failure it then shares. */
bool reports_follow(struct stream *stream, const struct stream *other, uint64_t number);

/* Call whenever a stream's `completed` has grown, before any stamp is forgotten. */
void reports_look(struct runtime *runtime);

/* The earliest failure that is noticed but not raised, and spoils submission `number`; or NULL. */
struct failure *stream_failure(const struct stream *stream, uint64_t number);

/* After a wait: these raise a failure of the work that was waited for, if there is one. */
bool stream_check_failures(const struct stream *stream, uint64_t number);
bool device_check_failures(const struct device *device);

/* Ends the watch on a report whose failure has been raised. */
void report_retire(struct report *report);

/* For a caller that tells the program of the failure itself: poisons what is in doubt. */
void report_count_as_raised(struct report *report);

/* For a stream that is destroyed. Its failures are left for the device to raise. */
void reports_leave_stream(struct stream *stream);

/* For a runtime that closes: warns of each failure that was never raised. */
void reports_close(struct runtime *runtime);

#endif
