#include "runtime/streams/alarm.h"

#include "runtime/streams/watcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A process often has only 1,024 descriptors. This keeps those of garbage to a few hundred. */
#define DESCRIPTOR_WEIGHT ((size_t)256 << 10)

struct ticket {
  struct link link;
  uint64_t number;
};

static struct watcher *watcher_of(const struct event *event) {
  return event->resource.runtime->watcher;
}

static void make_readable(int descriptor) { eventfd_write(descriptor, 1); }

static void make_unreadable(int descriptor) { eventfd_read(descriptor, &(eventfd_t){0}); }

static bool open_descriptor(struct runtime *runtime, int *descriptor) {
  *descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  return *descriptor >= 0 ||
         FAIL_AS(runtime, ERROR_OTHER, "cannot open a descriptor: %s%s", strerror(errno),
                 errno == EMFILE ? " (close events when done, or raise ulimit -n)" : "");
}

void alarm_ring(struct event *event) {
  struct alarm *alarm = &event->alarm;
  struct tickets *tickets = &watcher_of(event)->tickets;
  watcher_remove(event);
  if (alarm->descriptor >= 0)
    make_readable(alarm->descriptor);
  if (!list_empty(&alarm->tickets))
    make_readable(tickets->descriptor);
  list_move_all(&alarm->tickets, &tickets->called);
}

/* A host array's event has passed for good, and needs no thread. Nor may it start one: a child
   that is forked before the driver starts may use the GPU, and would lack that thread. */
static bool needs_watcher(const struct event *event) { return event->device != NULL; }

static bool prepare_alarm(struct event *event) {
  struct alarm *alarm = &event->alarm;
  if (!event_was_recorded(event) ||
      (needs_watcher(event) && !watcher_start(event->resource.runtime)))
    return false;
  if (!alarm->is_used) {
    *alarm = (struct alarm){.is_used = true, .descriptor = -1};
    list_init(&alarm->tickets);
  }
  return true;
}

bool alarm_descriptor(struct event *event, int *descriptor) {
  if (event->share) { /* another process may have recorded it again */
    alarm_suspend(event);
    alarm_resume(event);
  }
  if (!prepare_alarm(event))
    return false;
  *descriptor = event->alarm.descriptor;
  if (*descriptor >= 0)
    return true;
  if (!open_descriptor(event->resource.runtime, descriptor))
    return false;
  resource_set_weight(&event->resource, 0);
  event->resource.weight_sort = WEIGHT_DESCRIPTOR;
  resource_set_weight(&event->resource, DESCRIPTOR_WEIGHT);
  if (!needs_watcher(event)) {
    event->alarm.descriptor = *descriptor;
    make_readable(*descriptor);
    return true;
  }
  struct watcher *watcher = watcher_of(event);
  pthread_mutex_lock(&watcher->lock);
  event->alarm.descriptor = *descriptor;
  watcher_add(watcher, event);
  pthread_mutex_unlock(&watcher->lock);
  return true;
}

bool alarm_issue_ticket(struct event *event, uint64_t *number) {
  struct runtime *runtime = event->resource.runtime;
  if (!prepare_alarm(event) || !watcher_start(runtime))
    return false;
  struct ticket *ticket = runtime_calloc(runtime, 1, sizeof *ticket);
  if (!ticket)
    return false;
  struct watcher *watcher = watcher_of(event);
  *number = ticket->number = ++watcher->tickets.issued;
  list_init(&ticket->link);
  pthread_mutex_lock(&watcher->lock);
  list_move(&ticket->link, &event->alarm.tickets);
  watcher_add(watcher, event);
  pthread_mutex_unlock(&watcher->lock);
  return true;
}

bool tickets_open(struct runtime *runtime, struct tickets *tickets) {
  list_init(&tickets->called);
  return open_descriptor(runtime, &tickets->descriptor);
}

void tickets_close(struct runtime *runtime) {
  while (tickets_take(runtime))
    continue;
  close(runtime->watcher->tickets.descriptor);
}

bool tickets_descriptor(struct runtime *runtime, int *descriptor) {
  if (!watcher_start(runtime))
    return false;
  *descriptor = runtime->watcher->tickets.descriptor;
  return true;
}

uint64_t tickets_take(struct runtime *runtime) {
  struct watcher *watcher = runtime->watcher;
  uint64_t number = 0;
  if (!watcher_is_running(watcher))
    return number;
  pthread_mutex_lock(&watcher->lock);
  struct link *first = watcher->tickets.called.next;
  if (first != &watcher->tickets.called) {
    struct ticket *ticket = CONTAINER(first, struct ticket, link);
    number = ticket->number;
    list_remove(first);
    if (list_empty(&watcher->tickets.called))
      make_unreadable(watcher->tickets.descriptor);
    free(ticket);
  }
  pthread_mutex_unlock(&watcher->lock);
  return number;
}

static bool is_watched(const struct event *event) {
  return event->alarm.is_used && watcher_is_running(watcher_of(event));
}

void alarm_suspend(struct event *event) {
  if (!is_watched(event))
    return;
  pthread_mutex_lock(&watcher_of(event)->lock);
  watcher_remove(event);
  pthread_mutex_unlock(&watcher_of(event)->lock);
}

void alarm_resume(struct event *event) {
  struct alarm *alarm = &event->alarm;
  if (!is_watched(event) || (alarm->descriptor < 0 && list_empty(&alarm->tickets)))
    return;
  if (alarm->descriptor >= 0)
    make_unreadable(alarm->descriptor);
  pthread_mutex_lock(&watcher_of(event)->lock);
  watcher_add(watcher_of(event), event);
  pthread_mutex_unlock(&watcher_of(event)->lock);
}

void alarm_close(struct event *event) {
  if (is_watched(event)) {
    pthread_mutex_lock(&watcher_of(event)->lock);
    alarm_ring(event);
    pthread_mutex_unlock(&watcher_of(event)->lock);
  }
  if (event->alarm.is_used && event->alarm.descriptor >= 0)
    close(event->alarm.descriptor);
  event->alarm.is_used = false;
}
