/* A context's limits, which are only remembered. */
#include "fake.h"

#define DEFAULT_LIMIT 1024

static size_t limits[MOST_DEVICES][CU_LIMIT_MAX];

CUresult fake_CtxGetLimit(size_t *value, CUlimit limit) {
  BEGIN(CtxGetLimit, OUT(value));
  size_t set = limits[current_context->device][limit];
  *value = set ? set : DEFAULT_LIMIT;
  return CUDA_SUCCESS;
}

CUresult fake_CtxSetLimit(CUlimit limit, size_t value) {
  BEGIN_UNSAFE(CtxSetLimit);
  if (value > fake.capacity)
    return CUDA_ERROR_INVALID_VALUE;
  limits[current_context->device][limit] = value;
  return CUDA_SUCCESS;
}
