#include "runtime/collectives/communicator.h"

#include "runtime/reclaim.h"
#include "runtime/streams/capture.h"
#include "runtime/streams/report.h"

#include <stdlib.h>
#include <string.h>

/* NCCL's buffers take at least this much, on the host and the device together. */
#define COMMUNICATOR_WEIGHT ((size_t)64 << 20)

#define MEETING_NAP_SECONDS 0.5e-3

#define IN_INNER_GRAPH SIZE_MAX /* in place of a section */

/* A forked child has none of the keeper's threads, and may find its locks held. */
static void leave_keeper(struct communicator *communicator) {
  struct keeper *keeper = communicator->keeper;
  if (driver_lost_to_fork)
    return;
  if (device_lost(communicator->device))
    keeper_fail(keeper, "device %d has faulted", communicator->device->ordinal);
  if (--keeper->users == 0)
    keeper_release(keeper);
}

static bool destroy_events(struct device *device, struct seat *seat) {
  return DESTROY(device, EventDestroy, &seat->marks[0].event) &&
         DESTROY(device, EventDestroy, &seat->marks[1].event);
}

static bool destroy_communicator(struct resource *resource) {
  struct communicator *communicator = (struct communicator *)resource;
  if (communicator->keeper) {
    if (!driver_lost_to_fork)
      keeper_vacate(communicator->keeper, communicator->seat);
    if (!destroy_events(communicator->device, communicator->seat))
      return false;
    leave_keeper(communicator);
  }
  if (communicator->report && !resource->runtime->destroying) {
    communicator->report->verdict = NULL;
    resource_release(&communicator->report->resource);
  }
  resource_free(resource);
  return true;
}

bool communicator_check(struct communicator *communicator) {
  const char *failure = communicator->keeper->failure;
  if (!failure)
    return true;
  report_count_as_raised(communicator->report);
  return FAIL_AS(communicator->resource.runtime, ERROR_OTHER, "%s", failure);
}

/* Runs for each collective, and each launch of a graph that has one. NCCL captures events and host
   functions beside its kernels. A body may hold neither, and an update might get them wrong. */
static bool prepare_communicator(struct resource *resource, struct stream *stream) {
  (void)stream;
  struct communicator *communicator = (struct communicator *)resource;
  struct runtime *runtime = resource->runtime;
  if (!runtime->capture)
    return communicator_check(communicator);
  if (capture_is_in_body(runtime->capture))
    return FAIL(runtime, "the body of a loop or a branch cannot hold a collective, as the driver "
                         "refuses NCCL's events there: let the host loop or branch");
  capture_make_rigid(runtime);
  communicator->last_captured.capture = runtime->capture_count;
  communicator->last_captured.section = IN_INNER_GRAPH; /* unless communicator_note_call follows */
  return communicator_check(communicator);
}

/* The host functions that feed the network must run in order. They do not follow the stream, and
   NCCL chains only those that it added during one capture of the driver's, which is a section. */
bool communicator_admit(struct communicator *communicator) {
  struct runtime *runtime = communicator->resource.runtime;
  if (runtime->capture && !capture_is_in_body(runtime->capture) &&
      communicator->last_captured.capture == runtime->capture_count &&
      communicator->last_captured.section != runtime->capture->section)
    return FAIL(runtime,
                "NCCL cannot keep this in order with a collective that is %s: "
                "capture it in a graph of its own",
                communicator->last_captured.section == IN_INNER_GRAPH
                    ? "in an inner graph of this capture"
                    : "before a loop or a branch of this capture");
  return communicator_check(communicator);
}

void communicator_note_call(struct communicator *communicator) {
  const struct capture *capture = communicator->resource.runtime->capture;
  if (capture && !capture_is_in_body(capture))
    communicator->last_captured.section = capture->section;
}

