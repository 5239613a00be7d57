/* The layout that DLPack 1.x gives a versioned managed tensor. */
#ifndef LUA_CUDA_DLPACK_H
#define LUA_CUDA_DLPACK_H

#include <stdint.h>

#define DLPACK_MAJOR 1
#define DLPACK_MINOR 1 /* which added the 8-bit floats */
#define DLPACK_READ_ONLY 1u

enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_CUDA_HOST = 3, DLPACK_CUDA_MANAGED = 13 };

struct dlpack_tensor {
  uint32_t major, minor;
  void *producer;
  void (*deleter)(struct dlpack_tensor *tensor); /* may be NULL */
  uint64_t flags;

  void *data;
  int32_t device_type, device_id;
  int32_t rank;
  uint8_t type_code, bits; /* the codes are in elements/dtype.h */
  uint16_t lanes;
  int64_t *extents;
  int64_t *strides; /* in elements; NULL means row-major */
  uint64_t byte_offset;
};

#endif
