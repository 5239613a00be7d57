// Stands in for lua_cuda/internal/thread.cuh, so that the processor can run a translated kernel as
// a grid of one thread. It also is the program that does so: host.lua writes its input.
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define __CUDACC__
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__
#define __align__(bytes)

alignas(16) char shared_memory[1 << 16];
const struct { unsigned x, y, z; } threadIdx{}, blockIdx{}, gridDim{1, 1, 1};

inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
template <class T> T rsqrt(T x) { return 1 / sqrt(x); }

template <class T> T atomicExch(T *element, T value) {
  const T old = *element;
  *element = value;
  return old;
}
template <class T> T atomicAdd(T *at, T value) { return atomicExch(at, *at + value); }
template <class T> T atomicAnd(T *at, T value) { return atomicExch(at, *at & value); }
template <class T> T atomicOr(T *at, T value) { return atomicExch(at, *at | value); }
template <class T> T atomicXor(T *at, T value) { return atomicExch(at, *at ^ value); }
template <class T> T atomicMin(T *at, T value) { return atomicExch(at, value < *at ? value : *at); }
template <class T> T atomicMax(T *at, T value) { return atomicExch(at, value > *at ? value : *at); }
template <class T> T atomicCAS(T *at, T expected, T value) {
  return atomicExch(at, *at == expected ? value : *at);
}

#include <lua_cuda/internal/arrays.cuh>
#include <lua_cuda/internal/numbers.cuh>

struct lua_cuda_reporter {};

namespace host {

FILE *input, *output;
jmp_buf stopped;

struct {
  char text[512];
  long long values[2];
} failure;

template <class T> T take() {
  T value;
  if (fread(&value, sizeof value, 1, input) != 1)
    abort();
  return value;
}

// An array's memory has a margin, so that a missing check shows as a wrong result and not a crash.
constexpr long long margin = 4096;
struct {
  char *start;
  long long size;
} memories[32];
int memory_count;

template <class T> void read_argument(T &value) { value = take<T>(); }
inline void read_argument(lua_cuda_reporter &) {}

template <class T, int Axes> void read_argument(lua::view<T, Axes> &view) {
  const long long size = take<long long>();
  char *start = (char *)calloc(size + 2 * margin, 1) + margin;
  for (long long i = 0; i < size; i++)
    start[i] = take<char>();
  memories[memory_count++] = {start, size};
  view.data = (T *)start + take<long long>();
  view.length = take<long long>();
  for (long long &axis : view.axes)
    axis = take<long long>();
}

template <class... Parameters> void call(void (*kernel)(Parameters...), Parameters... arguments) {
  (read_argument(arguments), ...);
  if (!setjmp(stopped))
    kernel(arguments...);
}

// Runs each of the kernel's launches, and writes its failure and its arrays.
template <class... Parameters> void run(void (*kernel)(Parameters...)) {
  for (long long launches = take<long long>(); launches > 0; launches--) {
    failure = {};
    memory_count = 0;
    call(kernel, Parameters{}...);
    fwrite(&failure, sizeof failure, 1, output);
    for (int i = 0; i < memory_count; i++) {
      fwrite(memories[i].start, 1, memories[i].size, output);
      free(memories[i].start - margin);
    }
  }
}

inline void report(const char *text, long long a, long long b) {
  snprintf(failure.text, sizeof failure.text, "%s", text);
  failure.values[0] = a;
  failure.values[1] = b;
}

inline long long audit(long long value, long long low, long long high) {
  if (value < low || value > high) {
    report("the ranges are wrong: \1 has passed the bound \1", value, value < low ? low : high);
    longjmp(stopped, 1);
  }
  return value;
}

} // namespace host

namespace lua {

enum reach { keeps_to_itself };

template <int X, int Y, int Z, int Blocks, bool CanFail, reach Reach> struct thread {
  lua_cuda_reporter reporter;

  void start() {}
  void finish() {}
  void watch() {}
  void report(const char *text, long long a = 0, long long b = 0) { host::report(text, a, b); }
  [[noreturn]] void quit() { longjmp(host::stopped, 1); }
};

} // namespace lua
