/* The types of array elements: the one table that describes them, and their loads and stores. */
#ifndef LUA_CUDA_ELEMENTS_DTYPE_H
#define LUA_CUDA_ELEMENTS_DTYPE_H

#include "include/lua_cuda/internal/convert.h"

#include <stddef.h>
#include <stdint.h>

/* A row has the enum's suffix, the name, its article, the category, the size, the DLPack code and
   the TensorMap type, and then whichever other fields of dtype_info apply. */
/* clang-format off */
#define DTYPES(X)                                                                                  \
  X(BOOL, "bool", "a", BOOL, 1, BOOL, UINT8, .most = 1, .numpy = "b1", .c_types = "bool")          \
  X(INT8, "int8", "an", SIGNED, 1, INT, UINT8, .least = INT8_MIN, .most = INT8_MAX,                \
    .numpy = "i1", .c_types = "signed char,int8_t", .c_vectors = "char")                           \
  X(INT16, "int16", "an", SIGNED, 2, INT, UINT16, .least = INT16_MIN, .most = INT16_MAX,           \
    .numpy = "i2", .c_types = "short,int16_t", .c_vectors = "short")                               \
  X(INT32, "int32", "an", SIGNED, 4, INT, INT32, .least = INT32_MIN, .most = INT32_MAX,            \
    .numpy = "i4", .c_types = "int,int32_t,wchar_t", .c_vectors = "int")                           \
  X(INT64, "int64", "an", SIGNED, 8, INT, INT64, .least = INT64_MIN, .most = INT64_MAX,            \
    .numpy = "i8", .c_types = "long long,long,int64_t,ptrdiff_t,intptr_t",                         \
    .c_vectors = "longlong,long")                                                                  \
  X(UINT8, "uint8", "a", UNSIGNED, 1, UINT, UINT8, .most = UINT8_MAX,                              \
    .numpy = "u1", .c_types = "unsigned char,uint8_t,char8_t", .c_vectors = "uchar")               \
  X(UINT16, "uint16", "a", UNSIGNED, 2, UINT, UINT16, .most = UINT16_MAX,                          \
    .numpy = "u2", .c_types = "unsigned short,uint16_t,char16_t", .c_vectors = "ushort")           \
  X(UINT32, "uint32", "a", UNSIGNED, 4, UINT, UINT32, .most = UINT32_MAX,                          \
    .numpy = "u4", .c_types = "unsigned int,uint32_t,char32_t", .c_vectors = "uint")               \
  X(UINT64, "uint64", "a", UNSIGNED, 8, UINT, UINT64, .least = INT64_MIN, .most = INT64_MAX,       \
    .numpy = "u8", .c_types = "unsigned long long,unsigned long,uint64_t,size_t,uintptr_t",        \
    .c_vectors = "ulonglong,ulong")                                                                \
  X(FLOAT16, "float16", "a", FLOAT, 2, FLOAT, FLOAT16, .precision = 11, .printed_digits = 7,       \
    .numpy = "f2", .c_types = "__half,half", .c_pairs = "__half2,half2",                           \
    .rtol = 1e-3, .atol = 1e-5, .signalling_nan = 0x7d00)                                          \
  X(BFLOAT16, "bfloat16", "a", FLOAT, 2, BFLOAT, BFLOAT16, .precision = 8, .printed_digits = 7,    \
    .c_types = "__nv_bfloat16,nv_bfloat16", .c_pairs = "__nv_bfloat162,nv_bfloat162",              \
    .rtol = 1.6e-2, .atol = 1e-5, .signalling_nan = 0x7f80)                                        \
  X(FLOAT32, "float32", "a", FLOAT, 4, FLOAT, FLOAT32, .precision = 24, .printed_digits = 7,       \
    .numpy = "f4", .c_types = "float", .c_vectors = "float",                                       \
    .rtol = 1.3e-6, .atol = 1e-5, .signalling_nan = 0x7fa5a500)                                    \
  X(FLOAT64, "float64", "a", FLOAT, 8, FLOAT, FLOAT64, .precision = 53, .printed_digits = 14,      \
    .numpy = "f8", .c_types = "double", .c_vectors = "double",                                     \
    .rtol = 1e-7, .atol = 1e-7, .signalling_nan = 0x7ff5a5a5a5a5a500)                              \
  X(FLOAT8_E4M3, "float8_e4m3", "a", FLOAT, 1, FLOAT8_E4M3, UINT8, .precision = 4,                 \
    .lacks_infinity = true, .printed_digits = 7, .c_types = "__nv_fp8_e4m3")                       \
  X(FLOAT8_E5M2, "float8_e5m2", "a", FLOAT, 1, FLOAT8_E5M2, UINT8, .precision = 3,                 \
    .printed_digits = 7, .c_types = "__nv_fp8_e5m2")                                               \
  X(COMPLEX64, "complex64", "a", COMPLEX, 8, COMPLEX, UINT64, .precision = 24,                     \
    .component = DTYPE_FLOAT32, .printed_digits = 7, .numpy = "c8",                                \
    .c_types = "cuda::std::complex<float>", .rtol = 1.3e-6, .atol = 1e-5)                          \
  X(COMPLEX128, "complex128", "a", COMPLEX, 16, COMPLEX, UINT64, .precision = 53,                  \
    .component = DTYPE_FLOAT64, .printed_digits = 14, .numpy = "c16",                              \
    .c_types = "cuda::std::complex<double>", .rtol = 1e-7, .atol = 1e-7)
