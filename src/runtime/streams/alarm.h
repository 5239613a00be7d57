/* How an event wakes an event loop: by a descriptor of its own, or by tickets.

   Tickets let any number of waits share one descriptor. The alarm calls them when it rings, and
   that descriptor is readable while any ticket has been called and not yet taken. */
#ifndef LUA_CUDA_RUNTIME_STREAMS_ALARM_H
#define LUA_CUDA_RUNTIME_STREAMS_ALARM_H

#include "runtime/heap.h"
#include "runtime/runtime.h"

struct event;

/* It rings when its event passes, fails, or is closed. */
struct alarm {
  bool is_used;        /* until then the rest is unset, and the watcher knows nothing of it */
  int descriptor;      /* the event's own, or -1 */
  struct link tickets; /* that have yet to be called */
  struct heap_node in_stream;
};

/* What all of a runtime's tickets share. */
struct tickets {
  int descriptor;
  uint64_t issued;
  struct link called;
};

/* The event's own descriptor, made when first asked for. */
bool alarm_descriptor(struct event *event, int *descriptor);

/* Numbers start at 1, and taking gives 0 when no ticket has been called. */
bool alarm_issue_ticket(struct event *event, uint64_t *number);
uint64_t tickets_take(struct runtime *runtime);
bool tickets_descriptor(struct runtime *runtime, int *descriptor);

/* Around recording an event again, so that its alarm follows the new record. */
void alarm_suspend(struct event *event);
void alarm_resume(struct event *event);

/* Rings it for the last time, and closes its descriptor. Never calls the driver. */
void alarm_close(struct event *event);

/* For the watcher, which holds its lock for the first. */
void alarm_ring(struct event *event);
bool tickets_open(struct runtime *runtime, struct tickets *tickets);
void tickets_close(struct runtime *runtime);

#endif
