#include "runtime/runtime.h"

#include "runtime/device.h"
#include "runtime/growth.h"
#include "runtime/memory/loan.h"
#include "runtime/profiling/profiler.h"
#include "runtime/reclaim.h"
#include "runtime/streams/capture.h"
#include "runtime/streams/report.h"
#include "runtime/streams/stopwatch.h"
#include "runtime/streams/wait.h"
#include "runtime/streams/watcher.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_IDLE_LIMIT ((size_t)1 << 30)

/* compute-sanitizer finds an overrun only if each array is an allocation of its exact size. */
static bool wants_exact_allocations(void) {
  const char *pools = getenv("LUA_CUDA_POOLS");
  return pools && *pools ? strcmp(pools, "off") == 0
                         : getenv("NV_SANITIZER_INJECTION_PORT_BASE") != NULL;
}

struct runtime *runtime_new(void) {
  struct runtime *runtime = calloc(1, sizeof *runtime);
  if (!runtime)
    return NULL;
  list_init(&runtime->live);
  list_init(&runtime->dropped);
  list_init(&runtime->deferred);
  list_init(&runtime->streams);
  list_init(&runtime->streams_with_parked);
  list_init(&runtime->pooled);
  list_init(&runtime->watched_reports);
  list_init(&runtime->pending);
  list_init(&runtime->held);
  runtime->idle_limit = DEFAULT_IDLE_LIMIT;
  pthread_mutex_init(&runtime->loan_lock, NULL);
  runtime->pools_disabled = wants_exact_allocations();
  const char *check = getenv("LUA_CUDA_CHECK_RACES");
  if (!check || strcmp(check, "1") != 0 || races_begin(runtime))
    return runtime;
  free(runtime);
  return NULL;
}

void runtime_close(struct runtime *runtime) {
  runtime->watch = NULL;
  stopwatch_abandon(runtime);
  profiler_abandon(runtime);
  if (runtime->capture)
    capture_abandon(runtime);
  LIST_EACH (at, &runtime->streams) {
    struct stream *stream = CONTAINER(at, struct stream, in_runtime);
    wait_for_submission(stream, stream->submitted);
  }
  watcher_stop(runtime);
  reports_close(runtime);
  reclaim_all(runtime);
  runtime_leave(runtime);
  loans_take_over(runtime);
}

void runtime_destroy(struct runtime *runtime) {
  races_free(runtime);
  reclaim_by_force(runtime);
  watcher_free(runtime);
  runtime_leave(runtime);
  for (int ordinal = 0; ordinal < runtime->device_count; ordinal++)
    device_free(runtime->devices[ordinal]);
  free(runtime->devices);
  pthread_mutex_destroy(&runtime->loan_lock);
  free(runtime);
}

void runtime_set_error(struct runtime *runtime, enum error_kind kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(runtime->error, sizeof runtime->error, format, arguments);
  va_end(arguments);
  runtime->result = CUDA_SUCCESS;
  runtime->obstacle = NULL;
  runtime->error_kind = kind;
}

void runtime_prefix_error(struct runtime *runtime, const char *format, ...) {
  char cause[sizeof runtime->error];
  memcpy(cause, runtime->error, sizeof cause);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(runtime->error, sizeof runtime->error, format, arguments);
  va_end(arguments);
  runtime_append_error(runtime, "%s", cause);
}

void runtime_append_error(struct runtime *runtime, const char *format, ...) {
  size_t used = strlen(runtime->error);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(runtime->error + used, sizeof runtime->error - used, format, arguments);
  va_end(arguments);
}

static void *check_memory(struct runtime *runtime, void *memory) {
  if (!memory)
    runtime_set_error(runtime, ERROR_OUT_OF_MEMORY, "not enough host memory");
  return memory;
}

void *runtime_calloc(struct runtime *runtime, size_t count, size_t size) {
  return check_memory(runtime, calloc(count ? count : 1, size));
}

void *runtime_grow(struct runtime *runtime, void *items, size_t *room, size_t wanted, size_t size) {
  return check_memory(runtime, with_room(items, room, wanted, size));
}

bool runtime_outside_capture(struct runtime *runtime, const char *action) {
  return !runtime->capture ||
         FAIL(runtime, "cannot %s during a graph capture: do it before or after", action);
}

size_t host_memory_size(void) {
  static _Atomic size_t known; /* asking is a system call */
  if (!known)
    known = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  return known;
}
