/* A runtime's thread that polls events, and rings each one's alarm when it has passed.

   A host function in the stream would hold up the stream's later work, and is never called after a
   fault. A thread asleep in the driver can wait for one event only. So one thread polls. */
#ifndef LUA_CUDA_WATCHER_H
#define LUA_CUDA_WATCHER_H

#include "runtime/streams/event.h"

struct watcher {
  pthread_t thread;
  const struct device *entered; /* whose context is current on the thread */

  pthread_mutex_t lock; /* guards what follows, every alarm, and each stream's `watched_events` */
  pthread_cond_t news;
  struct link streams; /* that have watched events */
  double last_change;
  bool is_dozing; /* in more than the shortest nap */
  bool is_stopping;
  struct tickets tickets;
};

/* Makes `runtime->watcher`, unless there is one. */
bool watcher_start(struct runtime *runtime);

/* A forked child has no thread, may find the lock held, and shares its parent's descriptors. */
static inline bool watcher_is_running(const struct watcher *watcher) {
  return watcher && !driver_lost_to_fork;
}

/* With the lock held. An event that there is no point in polling has its alarm rung at once. */
void watcher_add(struct watcher *watcher, struct event *event);
void watcher_remove(struct event *event);

/* Ends the thread, after ringing every alarm. Alarms can still be closed until the free. */
void watcher_stop(struct runtime *runtime);
void watcher_free(struct runtime *runtime);

#endif
