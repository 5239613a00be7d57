#include "runtime/streams/report.h"

#include "runtime/memory/transfer.h"
#include "runtime/streams/capture.h"

#include <stdio.h>
#include <stdlib.h>

#define UNLIMITED UINT64_MAX

/* A stream whose work is spoiled if the report is filled in. It lasts until that work is known to
   be sound, or the failure is raised, and holds a reference to the report. */
struct watch {
  struct link link;
  struct stream *stream;
  uint64_t first, last; /* the submissions in doubt */
  /* UNLIMITED on the stream of the launches. On one that only waits for them, the last that it
     awaits: the failure of a later one does not spoil it. */
  uint64_t reach;
  uint64_t end; /* once the stream is destroyed: its last submission */
};

static bool destroy_report(struct resource *resource) {
  struct report *report = (struct report *)resource;
  if (report->pinned)
    resource_release_held(resource, &report->pinned->resource);
  if (report->claimed)
    resource_release_held(resource, &report->claimed->resource);
  failure_assign(&report->failure, NULL);
  resource_free(resource);
  return true;
}

static const struct resource_kind report_kind = {.destroy = destroy_report};

static struct report *open_report(struct device *device) {
  struct report *report = resource_new(device->runtime, &report_kind, sizeof *report);
  if (!report)
    return NULL;
  report->device = device;
  list_init(&report->watches);
  list_init(&report->in_runtime);
  return report;
}

struct report *report_new_for_host(struct device *device, _Atomic(const char *) *verdict) {
  struct report *report = open_report(device);
  struct failure *failure = report ? runtime_calloc(device->runtime, 1, sizeof *failure) : NULL;
  if (!failure) {
    if (report)
      resource_release(&report->resource);
    return NULL;
  }
  report->verdict = verdict;
  *failure = (struct failure){.report = report, .is_of_collective = true};
  failure_assign(&report->failure, failure);
  return report;
}

static struct report *report_new(struct device *device) {
  struct runtime *runtime = device->runtime;
  struct report *report = open_report(device);
  if (!report)
    return NULL;
  report->pinned =
      allocation_new(runtime, MEMORY_PINNED, device, sizeof(struct lua_cuda_report), false);
  if (report->pinned)
    report->claimed = allocation_new(runtime, MEMORY_DEVICE, device, sizeof(unsigned), false);
  if (report->claimed && allocation_settle(report->claimed, NULL))
    return report;
  resource_release(&report->resource);
  return NULL;
}

static struct lua_cuda_report *contents(const struct report *report) {
  return (struct lua_cuda_report *)report->pinned->address;
}

struct lua_cuda_reporter report_reporter(const struct report *report, uint64_t number) {
  return (struct lua_cuda_reporter){contents(report), (unsigned *)report->claimed->address, number};
}

/* Launches from before the failure was raised may still be running. They find the report claimed,
   and so leave the pinned part alone. The fill is an operation, to follow them on every stream. */
bool report_arm(struct report *report, struct stream *stream) {
  if (report->failure)
    return true;
  struct failure *failure = runtime_calloc(report->resource.runtime, 1, sizeof *failure);
  const struct span claimed = {report->claimed, .size = sizeof(unsigned), .ordered = true};
  if (!failure || !transfer_fill(&claimed, &(unsigned){0}, claimed.size, stream)) {
    free(failure);
    return false;
  }
  contents(report)->is_filled = 0;
  failure->report = report;
  failure_assign(&report->failure, failure);
  return true;
}

struct report *report_for_launch(struct stream *stream) {
  struct capture *capture = stream->device->runtime->capture;
  struct report **kept = capture ? &capture->graph->report : &stream->report;
  if (!*kept)
    *kept = report_new(capture ? capture->graph->device : stream->device);
  if (!*kept)
    return NULL;
  bool is_ready = capture ? capture_keep(stream, (*kept)->claimed->resource.tracker)
                          : report_arm(*kept, stream);
  return is_ready ? *kept : NULL;
}

static struct watch *find_watch(const struct report *report, const struct stream *stream) {
  LIST_EACH (at, &report->watches) {
    struct watch *watch = CONTAINER(at, struct watch, link);
    if (watch->stream == stream && watch->end == UNLIMITED)
      return watch;
  }
  return NULL;
}

static bool extend_watch(struct report *report, struct stream *stream, uint64_t number,
                         uint64_t reach) {
  struct runtime *runtime = report->resource.runtime;
  struct watch *watch = find_watch(report, stream);
  if (!watch) {
    watch = runtime_calloc(runtime, 1, sizeof *watch);
    if (!watch)
      return false;
    *watch = (struct watch){.stream = stream, .first = number, .end = UNLIMITED};
    if (list_empty(&report->watches))
      list_move(&report->in_runtime, &runtime->watched_reports);
    list_init(&watch->link);
    list_move(&watch->link, &report->watches);
    resource_retain(&report->resource);
  }
  watch->last = number;
  if (reach > watch->reach)
    watch->reach = reach;
  return true;
}

static void end_watch(struct report *report, struct watch *watch) {
  list_remove(&watch->link);
  free(watch);
  if (list_empty(&report->watches))
    list_remove(&report->in_runtime);
  resource_release(&report->resource);
}

