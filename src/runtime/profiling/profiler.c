#include "runtime/profiling/profiler.h"

#include "cuda/cupti.h"
#include "runtime/streams/wait.h"

#include <stdlib.h>
#include <string.h>

#define BUFFER_SIZE ((size_t)1 << 20)

static const int traced_kinds[] = {TRACE_KERNEL, TRACE_COPY, TRACE_FILL, TRACE_PEER_COPY};
enum { KIND_COUNT = sizeof traced_kinds / sizeof *traced_kinds };

/* Held while a profile starts or ends, for CUPTI has one subscriber in a process. */
static pthread_mutex_t control_lock = PTHREAD_MUTEX_INITIALIZER;
static void *subscriber;

/* CUPTI calls back on any thread, so it is never called with this lock held. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  struct runtime *runtime;
  struct recording *recording;
  pthread_t thread; /* that gave the origin */
  struct origin origin;
  bool has_first_call;
  uint32_t first_call_id; /* work from before it belongs to an abandoned profile */
} running;

static bool queues_work(const char *function) {
  return strstr(function, "Launch") || strstr(function, "Memcpy") || strstr(function, "Memset");
}

static void hear_call(void *data, int domain, uint32_t function, const void *details) {
  (void)data, (void)function;
  const struct traced_call *call = details;
  if ((domain != TRACE_DRIVER_CALLS && domain != TRACE_RUNTIME_CALLS) ||
      call->site != TRACE_CALL_BEGINS)
    return;
  pthread_mutex_lock(&lock);
  if (!running.has_first_call || (int32_t)(call->call_id - running.first_call_id) < 0)
    running.first_call_id = call->call_id;
  running.has_first_call = true;
  /* A C host's own calls, on the same thread, get no origin. Only during ours is `entered` set. */
  if (running.runtime && pthread_equal(running.thread, pthread_self()) &&
      running.runtime->entered && queues_work(call->function))
    recording_add_call(running.recording,
                       (struct queuing_call){call->call_id, strstr(call->function, "Graph") != NULL,
                                             running.origin});
  pthread_mutex_unlock(&lock);
}

static bool began_in_profile(const struct activity *work) {
  if (work->call_id == NO_CALL)
    return work->start == 0 || work->start >= running.recording->start;
  return (int32_t)(work->call_id - running.first_call_id) >= 0;
}

static void take_record(const void *record) {
  struct activity work = {0};
  if (!activity_read(record, &work))
    return;
  pthread_mutex_lock(&lock);
  if (running.recording && running.has_first_call && began_in_profile(&work))
    recording_add_work(running.recording, work);
  pthread_mutex_unlock(&lock);
}

/* Given no buffer, CUPTI counts what it drops. */
static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
  *buffer = malloc(BUFFER_SIZE);
  *size = *buffer ? BUFFER_SIZE : 0;
  *most_records = 0;
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t filled) {
  (void)context, (void)stream, (void)size;
  void *record = NULL;
  int status = TRACE_END_OF_BUFFER;
  while (filled > 0 && (status = cupti.ActivityGetNextRecord(buffer, filled, &record)) == 0)
    take_record(record);
  free(buffer);
  pthread_mutex_lock(&lock);
  if (status != TRACE_END_OF_BUFFER && running.recording) /* at least one could not be read */
    running.recording->dropped++;
  pthread_mutex_unlock(&lock);
}

static bool check_status(struct runtime *runtime, const char *call, int status) {
  if (status == TRACE_HAS_SUBSCRIBER)
    return FAIL_AS(runtime, ERROR_OTHER,
                   "another tool is attached to this process, such as ncu, nsys, compute-sanitizer "
                   "or a debugger, and CUPTI serves only one: run without it");
  return status == 0 ||
         FAIL_AS(runtime, ERROR_OTHER, "%s failed: %s", call, cupti_status_name(status));
}

#define TRACE(runtime, name, ...) check_status(runtime, "cupti" #name, cupti.name(__VA_ARGS__))

static bool subscribe(struct runtime *runtime) {
  void *made = NULL;
  if (!TRACE(runtime, Subscribe, &made, hear_call, NULL))
    return false;
  subscriber = made;
  return true;
}

static void unsubscribe(void) {
  cupti.Unsubscribe(subscriber);
  subscriber = NULL;
}

bool profiler_check(struct runtime *runtime) {
  pthread_mutex_lock(&control_lock);
  bool is_ours = subscriber != NULL, usable = is_ours || subscribe(runtime);
  if (usable && !is_ours)
    unsubscribe();
  pthread_mutex_unlock(&control_lock);
  return usable;
}