/* clang-format on */

enum dtype {
#define ENUMERATE(id, ...) DTYPE_##id,
  DTYPES(ENUMERATE)
#undef ENUMERATE
      DTYPE_COUNT
};

enum dlpack_code {
  DLPACK_INT = 0,
  DLPACK_UINT = 1,
  DLPACK_FLOAT = 2,
  DLPACK_BFLOAT = 4,
  DLPACK_COMPLEX = 5,
  DLPACK_BOOL = 6,
  DLPACK_FLOAT8_E4M3 = 10,
  DLPACK_FLOAT8_E5M2 = 12
};

struct dtype_info {
  const char *with_article;
  size_t size;
  long long least, most; /* of the integers that it takes; a uint64 takes any, for its bits */
  enum dtype_category category;
  enum dlpack_code dlpack_code;
  int tensor_map_type; /* a CUtensorMapDataType */
  int precision;       /* bits in a float's significand */
  bool lacks_infinity;
  enum dtype component; /* of a complex number */
  int printed_digits;   /* of a float */
  const char *numpy;    /* the descr without its byte order; NULL when NumPy lacks the type */

  /* C++ names, with commas between them and the usual one first. */
  const char *c_types;
  const char *c_vectors; /* prefixes, as "float" is of float4 */
  const char *c_pairs;   /* types that hold two */

  /* For the test kit. */
  double rtol, atol;      /* the defaults of torch.testing.assert_close */
  int64_t signalling_nan; /* its bits, but for the low six, which hold a tag that is not 0 */
};

/* Room for an element of any dtype. */
struct element {
  _Alignas(16) char bytes[16];
};

extern const char *const dtype_names[DTYPE_COUNT + 1];
extern const struct dtype_info dtypes[DTYPE_COUNT];

CONVERT_INLINE struct format dtype_format(enum dtype dtype) {
  const struct dtype_info *info = &dtypes[dtype];
  return (struct format){(unsigned char)info->category, (unsigned char)info->size,
                         (unsigned char)info->precision, info->lacks_infinity};
}

static inline bool dtype_is_complex(enum dtype dtype) {
  return dtypes[dtype].category == CATEGORY_COMPLEX;
}

static inline bool dtype_is_float(enum dtype dtype) {
  return dtypes[dtype].category == CATEGORY_FLOAT;
}

/* DTYPE_COUNT when none has the name. */
enum dtype dtype_named(const char *text, size_t size);

/* Elements may be unaligned. load_float takes any real dtype, store_float only floats, and the
   other two only integers and bool. */
double load_float(enum dtype dtype, const void *element);
int64_t load_integer(enum dtype dtype, const void *element);
void store_float(enum dtype dtype, double value, void *element);
void store_integer(enum dtype dtype, int64_t value, void *element);

#endif
