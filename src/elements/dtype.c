#include "elements/dtype.h"

#include <cuda.h>
#include <math.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "lua-cuda needs a little-endian host, as CUDA does"
#endif

#define NAME(id, name, ...) name,
const char *const dtype_names[DTYPE_COUNT + 1] = {DTYPES(NAME) NULL};

#define INFO(id, name, article, kind, bytes, dlpack, tensor_map, ...)                              \
  {.with_article = article " " name,                                                               \
   .category = CATEGORY_##kind,                                                                    \
   .size = (bytes),                                                                                \
   .dlpack_code = DLPACK_##dlpack,                                                                 \
   .tensor_map_type = CU_TENSOR_MAP_DATA_TYPE_##tensor_map,                                        \
   __VA_ARGS__},
const struct dtype_info dtypes[DTYPE_COUNT] = {DTYPES(INFO)};

/* Every allocation asks. With constant sizes, each comparison compiles to a few instructions. */
enum dtype dtype_named(const char *text, size_t size) {
#define MATCH(id, name, ...)                                                                       \
  if (size == sizeof(name) - 1 && memcmp(text, name, sizeof(name) - 1) == 0)                       \
    return DTYPE_##id;
  DTYPES(MATCH)
  return DTYPE_COUNT;
}

#define LOAD(type, element) (*(type *)memcpy(&(type){0}, element, sizeof(type)))
#define STORE(type, element, value) memcpy(element, &(type){(type)(value)}, sizeof(type))

/* Rounds to a 16-bit float in one step, to nearest even: going through float would round twice. */
static inline uint16_t narrow(double value, int fraction_bits) {
  uint64_t bits = LOAD(uint64_t, &value);
  unsigned sign = (unsigned)(bits >> 48) & 0x8000;
  unsigned infinity = 0x7fffu >> fraction_bits << fraction_bits;
  if (isnan(value))
    return (uint16_t)(sign | infinity | 1u << (fraction_bits - 1));
  int bias = (1 << (14 - fraction_bits)) - 1;
  int exponent = (int)(bits >> 52 & 0x7ff) - 1023 + bias;
  int shift = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  if (shift > 53)
    return (uint16_t)sign;
  uint64_t significand = (bits & ((1ull << 52) - 1)) | 1ull << 52;
  uint64_t rounded =
      (significand + (1ull << (shift - 1)) - 1 + (significand >> shift & 1)) >> shift;
  uint64_t magnitude = rounded + (exponent < 1 ? 0 : (uint64_t)(exponent - 1) << fraction_bits);
  return (uint16_t)(sign | (magnitude < infinity ? magnitude : infinity));
}

static double widen_float16(uint16_t half) {
  uint32_t bits = (uint32_t)(half & 0x8000) << 16 | (uint32_t)(half & 0x7fff) << 13;
  if ((half & 0x7c00) == 0x7c00)
    bits |= 0x7f800000;
  else if ((half & 0x7c00) == 0)
    return (half & 0x8000 ? -0x1p-24 : 0x1p-24) * (half & 0x3ff);
  else
    bits += (127 - 15) << 23;
  return LOAD(float, &bits);
}

double load_float(enum dtype dtype, const void *element) {
  switch (dtype) {
  case DTYPE_FLOAT16:
    return widen_float16(LOAD(uint16_t, element));
  case DTYPE_BFLOAT16:
    return LOAD(float, &(uint32_t){(uint32_t)LOAD(uint16_t, element) << 16});
  case DTYPE_FLOAT32:
    return LOAD(float, element);
  case DTYPE_FLOAT64:
    return LOAD(double, element);
  case DTYPE_UINT64:
    return (double)LOAD(uint64_t, element);
  default:
    return (double)load_integer(dtype, element);
  }
}

int64_t load_integer(enum dtype dtype, const void *element) {
  switch (dtype) {
  case DTYPE_BOOL:
    return LOAD(uint8_t, element) != 0;
  case DTYPE_INT8:
    return LOAD(int8_t, element);
  case DTYPE_INT16:
    return LOAD(int16_t, element);
  case DTYPE_INT32:
    return LOAD(int32_t, element);
  case DTYPE_UINT8:
    return LOAD(uint8_t, element);
  case DTYPE_UINT16:
    return LOAD(uint16_t, element);
  case DTYPE_UINT32:
    return LOAD(uint32_t, element);
  default:
    return LOAD(int64_t, element);
  }
}

void store_float(enum dtype dtype, double value, void *element) {
  if (dtype == DTYPE_FLOAT32)
    STORE(float, element, value);
  else if (dtype == DTYPE_FLOAT64)
    STORE(double, element, value);
  else
    STORE(uint16_t, element, dtype == DTYPE_FLOAT16 ? narrow(value, 10) : narrow(value, 7));
}

void store_integer(enum dtype dtype, int64_t value, void *element) {
  size_t size = dtypes[dtype].size;
  if (size == 4)
    STORE(uint32_t, element, value);
  else if (size == 8)
    STORE(uint64_t, element, value);
  else if (size == 2)
    STORE(uint16_t, element, value);
  else
    STORE(uint8_t, element, value);
}
