#include "runtime/threads.h"

#include <math.h>
#include <signal.h>
#include <time.h>

int start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  int problem = pthread_create(thread, NULL, run, argument);
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  return problem;
}

double monotonic_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static struct timespec timespec_of(double seconds) {
  double whole = 0, fraction = modf(seconds, &whole);
  return (struct timespec){(time_t)whole, (long)(fraction * 1e9)};
}

void sleep_for(double seconds) {
  const struct timespec length = timespec_of(seconds);
  nanosleep(&length, NULL);
}

void condition_init(pthread_cond_t *condition) {
  pthread_condattr_t monotonic;
  pthread_condattr_init(&monotonic);
  pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init(condition, &monotonic);
}

void condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds) {
  const struct timespec until = timespec_of(monotonic_seconds() + seconds);
  pthread_cond_timedwait(condition, lock, &until);
}

CUresult thread_enter_context(CUcontext context) {
  CUresult result = cu.CtxSetCurrent(context);
  if (result != CUDA_SUCCESS)
    return result;
  return cu.ThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
}