bool report_watch(struct report *report, struct stream *stream) {
  return extend_watch(report, stream, stream->submitted, UNLIMITED);
}

bool reports_follow(struct stream *stream, const struct stream *other, uint64_t number) {
  LIST_EACH (at, &stream->device->runtime->watched_reports) {
    struct report *report = CONTAINER(at, struct report, in_runtime);
    const struct watch *watch = find_watch(report, other);
    if (watch && watch->first <= number &&
        !extend_watch(report, stream, stream->submitted + 1,
                      watch->reach == UNLIMITED ? number : watch->reach))
      return false;
  }
  return true;
}

/* The first submission of the watch's stream that the report spoils, or UNLIMITED. */
static uint64_t first_spoiled(const struct report *report, const struct watch *watch) {
  if (!report->is_noticed || report->failure->number > watch->reach)
    return UNLIMITED;
  bool is_own = watch->reach == UNLIMITED;
  return is_own && report->failure->number > watch->first ? report->failure->number : watch->first;
}

static bool is_filled(const struct report *report) {
  if (report->pinned)
    return __atomic_load_n(&contents(report)->is_filled, __ATOMIC_ACQUIRE);
  return report->verdict && *report->verdict;
}

static void notice(struct report *report) {
  report->is_noticed = report->resource.runtime->has_seen_failure = true;
  if (report->pinned)
    failure_describe(report->failure, contents(report));
  else
    snprintf(report->failure->message, sizeof report->failure->message, "%s", *report->verdict);
  LIST_EACH (at, &report->watches) {
    const struct watch *watch = CONTAINER(at, struct watch, link);
    poison_written(report->failure, watch->stream, first_spoiled(report, watch));
  }
}

static void pass_finished_work(struct report *report) {
  LIST_EACH (at, &report->watches) {
    struct watch *watch = CONTAINER(at, struct watch, link);
    uint64_t completed = watch->stream->completed;
    if (watch->last <= completed)
      end_watch(report, watch);
    else if (watch->first <= completed)
      watch->first = completed + 1;
  }
}

void reports_look(struct runtime *runtime) {
  LIST_EACH (at, &runtime->watched_reports) {
    struct report *report = CONTAINER(at, struct report, in_runtime);
    if (report->is_noticed || device_lost(report->device))
      continue;
    if (is_filled(report))
      notice(report);
    else
      pass_finished_work(report);
  }
}

struct failure *stream_failure(const struct stream *stream, uint64_t number) {
  struct failure *failure = NULL;
  uint64_t earliest = number + 1;
  LIST_EACH (at, &stream->device->runtime->watched_reports) {
    const struct report *report = CONTAINER(at, struct report, in_runtime);
    LIST_EACH (link, &report->watches) {
      const struct watch *watch = CONTAINER(link, struct watch, link);
      if (watch->stream == stream && number <= watch->end &&
          first_spoiled(report, watch) < earliest) {
        earliest = first_spoiled(report, watch);
        failure = report->failure;
      }
    }
  }
  return failure;
}

void report_retire(struct report *report) {
  report->is_noticed = false;
  report->failure->report = NULL;
  failure_assign(&report->failure, NULL);
  LIST_EACH (at, &report->watches) {
    end_watch(report, CONTAINER(at, struct watch, link));
  }
}

void report_count_as_raised(struct report *report) {
  reports_look(report->resource.runtime);
  if (report->is_noticed)
    report_retire(report);
}

static bool raise_failure(struct report *report) {
  runtime_set_error(report->resource.runtime, failure_kind(report->failure), "%s",
                    report->failure->message);
  report_retire(report);
  return false;
}

bool stream_check_failures(const struct stream *stream, uint64_t number) {
  const struct failure *failure = stream_failure(stream, number);
  return !failure || raise_failure(failure->report);
}

bool device_check_failures(const struct device *device) {
  LIST_EACH (at, &device->runtime->watched_reports) {
    struct report *report = CONTAINER(at, struct report, in_runtime);
    if (report->is_noticed && report->device == device)
      return raise_failure(report);
  }
  return true;
}

void reports_leave_stream(struct stream *stream) {
  if (stream->report)
    resource_release_held(&stream->resource, &stream->report->resource);
  stream->report = NULL;
  LIST_EACH (at, &stream->device->runtime->watched_reports) {
    struct watch *watch = find_watch(CONTAINER(at, struct report, in_runtime), stream);
    if (watch)
      watch->end = stream->submitted;
  }
  stream->completed = ++stream->submitted; /* so the struct's next stream is past those ends */
}

void reports_close(struct runtime *runtime) {
  LIST_EACH (at, &runtime->watched_reports) {
    struct report *report = CONTAINER(at, struct report, in_runtime);
    if (report->is_noticed && !driver_lost_to_fork)
      fprintf(stderr,
              report->failure->is_of_collective
                  ? "lua-cuda: a collective failed, and no sync or read raised it: %s\n"
                  : "lua-cuda: a kernel failed, and no sync or read raised it: %s\n",
              report->failure->message);
    report_retire(report);
  }
}
