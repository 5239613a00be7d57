#include "elements/dtype.h"

#include <cuda.h>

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

double load_float(enum dtype dtype, const void *element) {
  struct format format = dtype_format(dtype);
  if (format.category == CATEGORY_FLOAT)
    return load_real(element, format.size, format);
  long long whole = load_whole(element, format);
  return dtype == DTYPE_UINT64 ? (double)(uint64_t)whole : (double)whole;
}

int64_t load_integer(enum dtype dtype, const void *element) {
  return load_whole(element, dtype_format(dtype));
}

void store_float(enum dtype dtype, double value, void *element) {
  if (dtype == DTYPE_FLOAT32)
    STORE(float, element, value);
  else
    store_real(element, (int)dtypes[dtype].size, dtype_format(dtype), value);
}

void store_integer(enum dtype dtype, int64_t value, void *element) {
  store_bits(element, (int)dtypes[dtype].size, (uint64_t)value);
}
