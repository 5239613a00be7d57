/* Element types, and their conversion to and from Lua values. */
#ifndef LUA_CUDA_DTYPE_H
#define LUA_CUDA_DTYPE_H

#include "binding/support/check.h"

#include <string.h>

enum dtype {
  DTYPE_BOOL,
  DTYPE_INT8,
  DTYPE_INT16,
  DTYPE_INT32,
  DTYPE_INT64,
  DTYPE_UINT8,
  DTYPE_UINT16,
  DTYPE_UINT32,
  DTYPE_UINT64,
  DTYPE_FLOAT16,
  DTYPE_BFLOAT16,
  DTYPE_FLOAT32,
  DTYPE_FLOAT64,
  DTYPE_COUNT
};

struct dtype_info {
  const char *with_article;
  size_t size;
  lua_Integer least, most; /* for integers */
};

extern const char *const dtype_names[DTYPE_COUNT + 1];
extern const struct dtype_info dtypes[DTYPE_COUNT];

static inline bool dtype_is_float(enum dtype dtype) { return dtype >= DTYPE_FLOAT16; }

static inline enum dtype check_dtype(lua_State *L, int index) {
  return check_name(L, index, "dtype", dtype_names);
}

/* Elements may be unaligned. */
double load_float(enum dtype dtype, const void *element);
lua_Integer load_integer(enum dtype dtype, const void *element);
void store_float(enum dtype dtype, double value, void *element);

void push_element(lua_State *L, enum dtype dtype, const void *element);

/* False when the value is of the wrong type or does not fit. Never allocates or raises. */
bool convert_element(lua_State *L, int index, int lua_type, enum dtype dtype, void *element);

static inline bool to_element(lua_State *L, int index, enum dtype dtype, void *element) {
  return convert_element(L, index, lua_type(L, index), dtype, element);
}

/* Says why to_element refused. */
_Noreturn void raise_bad_element(lua_State *L, int index, enum dtype dtype, const char *what);

#endif
