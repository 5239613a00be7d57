/* The entry points and records of CUPTI, NVIDIA's tracing library. They are declared here because
   its header is a package of its own, which building must not need. Every function returns a
   status, where 0 is success. */
#ifndef LUA_CUDA_CUPTI_H
#define LUA_CUDA_CUPTI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct library;

enum { TRACE_END_OF_BUFFER = 12, TRACE_HAS_SUBSCRIBER = 39 };
enum { TRACE_DRIVER_CALLS = 1, TRACE_RUNTIME_CALLS = 2 };
enum { TRACE_CALL_BEGINS = 0, TRACE_FLUSH_FORCED = 1 };
enum { TRACE_COPY = 1, TRACE_FILL = 2, TRACE_KERNEL = 10, TRACE_PEER_COPY = 22 };
enum { TRACE_TO_DEVICE = 1, TRACE_TO_HOST = 2, TRACE_ON_DEVICE = 8, TRACE_ON_HOST = 9 };

/* Each struct is the start of CUPTI's, which later versions only extend. Where the header exists,
   spec/support/fake_driver/cupti_layouts.c compares them. Times are in nanoseconds. */

/* CUpti_CallbackData */
struct traced_call {
  int site;
  const char *function;
  const void *unused_pointers[4];
  uint32_t context;
  const void *scratch;
  uint32_t call_id;
};

/* CUpti_ActivityKernel9 */
struct traced_kernel {
  int kind;
  uint16_t cache_settings, registers;
  uint32_t cache_partitions[2];
  uint64_t start, end, completed;
  uint32_t device, context, stream;
  int32_t grid[3], block[3], static_shared, dynamic_shared;
  uint32_t local_memory[2], call_id;
  int64_t grid_id;
  const char *symbol;
  uint32_t unused[11], graph;
};

/* CUpti_ActivityMemcpy5, CUpti_ActivityMemset4 and CUpti_ActivityMemcpyPtoP4 */
struct traced_transfer {
  int kind;
  uint8_t direction; /* of a copy */
  uint64_t bytes, start, end;
  uint32_t device, context, stream;
  union {
    struct {
      uint32_t call_id, unused[6], graph;
    };
    struct {
      uint32_t ends[4], call_id, unused[4], graph;
    } peer;
  };
};

typedef void (*call_listener)(void *data, int domain, uint32_t function, const void *call);
typedef void (*buffer_giver)(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void (*buffer_taker)(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                             size_t filled);

#define CUPTI_FUNCTIONS(X)                                                                         \
  X(GetVersion, (uint32_t * version))                                                              \
  X(GetResultString, (int status, const char **name))                                              \
  X(GetTimestamp, (uint64_t * time))                                                               \
  X(Subscribe, (void **subscriber, call_listener listener, void *data))                            \
  X(Unsubscribe, (void *subscriber))                                                               \
  X(EnableDomain, (uint32_t enables, void *subscriber, int domain))                                \
  X(ActivityRegisterCallbacks, (buffer_giver give, buffer_taker take))                             \
  X(ActivityEnable, (int kind))                                                                    \
  X(ActivityDisable, (int kind))                                                                   \
  X(ActivityFlushAll, (uint32_t flags))                                                            \
  X(ActivityGetNextRecord, (uint8_t * buffer, size_t filled, void **record))                       \
  X(ActivityGetNumDroppedRecords, (void *context, uint32_t stream, size_t *count))

struct cupti_functions {
#define DECLARE(name, parameters) int(*name) parameters;
  CUPTI_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* Valid once cupti_open has succeeded. */
extern struct cupti_functions cupti;

/* Opens the library for the process, unless it is open. `library` gets the problem, if any. */
bool cupti_open(const char *path, struct library *library);

const char *cupti_status_name(int status);

#endif
