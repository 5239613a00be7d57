/* Collectives, sends and receives, as operations on streams. */
#ifndef LUA_CUDA_RUNTIME_COLLECTIVES_COLLECTIVE_H
#define LUA_CUDA_RUNTIME_COLLECTIVES_COLLECTIVE_H

#include "runtime/collectives/communicator.h"
#include "runtime/memory/span.h"

enum collective_kind { ALL_REDUCE, REDUCE, REDUCE_SCATTER, BROADCAST, ALL_GATHER, SEND, RECV };

struct collective {
  enum collective_kind kind;
  struct communicator *communicator;
  struct stream *stream;
  struct span source, target; /* one that this rank does not use has no allocation */
  size_t count;               /* in `type`, of the shorter of the two */
  enum nccl_type type;
  enum nccl_operator op;
  int peer; /* or the root */
};

/* Whether the source and the target are apart, or overlap in the one way that NCCL allows. */
bool collective_overlaps_safely(const struct collective *collective);

/* Queues them as one group, in which none waits for another. It is one submission on each device,
   so those of a device must have the same stream. */
bool collectives_run(const struct collective *list, size_t count);

#endif
