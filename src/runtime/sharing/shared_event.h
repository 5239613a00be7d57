/* Events that several processes can record and wait for.

   The last record may be another process's, so such an event vouches for none of our submissions.
   It has no points, and its stream is an empty one that only gives the watcher a place for it. Each
   of our records is also made on `own_record`, a plain event, which does vouch. */
#ifndef LUA_CUDA_SHARED_EVENT_H
#define LUA_CUDA_SHARED_EVENT_H

#include "runtime/sharing/share.h"
#include "runtime/streams/event.h"

struct event *shared_event_new(struct device *device);
struct event *shared_event_open(struct device *device, const struct share_key *key);

/* As event_record, event_precede and wait_for_event. */
bool shared_event_record(struct event *event, struct stream *stream);
bool shared_event_precede(struct event *event, struct stream *stream);
bool shared_event_wait(struct event *event, double timeout, bool *done);

/* For one that has no references left. Never calls the driver. */
void shared_event_drop(struct event *event);

#endif
