/* One kernel, copy or fill that the GPU has run. */
#ifndef LUA_CUDA_ACTIVITY_H
#define LUA_CUDA_ACTIVITY_H

#include <stdbool.h>
#include <stdint.h>

#define NO_CALL 0

enum activity_kind { ACTIVITY_KERNEL, ACTIVITY_COPY, ACTIVITY_FILL };

struct activity {
  enum activity_kind kind;
  uint32_t call_id; /* NO_CALL in the body of a graph's loop or branch */
  uint32_t graph, device, stream;
  uint64_t start, end; /* in nanoseconds */
  const char *name;    /* a kernel's symbol, or words for a transfer */
  uint64_t bytes;      /* that a transfer writes, or of a kernel's shared memory */
  int32_t grid[3], block[3], registers;
};

/* Reads one of CUPTI's records, which still owns a kernel's name. False for another kind. */
bool activity_read(const void *record, struct activity *activity);

#endif
