#include "binding/arrays/dtype.h"

#include "binding/support/fields.h"

#include <math.h>

enum dtype check_dtype(lua_State *L, int index) {
  size_t size = 0;
  const char *name = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &size) : "";
  enum dtype dtype = dtype_named(name, size);
  if (dtype == DTYPE_COUNT)
    return check_name(L, index, "dtype", dtype_names); /* raises, with a suggestion */
  return dtype;
}

enum dtype dtype_field(lua_State *L, int table, const char *key) {
  lua_getfield(L, table, key);
  enum dtype dtype = check_dtype(L, lua_gettop(L));
  lua_pop(L, 1);
  return dtype;
}

static void push_complex(lua_State *L, struct value value) {
  lua_createtable(L, 0, 2);
  set_number(L, "re", value.re);
  set_number(L, "im", value.im);
  push_state_value(L, VALUE_COMPLEX_METATABLE);
  lua_setmetatable(L, -2);
}

void push_element(lua_State *L, enum dtype dtype, const void *element) {
  if (dtype_is_float(dtype))
    lua_pushnumber(L, load_float(dtype, element));
  else if (dtype_is_complex(dtype))
    push_complex(L, load_value(element, dtype_format(dtype)));
  else if (dtype == DTYPE_BOOL)
    lua_pushboolean(L, (int)load_integer(dtype, element));
  else
    lua_pushinteger(L, load_integer(dtype, element));
}

/* An integer stands for its bits, and a float for its value, which reaches 2^64. */
static bool float_to_uint64(double value, void *element) {
  if (!(value >= 0 && value < 0x1p64) || value != floor(value))
    return false;
  store_integer(DTYPE_UINT64, (int64_t)(uint64_t)value, element);
  return true;
}

/* The part of `value` that the key at `index` names, or NULL. */
static double *complex_part(lua_State *L, int index, struct value *value) {
  if (lua_type(L, index) != LUA_TSTRING || lua_rawlen(L, index) != 2)
    return NULL;
  if (strcmp(lua_tostring(L, index), "re") == 0)
    return &value->re;
  return strcmp(lua_tostring(L, index), "im") == 0 ? &value->im : NULL;
}

/* It walks the table, since pushing a key could run the collector. One part may be left out. */
static bool read_complex(lua_State *L, int index, struct value *value) {
  bool has_part = false;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    double *part = complex_part(L, -2, value);
    if (!part || lua_type(L, -1) != LUA_TNUMBER) {
      lua_pop(L, 2);
      return false;
    }
    *part = lua_tonumber(L, -1);
    has_part = true;
  }
  return has_part;
}

static bool convert_complex(lua_State *L, int index, int lua_type, enum dtype dtype,
                            void *element) {
  struct value value = {0};
  if (lua_type == LUA_TNUMBER)
    value.re = lua_tonumber(L, index);
  else if (lua_type != LUA_TTABLE || !read_complex(L, lua_absindex(L, index), &value))
    return false;
  store_value(element, dtype_format(dtype), value, CATEGORY_COMPLEX);
  return true;
}

bool holds_elements(lua_State *L, int index, enum dtype dtype) {
  if (!lua_istable(L, index) || !dtype_is_complex(dtype))
    return lua_istable(L, index);
  index = lua_absindex(L, index);
  lua_pushnil(L);
  if (!lua_next(L, index))
    return true;
  bool is_list = lua_type(L, -2) != LUA_TSTRING || lua_rawlen(L, index) > 0;
  lua_pop(L, 2);
  return is_list;
}

bool convert_element(lua_State *L, int index, int lua_type, enum dtype dtype, void *element) {
  if (dtype_is_complex(dtype))
    return convert_complex(L, index, lua_type, dtype, element);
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
  store_integer(dtype, value, element);
  return true;
}

struct element check_element(lua_State *L, int index, enum dtype dtype) {
  struct element element = {0};
  if (!to_element(L, index, dtype, &element)) {
    char what[32];
    snprintf(what, sizeof what, "%s element", dtype_names[dtype]);
    raise_bad_element(L, index, dtype, what);
  }
  return element;
}

void raise_bad_element(lua_State *L, int index, enum dtype dtype, const char *what) {
  if (dtype_is_complex(dtype))
    raise_expected(L, index, what, "a number, or two as in { re = 1, im = 2 }");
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

static void set_unless_zero(lua_State *L, const char *key, lua_Integer value) {
  if (value != 0)
    set_integer(L, key, value);
}

static void push_dtype_info(lua_State *L, enum dtype dtype) {
  static const char *const categories[] = {[CATEGORY_BOOL] = "bool",
                                           [CATEGORY_SIGNED] = "signed",
                                           [CATEGORY_UNSIGNED] = "unsigned",
                                           [CATEGORY_FLOAT] = "float",
                                           [CATEGORY_COMPLEX] = "complex"};
  const struct dtype_info *info = &dtypes[dtype];
  lua_createtable(L, 0, 8);
  set_text(L, "category", categories[info->category]);
  set_integer(L, "size", (lua_Integer)info->size);
  set_text(L, "component", dtype_is_complex(dtype) ? dtype_names[info->component] : NULL);
  set_text(L, "numpy", info->numpy);
  set_text(L, "c_types", info->c_types);
  set_text(L, "c_vectors", info->c_vectors);
  set_text(L, "c_pairs", info->c_pairs);
  set_unless_zero(L, "precision", info->precision);
  set_unless_zero(L, "printed_digits", info->printed_digits);
  set_unless_zero(L, "signalling_nan", info->signalling_nan);
  set_integer(L, "least", info->least);
  set_integer(L, "most", info->most);
  set_boolean(L, "lacks_infinity", info->lacks_infinity);
  set_number(L, "rtol", info->rtol);
  set_number(L, "atol", info->atol);
}

void dtype_open(lua_State *L) {
  lua_createtable(L, 0, DTYPE_COUNT);
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    push_dtype_info(L, dtype);
    lua_setfield(L, -2, dtype_names[dtype]);
  }
  lua_setfield(L, -2, "dtypes");
  luaL_getsubtable(L, -1, "complex_metatable");
  lua_setiuservalue(L, STATE_INDEX, VALUE_COMPLEX_METATABLE);
}