/* The work is queued, and the other ranks count on it. So a failure here is for good. */
bool communicator_watch(struct communicator *communicator, struct stream *stream) {
  struct runtime *runtime = communicator->resource.runtime;
  struct report *report = communicator->report;
  bool is_timed =
      device_enter_context(stream->device) &&
      device_check(stream->device, "cuEventRecord",
                   keeper_time_work(communicator->keeper, communicator->seat, stream->handle));
  bool is_watched = report_watch(report, stream);
  if (report->is_noticed) /* during a wait in stream_begin, so before this work had its stamps */
    poison_written(report->failure, stream, stream->submitted);
  if (is_timed && is_watched)
    return true;
  keeper_fail(communicator->keeper, "%s", runtime->error);
  runtime_forbid_retry(runtime);
  report_count_as_raised(report);
  return false;
}

static bool watch_replay(struct resource *resource, struct stream *stream) {
  return communicator_watch((struct communicator *)resource, stream);
}

static const struct resource_kind communicator_kind = {
    .destroy = destroy_communicator, .prepare = prepare_communicator, .replayed = watch_replay};

/* All that can fail is done before the meeting, so that the others never meet a rank that quits. */
static bool open_seat(struct keeper *keeper, int index, struct device *device,
                      struct communicator **made) {
  struct seat *seat = &keeper->seats[index];
  struct communicator *communicator = *made =
      resource_new(device->runtime, &communicator_kind, sizeof *communicator);
  if (!communicator)
    return false;
  communicator->device = device;
  communicator->rank = keeper->first_rank + index;
  communicator->seat = seat;
  communicator->report = report_new_for_host(device, &keeper->failure);
  if (!communicator->report ||
      !CREATE(device, EventCreate, &seat->marks[0].event, CU_EVENT_DISABLE_TIMING) ||
      !CREATE(device, EventCreate, &seat->marks[1].event, CU_EVENT_DISABLE_TIMING))
    return false;
  seat->context = device->context->handle;
  resource_set_weight(&communicator->resource, COMMUNICATOR_WEIGHT);
  return true;
}

static bool start_keeper(const struct meeting *meeting, struct communicator **made) {
  struct runtime *runtime = meeting->devices[0]->runtime;
  int count = meeting->device_count;
  struct keeper *keeper =
      runtime_calloc(runtime, 1, sizeof *keeper + (size_t)count * sizeof *keeper->seats);
  if (!keeper)
    return false;
  keeper->id = meeting->id;
  keeper->first_rank = meeting->first_rank;
  keeper->size = meeting->size;
  keeper->seat_count = keeper->users = count;
  keeper->timeout = meeting->timeout;
  bool opened = true;
  for (int i = 0; opened && i < count; i++)
    opened = open_seat(keeper, i, meeting->devices[i], &made[i]);
  int problem = opened ? keeper_start(keeper) : 0;
  if (problem)
    opened = FAIL_AS(runtime, ERROR_OTHER, "cannot start a thread: %s", strerror(problem));
  for (int i = 0; i < count; i++) {
    if (opened)
      made[i]->keeper = keeper;
    else
      destroy_events(meeting->devices[i], &keeper->seats[i]);
  }
  if (!opened)
    free(keeper);
  return opened;
}

static bool await_meeting(struct communicator *communicator) {
  struct runtime *runtime = communicator->resource.runtime;
  struct keeper *keeper = communicator->keeper;
  uintptr_t calm = runtime_interrupt_mark(runtime);
  while (!keeper->has_met && !keeper->failure) {
    if (runtime_interrupt_mark(runtime) != calm) {
      keeper_fail(keeper, "interrupted!");
      return FAIL_AS(runtime, ERROR_INTERRUPTED, "interrupted!");
    }
    sleep_for(MEETING_NAP_SECONDS);
  }
  return communicator_check(communicator);
}

bool communicators_new(const struct meeting *meeting, struct communicator **made) {
  struct runtime *runtime = meeting->devices[0]->runtime;
  memset((void *)made, 0, (size_t)meeting->device_count * sizeof(struct communicator *));
  if (!runtime_outside_capture(runtime, "make a communicator"))
    return false;
  reclaim(runtime);
  bool has_met = start_keeper(meeting, made) && await_meeting(made[0]);
  for (int i = 0; i < meeting->device_count && made[i]; i++) {
    made[i]->resource.destroy_blocks = has_met;
    if (!has_met)
      resource_release(&made[i]->resource);
  }
  reclaim_finished(runtime); /* ends a failed meeting now, in case the process is about to exit */
  return has_met;
}
