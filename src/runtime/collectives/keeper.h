/* Owns the NCCL communicators that one process made together, and ends any wait for a lost rank.

   NCCL is used in its blocking mode, as the other starts a thread for every call. So the program's
   thread can be stuck in NCCL, or in the driver behind NCCL's kernel, and two threads stand by:

   - The scout meets the other ranks, and then polls the events that follow the collectives.
   - The timer declares a failure when nothing has ended for too long, and aborts. It leaves the
     driver alone, where a call that is stuck can hold up those of other threads.

   ncclCommAbort frees a communicator that the program may be using, and waits for every graph that
   holds it. Inside a group it only tells all work to stop. So the timer leaves that group open
   until the program has let go. */
#ifndef LUA_CUDA_RUNTIME_COLLECTIVES_KEEPER_H
#define LUA_CUDA_RUNTIME_COLLECTIVES_KEEPER_H

#include "cuda/nccl.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

/* Counts calls or collectives, so that the timer can see when none has ended for too long. */
struct progress {
  _Atomic uint64_t begun, ended;
  uint64_t awaited; /* these two are the timer's: the oldest under way at its last look, or 0 */
  double stalled_seconds;
};

/* One rank of this process. */
struct seat {
  CUcontext context;
  struct nccl_comm *handle; /* set once `has_handles` is */
  struct nccl_comm *given;  /* where NCCL puts the handle, which it may overwrite later */
  struct progress work;     /* on the GPU */

  /* The program records the open one again after each collective, while the scout waits for the
     other. A single event that kept moving would never pass on a busy stream. */
  struct {
    CUevent event;
    uint64_t number;
  } marks[2];
  int open_mark;
};

struct keeper {
  struct nccl_id id;
  int first_rank, size, seat_count;
  int users; /* the communicators that are left; only the program's thread counts */
  _Atomic double timeout;
  struct progress calls; /* into NCCL, of which the meeting is the first */
  _Atomic bool has_handles, has_met;

  _Atomic(const char *) failure; /* NULL, until it points to `failure_text` for good */
  char failure_text[600];

  pthread_mutex_t marks_lock;
  pthread_mutex_t lock; /* guards the setting of the failure, and what follows */
  pthread_cond_t release;
  bool is_released;

  struct seat seats[];
};

/* Takes over zeroed memory from malloc, in which `id` to `timeout` and the contexts have been set,
   and starts the meeting. Returns 0, or else an errno, and then it has taken nothing. */
int keeper_start(struct keeper *keeper);

/* Only the first failure is kept. */
void keeper_fail(struct keeper *keeper, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Around the calls that queue collectives. Only the program's thread writes these counts. */
static inline void count_up(_Atomic uint64_t *count) {
  atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1,
                        memory_order_release);
}

/* After work was queued for the seat, whose context is current: starts timing it. */
CUresult keeper_time_work(struct keeper *keeper, struct seat *seat, CUstream stream);

/* For a seat that has no more work: the scout leaves its events alone from now on. */
void keeper_vacate(struct keeper *keeper, struct seat *seat);

/* The threads end the communicators and free the keeper. That can wait for other ranks, so the
   caller does not wait for it. The process does at its exit, for at most the time-out. */
void keeper_release(struct keeper *keeper);

#endif
