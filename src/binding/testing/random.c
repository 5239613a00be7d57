/* Repeatable test data: a seed gives the same elements on every machine and Lua version. */
#include "binding/arrays/constructors.h"

#include <math.h>

/* SplitMix64. */
static uint64_t next_bits(uint64_t *state) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/* A fraction has only as many bits as the dtype holds, so that none rounds up to 1. */
static void fill_floats(char *element, enum dtype dtype, size_t size, uint64_t state, double low,
                        double high) {
  int precision = dtypes[dtype].precision;
  double step = ldexp(high - low, -precision);
  for (size_t at = 0; at < size; at += dtypes[dtype].size)
    store_float(dtype, fma((double)(next_bits(&state) >> (64 - precision)), step, low),
                element + at);
}

static void fill_integers(char *element, const struct array *array, uint64_t state, uint64_t low,
                          uint64_t high) {
  __uint128_t choices = (__uint128_t)(high - low) + 1;
  for (lua_Integer i = 0; i < array->length; i++, element += dtypes[array->dtype].size) {
    uint64_t value = low + (uint64_t)(next_bits(&state) * choices >> 64);
    store_integer(array->dtype, (int64_t)value, element);
  }
}

static uint64_t integer_bound(lua_State *L, int index, enum dtype dtype, lua_Integer otherwise) {
  uint64_t element = 0;
  if (lua_isnoneornil(L, index))
    return (uint64_t)otherwise;
  if (!to_element(L, index, dtype, &element))
    raise_bad_element(L, index, dtype, index == 4 ? "random: low" : "random: high");
  return (uint64_t)load_integer(dtype, &element);
}

static bool overflows(enum dtype dtype, double value) {
  uint64_t element = 0;
  store_float(dtype, value, &element);
  return !isfinite(load_float(dtype, &element));
}

static int core_random_array(lua_State *L) {
  enum dtype dtype = check_dtype(L, 1);
  struct shape shape;
  lua_settop(L, 5);
  check_shape_list(L, 2, &shape, 0);
  finish_shape(L, &shape, dtype);
  uint64_t seed = (uint64_t)luaL_checkinteger(L, 3);
  const struct array *array = push_new_array(L, MEMORY_HOST, dtype, &shape, false);
  enum dtype part = dtype_is_complex(dtype) ? dtypes[dtype].component : dtype;
  if (dtype_is_float(part)) {
    double low = luaL_optnumber(L, 4, 0), high = luaL_optnumber(L, 5, 1);
    if (!(low <= high && isfinite(high - low)) || overflows(part, low) || overflows(part, high))
      raise_error(L, "random: low, %g, to high, %g, is not a finite range of %s", low, high,
                  dtype_names[dtype]);
    struct span span = resolve_origin(L, array);
    fill_floats(span_address(&span), part, array_bytes(array), seed, low, high);
    return 1;
  }
  bool is_uint64 = dtype == DTYPE_UINT64;
  uint64_t low = integer_bound(L, 4, dtype, is_uint64 ? 0 : dtypes[dtype].least);
  uint64_t high = integer_bound(L, 5, dtype, is_uint64 ? -1 : dtypes[dtype].most);
  if (is_uint64 ? low > high : (int64_t)low > (int64_t)high)
    raise_error(L, "random: low is above high");
  struct span span = resolve_origin(L, array);
  fill_integers(span_address(&span), array, seed, low, high);
  return 1;
}

void random_open(lua_State *L) {
  set_functions(L, (luaL_Reg[]){{"random_array", core_random_array}, {NULL, NULL}});
}
