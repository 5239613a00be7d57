/* A library in the style of C: kernels that a macro makes, behind functions for the host. */
#include <assert.h>
#include <cuda_fp16.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

typedef float real;

#define ELEMENTWISE(name, expression)                                                              \
  __global__ void name(real *values, uint count) {                                                 \
    assert(count <= blockDim.x);                                                                   \
    if (threadIdx.x < count) {                                                                     \
      real x = values[threadIdx.x];                                                                \
      values[threadIdx.x] = expression;                                                            \
    }                                                                                              \
  }

extern "C" {
ELEMENTWISE(square, x * x)
ELEMENTWISE(rectify, fmaxf(x, 0))

__global__ void narrow(const real *__restrict__ values, half *halves, float2 line) {
  halves[threadIdx.x] = __float2half(line.x * values[threadIdx.x] + line.y);
}

void timed_square(real *values, uint count) {
  struct timeval start, end;
  gettimeofday(&start, NULL);
  square<<<1, count>>>(values, count);
  if (cudaDeviceSynchronize() != cudaSuccess)
    exit(EXIT_FAILURE);
  gettimeofday(&end, NULL);
  printf("%ld s\n", (long)(end.tv_sec - start.tv_sec));
}
}
