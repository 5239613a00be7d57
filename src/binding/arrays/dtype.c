#include "binding/arrays/dtype.h"

#include <math.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "lua-cuda needs a little-endian host, as CUDA does"
#endif

const char *const dtype_names[DTYPE_COUNT + 1] = {
    "bool",   "int8",   "int16",   "int32",    "int64",   "uint8",   "uint16",
    "uint32", "uint64", "float16", "bfloat16", "float32", "float64", NULL};

const struct dtype_info dtypes[DTYPE_COUNT] = {
    [DTYPE_BOOL] = {"a bool", 1, 0, 1},
    [DTYPE_INT8] = {"an int8", 1, INT8_MIN, INT8_MAX},
    [DTYPE_INT16] = {"an int16", 2, INT16_MIN, INT16_MAX},
    [DTYPE_INT32] = {"an int32", 4, INT32_MIN, INT32_MAX},
    [DTYPE_INT64] = {"an int64", 8, INT64_MIN, INT64_MAX},
    [DTYPE_UINT8] = {"a uint8", 1, 0, UINT8_MAX},
    [DTYPE_UINT16] = {"a uint16", 2, 0, UINT16_MAX},
    [DTYPE_UINT32] = {"a uint32", 4, 0, UINT32_MAX},
    [DTYPE_UINT64] = {"a uint64", 8, INT64_MIN, INT64_MAX},
    [DTYPE_FLOAT16] = {"a float16", 2, 0, 0},
    [DTYPE_BFLOAT16] = {"a bfloat16", 2, 0, 0},
    [DTYPE_FLOAT32] = {"a float32", 4, 0, 0},
    [DTYPE_FLOAT64] = {"a float64", 8, 0, 0},
};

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

lua_Integer load_integer(enum dtype dtype, const void *element) {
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

static void store_integer(size_t size, lua_Integer value, void *element) {
  if (size == 4)
    STORE(uint32_t, element, value);
  else if (size == 8)
    STORE(uint64_t, element, value);
  else if (size == 2)
    STORE(uint16_t, element, value);
  else
    STORE(uint8_t, element, value);
}

void push_element(lua_State *L, enum dtype dtype, const void *element) {
  if (dtype_is_float(dtype))
    lua_pushnumber(L, load_float(dtype, element));
  else if (dtype == DTYPE_BOOL)
    lua_pushboolean(L, LOAD(uint8_t, element));
  else
    lua_pushinteger(L, load_integer(dtype, element));
}

/* An integer stands for its bits, and a float for its value, which reaches 2^64. */
static bool float_to_uint64(double value, void *element) {
  if (!(value >= 0 && value < 0x1p64) || value != floor(value))
    return false;
  STORE(uint64_t, element, value);
  return true;
}

bool convert_element(lua_State *L, int index, int lua_type, enum dtype dtype, void *element) {
  if (lua_type != (dtype == DTYPE_BOOL ? LUA_TBOOLEAN : LUA_TNUMBER))
    return false;
  if (dtype_is_float(dtype)) {
    store_float(dtype, lua_tonumber(L, index), element);
    return true;
  }
  if (dtype == DTYPE_UINT64 && !lua_isinteger(L, index))
    return float_to_uint64(lua_tonumber(L, index), element);
  int whole = 1;
  lua_Integer value =
      dtype == DTYPE_BOOL ? lua_toboolean(L, index) : lua_tointegerx(L, index, &whole);
  if (!whole || value < dtypes[dtype].least || value > dtypes[dtype].most)
    return false;
  store_integer(dtypes[dtype].size, value, element);
  return true;
}

void raise_bad_element(lua_State *L, int index, enum dtype dtype, const char *what) {
  if (dtype == DTYPE_BOOL)
    raise_expected(L, index, what, "true or false");
  if (dtype_is_float(dtype))
    raise_expected(L, index, what, "a number");
  const char *got = describe(L, index);
  if (dtypes[dtype].size == 8)
    raise_error(L, "%s: expected an integer that fits %s, got %s", what, dtype_names[dtype], got);
  raise_error(L, "%s: expected an integer from %lld to %lld, got %s", what, dtypes[dtype].least,
              dtypes[dtype].most, got);
}
