/* How a kernel tells the host that a check failed, without faulting the device. It is both C and
   CUDA C++. The host's side is runtime/streams/failure.h. */
#ifndef LUA_CUDA_INTERNAL_REPORT_H
#define LUA_CUDA_INTERNAL_REPORT_H

enum { LUA_CUDA_REPORT_TEXT_BYTES = 480 };

/* In the text, each of these bytes stands for the next value. */
enum { LUA_CUDA_REPORT_INTEGER = 1, LUA_CUDA_REPORT_DOUBLE = 2 };

/* In pinned memory, so that the host can look without calling the driver. */
struct lua_cuda_report {
  unsigned long long number; /* the reporter's */
  long long values[2];
  unsigned thread[3], block[3]; /* counted from 0 */
  unsigned is_filled;           /* written last */
  char text[LUA_CUDA_REPORT_TEXT_BYTES + 1];
};

/* The last parameter of a kernel that can fail. The launch fills it in. */
struct lua_cuda_reporter {
  struct lua_cuda_report *report;
  unsigned *claimed;         /* in device memory, where every thread can afford to look */
  unsigned long long number; /* of the submission, or 0 where that would not tell what failed */
};

#ifdef __CUDACC__

/* Whether this launch has failed, or an earlier one that spoils its results anyway. A thread that
   sees so may quit without a report of its own. */
__device__ __forceinline__ bool lua_cuda_has_failed(lua_cuda_reporter reporter) {
  return *(volatile unsigned *)reporter.claimed != 0;
}

/* Only the first failure is kept. It returns, and the caller ends the thread. */
inline __device__ __noinline__ void
lua_cuda_report_failure(lua_cuda_reporter reporter, const char *text, long long a, long long b) {
  if (lua_cuda_has_failed(reporter) || atomicExch(reporter.claimed, 1u) != 0)
    return;
  lua_cuda_report *report = reporter.report;
  report->number = reporter.number;
  report->values[0] = a;
  report->values[1] = b;
  report->thread[0] = threadIdx.x;
  report->thread[1] = threadIdx.y;
  report->thread[2] = threadIdx.z;
  report->block[0] = blockIdx.x;
  report->block[1] = blockIdx.y;
  report->block[2] = blockIdx.z;
  int length = 0;
#pragma unroll 1
  for (; length < LUA_CUDA_REPORT_TEXT_BYTES && text[length]; length++)
    report->text[length] = text[length];
  report->text[length] = 0;
  __threadfence_system();
  *(volatile unsigned *)&report->is_filled = 1;
}

#endif

#endif
