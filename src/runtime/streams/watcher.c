#include "runtime/streams/watcher.h"

#include "runtime/sharing/share.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

/* The thread never spins. Its naps grow while nothing happens, and with the streams to look at. */
#define SHORTEST_NAP_SECONDS 30e-6
#define LONGEST_NAP_SECONDS 1e-3
#define NAP_SHARE 0.002
#define NAP_SECONDS_PER_STREAM 10e-6

static struct event *first_watched(const struct stream *stream) {
  return CONTAINER(stream->watched_events, struct event, alarm.in_stream);
}

void watcher_add(struct watcher *watcher, struct event *event) {
  if (event->is_past || event->capture_id || watcher->is_stopping) {
    alarm_ring(event);
    return;
  }
  if (event->alarm.in_stream.place)
    return;
  heap_add(&event->stream->watched_events, &event->alarm.in_stream, event->serial);
  list_move(&event->stream->in_watcher, &watcher->streams);
  watcher->last_change = monotonic_seconds();
  if (watcher->is_dozing)
    pthread_cond_signal(&watcher->news);
}

void watcher_remove(struct event *event) {
  if (!event->alarm.in_stream.place)
    return;
  heap_remove(&event->alarm.in_stream);
  if (!event->stream->watched_events)
    list_remove(&event->stream->in_watcher);
}

/* A stream's events pass in order, so only its first needs a look. An error rings the alarm too,
   as does the end of a shared event's owner. Whoever wakes meets that again, and raises it. */
static void look_at(struct watcher *watcher, struct stream *stream) {
  CUresult entry = watcher->entered == stream->device
                       ? CUDA_SUCCESS
                       : thread_enter_context(stream->device->context->handle);
  watcher->entered = entry == CUDA_SUCCESS ? stream->device : NULL;
  while (stream->watched_events) {
    struct event *event = first_watched(stream);
    CUresult result = entry == CUDA_SUCCESS ? cu.EventQuery(event->handle) : entry;
    if (result == CUDA_ERROR_NOT_READY && (!event->share || share_has_owner(event->share)))
      return;
    for (size_t i = 0; result == CUDA_SUCCESS && i < event->point_count; i++)
      if (event->points[i].number > event->points[i].stream->seen_by_watcher)
        event->points[i].stream->seen_by_watcher = event->points[i].number;
    alarm_ring(event);
    watcher->last_change = monotonic_seconds();
  }
}

static void nap(struct watcher *watcher, size_t stream_count) {
  double seconds =
      fmin((monotonic_seconds() - watcher->last_change) * NAP_SHARE, LONGEST_NAP_SECONDS);
  double least = fmax(SHORTEST_NAP_SECONDS, (double)stream_count * NAP_SECONDS_PER_STREAM);
  watcher->is_dozing = seconds > least;
  condition_wait_for(&watcher->news, &watcher->lock, fmax(seconds, least));
}

static void *watch(void *argument) {
  struct watcher *watcher = argument;
  prctl(PR_SET_NAME, "lua-cuda");
  prctl(PR_SET_TIMERSLACK, 1000); /* nanoseconds; by default each nap is 50 microseconds late */
  pthread_mutex_lock(&watcher->lock);
  while (!watcher->is_stopping) {
    size_t stream_count = 0;
    LIST_EACH (at, &watcher->streams) {
      look_at(watcher, CONTAINER(at, struct stream, in_watcher));
      stream_count++;
    }
    watcher->is_dozing = true;
    if (list_empty(&watcher->streams))
      pthread_cond_wait(&watcher->news, &watcher->lock);
    else
      nap(watcher, stream_count);
  }
  pthread_mutex_unlock(&watcher->lock);
  return NULL;
}

bool watcher_start(struct runtime *runtime) {
  if (driver_lost_to_fork)
    return FAIL_AS(runtime, ERROR_DEVICE_LOST, "%s", driver_fork_problem);
  if (runtime->watcher)
    return true;
  struct watcher *watcher = runtime_calloc(runtime, 1, sizeof *watcher);
  if (!watcher || !tickets_open(runtime, &watcher->tickets)) {
    free(watcher);
    return false;
  }
  condition_init(&watcher->news);
  pthread_mutex_init(&watcher->lock, NULL);
  list_init(&watcher->streams);
  runtime->watcher = watcher;
  int problem = start_thread(&watcher->thread, watch, watcher);
  if (problem)
    watcher_free(runtime);
  return !problem || FAIL_AS(runtime, ERROR_OTHER, "cannot start a thread: %s", strerror(problem));
}

void watcher_stop(struct runtime *runtime) {
  struct watcher *watcher = runtime->watcher;
  if (!watcher_is_running(watcher))
    return;
  pthread_mutex_lock(&watcher->lock);
  watcher->is_stopping = true;
  while (!list_empty(&watcher->streams))
    alarm_ring(first_watched(CONTAINER(watcher->streams.next, struct stream, in_watcher)));
  pthread_cond_signal(&watcher->news);
  pthread_mutex_unlock(&watcher->lock);
  pthread_join(watcher->thread, NULL);
}

void watcher_free(struct runtime *runtime) {
  struct watcher *watcher = runtime->watcher;
  if (!watcher)
    return;
  tickets_close(runtime);
  if (watcher_is_running(watcher)) {
    pthread_cond_destroy(&watcher->news);
    pthread_mutex_destroy(&watcher->lock);
  }
  free(watcher);
  runtime->watcher = NULL;
}
