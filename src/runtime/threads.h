/* Starting the runtime's own threads, and letting any thread sleep. */
#ifndef LUA_CUDA_RUNTIME_THREADS_H
#define LUA_CUDA_RUNTIME_THREADS_H

#include "cuda/driver.h"

#include <pthread.h>

/* pthread_create, for a thread that leaves all signals to the host's threads. */
int start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* For such a thread. It also relaxes the thread's capture mode, without which a poll would ruin any
   capture that the host runs in global mode. */
CUresult thread_enter_context(CUcontext context);

double monotonic_seconds(void);

/* A signal ends it early. */
void sleep_for(double seconds);

/* A condition variable whose timed waits do not depend on the time of day. */
void condition_init(pthread_cond_t *condition);
void condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds);

#endif
