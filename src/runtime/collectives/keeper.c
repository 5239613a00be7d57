#include "runtime/collectives/keeper.h"

#include "cuda/result.h"
#include "runtime/threads.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define LOOKS_PER_TIMEOUT 40
#define SHORTEST_NAP_SECONDS 1e-3
#define LONGEST_NAP_SECONDS 0.1

/* A longer gap between two looks means that the process was stopped, and does not count. */
#define LONGEST_GAP_SECONDS 1.0

/* An aborted kernel stops waiting, and hands its peers garbage that they take for data. So the
   abort comes well after the time-out, by when the ranks that wait with us have failed too. */
#define TIMEOUTS_BEFORE_ABORT 1.5

/* NCCL takes about a second to end even when nothing is amiss. */
#define LEAST_SECONDS_AT_EXIT 5.0

/* For the process: the keepers that are released and not yet freed, and when to give up on them. */
static _Atomic int ending_count;
static _Atomic double ending_deadline;

void keeper_fail(struct keeper *keeper, const char *format, ...) {
  pthread_mutex_lock(&keeper->lock);
  if (!keeper->failure) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(keeper->failure_text, sizeof keeper->failure_text, format, arguments);
    va_end(arguments);
    keeper->failure = keeper->failure_text;
  }
  pthread_mutex_unlock(&keeper->lock);
}

/* False once the keeper is released. */
static bool nap(struct keeper *keeper) {
  double seconds = fmin(keeper->timeout / LOOKS_PER_TIMEOUT, LONGEST_NAP_SECONDS);
  pthread_mutex_lock(&keeper->lock);
  if (!keeper->is_released)
    condition_wait_for(&keeper->release, &keeper->lock, fmax(seconds, SHORTEST_NAP_SECONDS));
  bool goes_on = !keeper->is_released;
  pthread_mutex_unlock(&keeper->lock);
  return goes_on;
}

static void begin_thread(const struct keeper *keeper) {
  prctl(PR_SET_NAME, "lua-cuda-nccl");
  thread_enter_context(keeper->seats[0].context);
}

/* In a group, NCCL gives the handles at once and waits only at the end, so the timer can abort. */
static void meet(struct keeper *keeper) {
  int status = nccl.GroupStart();
  for (int i = 0; status == 0 && i < keeper->seat_count; i++) {
    struct seat *seat = &keeper->seats[i];
    CUresult entered = cu.CtxSetCurrent(seat->context);
    if (entered != CUDA_SUCCESS) {
      keeper_fail(keeper, "rank %d cannot use its device: %s (%s)", keeper->first_rank + i,
                  result_name(entered), result_cause(entered));
      break;
    }
    status = nccl.CommInitRank(&seat->given, keeper->size, keeper->id, keeper->first_rank + i);
    seat->handle = status == 0 ? seat->given : NULL;
  }
  if (status != 0)
    keeper_fail(keeper, "NCCL could not start: %s", nccl_explain(status).text);
  keeper->has_handles = true;
  status = nccl.GroupEnd();
  if (status == NCCL_IN_PROGRESS)
    keeper_fail(keeper, "NCCL is set not to block: unset NCCL_COMM_BLOCKING");
  else if (status != 0)
    keeper_fail(keeper, "NCCL could not connect the ranks: %s", nccl_explain(status).text);
  keeper->calls.ended = 1;
  keeper->has_met = status == 0;
}

/* Any answer but "not ready" counts as the work's end: the program will meet a fault for itself. */
static void poll_marks(struct seat *seat, CUcontext *entered) {
  while (seat->work.ended < seat->work.begun) {
    if (seat->marks[!seat->open_mark].number <= seat->work.ended)
      seat->open_mark = !seat->open_mark;
    int awaited = !seat->open_mark;
    if (seat->marks[awaited].number <= seat->work.ended)
      return; /* its record failed, which leaves the work to time out */
    if (*entered != seat->context)
      *entered = thread_enter_context(seat->context) == CUDA_SUCCESS ? seat->context : NULL;
    if (!*entered || cu.EventQuery(seat->marks[awaited].event) == CUDA_ERROR_NOT_READY)
      return;
    seat->work.ended = seat->marks[awaited].number;
  }
}

static void *run_scout(void *argument) {
  struct keeper *keeper = argument;
  begin_thread(keeper);
  meet(keeper);
  CUcontext entered = NULL;
  while (nap(keeper)) {
    pthread_mutex_lock(&keeper->marks_lock);
    for (int i = 0; i < keeper->seat_count; i++)
      poll_marks(&keeper->seats[i], &entered);
    pthread_mutex_unlock(&keeper->marks_lock);
  }
  return NULL;
}

/* The count comes first, since the scout may hold the lock while it is stuck in the driver. */
CUresult keeper_time_work(struct keeper *keeper, struct seat *seat, CUstream stream) {
  count_up(&seat->work.begun);
  pthread_mutex_lock(&keeper->marks_lock);
  CUresult result = cu.EventRecord(seat->marks[seat->open_mark].event, stream);
  if (result == CUDA_SUCCESS)
    seat->marks[seat->open_mark].number = seat->work.begun;
  pthread_mutex_unlock(&keeper->marks_lock);
  return result;
}

void keeper_vacate(struct keeper *keeper, struct seat *seat) {
  pthread_mutex_lock(&keeper->marks_lock);
  seat->work.ended = seat->work.begun;
  pthread_mutex_unlock(&keeper->marks_lock);
}

