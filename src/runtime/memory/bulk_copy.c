#include "runtime/memory/bulk_copy.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#define MOST_THREADS 6
#define LEAST_BYTES_PER_THREAD ((size_t)2 << 20)

/* Pieces are taken in turn, so that a thread that starts late delays nobody. */
#define PIECE_BYTES ((size_t)256 << 10)

struct job {
  char *target;
  const char *source;
  size_t size;
  _Atomic size_t taken;
};

static void *copy_pieces(void *argument) {
  struct job *job = argument;
  for (size_t at; (at = atomic_fetch_add(&job->taken, PIECE_BYTES)) < job->size;)
    memcpy(job->target + at, job->source + at,
           job->size - at < PIECE_BYTES ? job->size - at : PIECE_BYTES);
  return NULL;
}

/* Leaves half of the processors to the host program. */
static size_t threads_for(size_t size) {
  size_t threads = size / LEAST_BYTES_PER_THREAD;
  cpu_set_t allowed;
  if (threads < 2 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return 1;
  size_t spare = ((size_t)CPU_COUNT(&allowed) + 2) / 2;
  threads = threads < spare ? threads : spare;
  return threads < MOST_THREADS ? threads : MOST_THREADS;
}

void bulk_copy(char *target, const char *source, size_t size) {
  size_t wanted = threads_for(size) - 1, started = 0;
  if (wanted == 0) {
    memcpy(target, source, size);
    return;
  }
  struct job job = {target, source, size, 0};
  pthread_t helpers[MOST_THREADS];
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  while (started < wanted && pthread_create(&helpers[started], NULL, copy_pieces, &job) == 0)
    started++;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  copy_pieces(&job);
  while (started > 0)
    pthread_join(helpers[--started], NULL);
}
