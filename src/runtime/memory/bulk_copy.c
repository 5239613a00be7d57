#include "runtime/memory/bulk_copy.h"

#include "runtime/threads.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define MOST_THREADS 6
#define LEAST_BYTES_PER_THREAD ((size_t)2 << 20)

/* Pieces are taken in turn, so that a thread that starts late delays nobody. */
#define PIECE_BYTES ((size_t)256 << 10)

struct job {
  void (*do_piece)(struct job *job, size_t at, size_t size);
  char *target;
  size_t size;
  const char *source; /* of a copy */
  int descriptor;     /* of a read, from `position` on */
  uint64_t position;
  _Atomic size_t taken;
  _Atomic int failure;
};

static void copy_piece(struct job *job, size_t at, size_t size) {
  memcpy(job->target + at, job->source + at, size);
}

static void read_piece(struct job *job, size_t at, size_t size) {
  for (size_t end = at + size; at < end && !job->failure;) {
    ssize_t count = pread(job->descriptor, job->target + at, end - at, (off_t)(job->position + at));
    if (count > 0)
      at += (size_t)count;
    else if (count == 0 || errno != EINTR)
      job->failure = count == 0 ? BULK_END_OF_FILE : errno;
  }
}

static void *take_pieces(void *argument) {
  struct job *job = argument;
  for (size_t at; (at = atomic_fetch_add(&job->taken, PIECE_BYTES)) < job->size;)
    job->do_piece(job, at, job->size - at < PIECE_BYTES ? job->size - at : PIECE_BYTES);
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

static void run(struct job *job) {
  size_t wanted = threads_for(job->size) - 1, started = 0;
  if (wanted == 0) {
    job->do_piece(job, 0, job->size);
    return;
  }
  pthread_t helpers[MOST_THREADS];
  while (started < wanted && start_thread(&helpers[started], take_pieces, job) == 0)
    started++;
  take_pieces(job);
  while (started > 0)
    pthread_join(helpers[--started], NULL);
}

void bulk_copy(char *target, const char *source, size_t size) {
  run(&(struct job){copy_piece, target, size, .source = source});
}

int bulk_read(char *target, int descriptor, uint64_t position, size_t size) {
  struct job job = {read_piece, target, size, .descriptor = descriptor, .position = position};
  run(&job);
  return job.failure;
}