static bool wait_for_devices(struct runtime *runtime) {
  if (!runtime_outside_capture(runtime, "start or end a profile"))
    return false;
  for (int ordinal = 0; ordinal < runtime->device_count; ordinal++)
    if (runtime->devices[ordinal] && !wait_for_device(runtime->devices[ordinal]))
      return false;
  return true;
}

static void set_running(struct runtime *runtime, struct recording *recording) {
  pthread_mutex_lock(&lock);
  running = (__typeof__(running)){runtime, recording, .thread = pthread_self()};
  pthread_mutex_unlock(&lock);
}

static bool start_tracing(struct runtime *runtime, struct recording *recording) {
  if (!TRACE(runtime, ActivityRegisterCallbacks, give_buffer, take_buffer) ||
      !TRACE(runtime, EnableDomain, true, subscriber, TRACE_DRIVER_CALLS) ||
      !TRACE(runtime, EnableDomain, true, subscriber, TRACE_RUNTIME_CALLS))
    return false;
  for (int i = 0; i < KIND_COUNT; i++)
    if (!TRACE(runtime, ActivityEnable, traced_kinds[i]))
      return false;
  return TRACE(runtime, GetTimestamp, &recording->start);
}

/* Takes every step whatever fails, so that another profile can start. Gives the flush's status.
   CUPTI stays attached, at some cost to later launches: cuptiFinalize needs the whole process's
   work to have ended, and would destroy what a host's own use of CUPTI has set up. */
static int stop_tracing(void) {
  for (int i = 0; i < KIND_COUNT; i++)
    cupti.ActivityDisable(traced_kinds[i]);
  int status = cupti.ActivityFlushAll(TRACE_FLUSH_FORCED);
  size_t dropped = 0;
  cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped);
  unsubscribe();
  struct recording *recording = running.recording;
  set_running(NULL, NULL);
  recording->dropped += dropped;
  return status;
}

static bool start_if_free(struct runtime *runtime, struct recording *recording) {
  if (subscriber)
    return FAIL_AS(runtime, ERROR_OTHER, "%s is profiling, and a process has only one profiler",
                   running.runtime == runtime ? "this Lua state" : "another Lua state");
  if (!subscribe(runtime))
    return false;
  set_running(runtime, recording);
  if (start_tracing(runtime, recording))
    return true;
  stop_tracing();
  return false;
}

bool profiler_start(struct runtime *runtime, size_t limit) {
  struct recording *recording =
      wait_for_devices(runtime) ? runtime_calloc(runtime, 1, sizeof *recording) : NULL;
  if (!recording)
    return false;
  recording->limit = limit;
  pthread_mutex_lock(&control_lock);
  bool started = start_if_free(runtime, recording);
  pthread_mutex_unlock(&control_lock);
  if (started)
    runtime->recording = recording;
  else
    recording_free(recording);
  return started;
}

static int stop(struct runtime *runtime) {
  runtime->recording = NULL;
  pthread_mutex_lock(&control_lock);
  int status = stop_tracing();
  pthread_mutex_unlock(&control_lock);
  return status;
}

struct recording *profiler_finish(struct runtime *runtime) {
  struct recording *recording = runtime->recording;
  if (!wait_for_devices(runtime) || !TRACE(runtime, GetTimestamp, &recording->end))
    return NULL;
  if (!check_status(runtime, "cuptiActivityFlushAll", stop(runtime))) {
    recording_free(recording);
    return NULL;
  }
  recording_complete(recording);
  return recording;
}

void profiler_abandon(struct runtime *runtime) {
  struct recording *recording = runtime->recording;
  if (driver_lost_to_fork) { /* CUPTI's threads are gone, and may have held any lock */
    runtime->recording = NULL;
  } else if (recording) {
    stop(runtime);
    recording_free(recording);
  }
}

void profiler_set_origin(struct origin origin) {
  pthread_mutex_lock(&lock);
  origin.file = recording_keep_text(running.recording, origin.file);
  running.origin = origin;
  running.thread = pthread_self();
  pthread_mutex_unlock(&lock);
}

void profiler_set_operation(const char *operation) {
  pthread_mutex_lock(&lock);
  running.origin.operation = recording_keep_text(running.recording, operation);
  pthread_mutex_unlock(&lock);
}

int64_t profiler_clock(void) {
  uint64_t now = running.recording->start;
  cupti.GetTimestamp(&now);
  return (int64_t)(now - running.recording->start);
}
