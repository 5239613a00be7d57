/* A copy between two strided runs of elements, which pairs them in row-major order and converts
   them. The host describes it, and either does it itself or passes it to the kernel below. */
#ifndef LUA_CUDA_INTERNAL_COPY_H
#define LUA_CUDA_INTERNAL_COPY_H

#include "convert.h"

#define COPY_MOST_AXES 64

struct copy_side {
  char *address;   /* of element 0 */
  long long first; /* the element at which the copy starts */
  struct format format;
  int rank; /* at least 1 */
  long long extents[COPY_MOST_AXES], byte_strides[COPY_MOST_AXES];
};

struct copy {
  long long count;
  __attribute__((aligned(16))) char constant[16]; /* the source, when that has no address */
  struct copy_side target, source;
};

CONVERT_INLINE char *copy_locate(const struct copy_side *side, long long position) {
  char *address = side->address;
  position += side->first;
  for (int axis = side->rank - 1; axis > 0; axis--) {
    long long outer = position / side->extents[axis];
    address += (position - outer * side->extents[axis]) * side->byte_strides[axis];
    position = outer;
  }
  return address + position * side->byte_strides[0];
}

CONVERT_INLINE bool copy_keeps_bits(const struct copy *copy) {
  struct format to = copy->target.format, from = copy->source.format;
  return to.category == from.category && to.size == from.size && to.precision == from.precision;
}

CONVERT_INLINE void copy_bits(char *target, const char *source, int size) {
  struct format bits = {CATEGORY_UNSIGNED, (unsigned char)(size < 8 ? size : 8), 0, 0};
  store_bits(target, bits.size, (unsigned long long)load_whole(source, bits));
  if (size == 16)
    store_bits(target + 8, 8, (unsigned long long)load_whole(source + 8, bits));
}

CONVERT_INLINE void copy_element(const struct copy *copy, long long position) {
  char *target = copy_locate(&copy->target, position);
  const char *source = copy->source.address ? copy_locate(&copy->source, position) : copy->constant;
  if (copy_keeps_bits(copy))
    copy_bits(target, source, copy->target.format.size);
  else
    store_value(target, copy->target.format, load_value(source, copy->source.format),
                copy->source.format.category);
}

#ifdef __CUDACC__
/* Without __grid_constant__, which cards before Volta lack, each thread copies the parameter. */
#if __CUDA_ARCH__ >= 700
#define COPY_IN_PLACE __grid_constant__
#else
#define COPY_IN_PLACE
#endif

extern "C" __global__ void lua_cuda_copy(const COPY_IN_PLACE struct copy copy) {
  long long threads = (long long)gridDim.x * blockDim.x;
  for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < copy.count; i += threads)
    copy_element(&copy, i);
}
#endif

#endif