/* Adds the time since the last look, and says whether anything is under way. */
static bool clock_progress(struct progress *progress, double seconds) {
  uint64_t ended = progress->ended;
  bool is_stalled = ended < progress->awaited;
  progress->stalled_seconds = is_stalled ? progress->stalled_seconds + seconds : 0;
  progress->awaited = ended < progress->begun ? ended + 1 : 0;
  return progress->awaited != 0;
}

static void check_calls(struct keeper *keeper, double seconds) {
  double timeout = keeper->timeout;
  if (!clock_progress(&keeper->calls, seconds) || keeper->calls.stalled_seconds <= timeout)
    return;
  if (keeper->has_met)
    keeper_fail(keeper,
                "rank %d of %d could not start a collective in %g s: another rank has died, is "
                "late, or makes other calls",
                keeper->first_rank, keeper->size, timeout);
  else
    keeper_fail(keeper,
                "rank %d of %d waited %g s for the other ranks to come: each must be running, with "
                "the same size and a new id, and be able to reach the others",
                keeper->first_rank, keeper->size, timeout);
}

/* Says whether an abort would come too soon for the seat's peers. */
static bool check_work(struct keeper *keeper, struct seat *seat, double seconds) {
  if (!clock_progress(&seat->work, seconds))
    return false;
  int rank = keeper->first_rank + (int)(seat - keeper->seats), status = 0;
  double timeout = keeper->timeout;
  if (!keeper->failure && nccl.CommGetAsyncError(seat->handle, &status) == 0 && status != 0)
    keeper_fail(keeper, "rank %d of %d lost touch with another: %s", rank, keeper->size,
                nccl_explain(status).text);
  if (seat->work.stalled_seconds > timeout)
    keeper_fail(keeper,
                "rank %d of %d waited %g s for a collective to end: another rank has died, is "
                "late, or makes other calls",
                rank, keeper->size, timeout);
  return seat->work.stalled_seconds <= TIMEOUTS_BEFORE_ABORT * timeout;
}

static bool is_time_to_abort(struct keeper *keeper, double seconds) {
  bool is_too_soon = false;
  check_calls(keeper, seconds);
  for (int i = 0; i < keeper->seat_count; i++)
    is_too_soon |= check_work(keeper, &keeper->seats[i], seconds);
  return keeper->failure && keeper->has_handles && !is_too_soon;
}

/* Calls `end` in an NCCL group that it leaves open, so nothing is freed until run_timer ends it. */
static void begin_ending(struct keeper *keeper, int (*end)(struct nccl_comm *)) {
  nccl.GroupStart();
  for (int i = 0; i < keeper->seat_count; i++)
    if (keeper->seats[i].handle)
      end(keeper->seats[i].handle);
}

/* Returns after the release, and says whether it has begun an abort. */
static bool stand_by(struct keeper *keeper) {
  bool has_aborted = false;
  for (double last = monotonic_seconds(); nap(keeper);) {
    double now = monotonic_seconds();
    if (!has_aborted && is_time_to_abort(keeper, fmin(now - last, LONGEST_GAP_SECONDS))) {
      begin_ending(keeper, nccl.CommAbort);
      has_aborted = true;
    }
    last = now;
  }
  return has_aborted;
}

static void destroy_locks(struct keeper *keeper) {
  pthread_cond_destroy(&keeper->release);
  pthread_mutex_destroy(&keeper->lock);
  pthread_mutex_destroy(&keeper->marks_lock);
}

/* An orderly end, unlike an abort, still delivers what this rank has sent. */
static void *run_timer(void *argument) {
  struct keeper *keeper = argument;
  pthread_t scout;
  begin_thread(keeper);
  int problem = pthread_create(&scout, NULL, run_scout, keeper);
  if (problem) {
    keeper_fail(keeper, "cannot start a thread: %s", strerror(problem));
    keeper->has_handles = true;
  }
  bool has_aborted = stand_by(keeper);
  while (!keeper->has_handles)
    sleep_for(SHORTEST_NAP_SECONDS);
  if (!has_aborted)
    begin_ending(keeper, keeper->has_met && !keeper->failure ? nccl.CommDestroy : nccl.CommAbort);
  if (!problem)
    pthread_join(scout, NULL);
  nccl.GroupEnd();
  destroy_locks(keeper);
  free(keeper);
  ending_count--;
  return NULL;
}

int keeper_start(struct keeper *keeper) {
  condition_init(&keeper->release);
  pthread_mutex_init(&keeper->lock, NULL);
  pthread_mutex_init(&keeper->marks_lock, NULL);
  keeper->calls.begun = 1;

  pthread_t timer;
  int problem = start_thread(&timer, run_timer, keeper);
  if (problem)
    destroy_locks(keeper);
  else
    pthread_detach(timer);
  return problem;
}

static void await_endings(void) {
  while (!driver_lost_to_fork && ending_count > 0 && monotonic_seconds() < ending_deadline)
    sleep_for(SHORTEST_NAP_SECONDS);
}

/* Handlers run newest first, so this one precedes those that take down NCCL and the driver. */
static void await_endings_at_exit(void) { atexit(await_endings); }

void keeper_release(struct keeper *keeper) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, await_endings_at_exit);
  double patience = keeper->failure || !keeper->has_met ? 0 : keeper->timeout;
  ending_deadline =
      fmax(ending_deadline, monotonic_seconds() + fmax(patience, LEAST_SECONDS_AT_EXIT));
  ending_count++;
  pthread_mutex_lock(&keeper->lock);
  keeper->is_released = true;
  pthread_cond_broadcast(&keeper->release);
  pthread_mutex_unlock(&keeper->lock);
}
