/* Fourier transforms, on cuFFT. None is scaled. */
#ifndef LUA_CUDA_RUNTIME_LIBRARIES_FOURIER_H
#define LUA_CUDA_RUNTIME_LIBRARIES_FOURIER_H

#include "runtime/libraries/library_plan.h"

#define MOST_FOURIER_AXES 3

/* Both arrays are contiguous. Where one is real, the other has half of the last length, plus 1. */
struct fourier {
  enum dtype input, output;
  bool is_inverse;
  int rank;
  long long lengths[MOST_FOURIER_AXES], batch;
  bool is_batch_last; /* the batch is the innermost axis, and not the outermost */
};

/* The plan's arrays are the output and the input. A real output spoils the input. */
struct library_plan *fourier_plan_new(struct device *device, const struct fourier *fourier);

#endif
