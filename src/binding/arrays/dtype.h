/* Converts elements to and from Lua values, and gives Lua the table of dtypes. */
#ifndef LUA_CUDA_DTYPE_H
#define LUA_CUDA_DTYPE_H

#include "binding/support/check.h"
#include "elements/dtype.h"

#include <string.h>

enum dtype check_dtype(lua_State *L, int index);
enum dtype dtype_field(lua_State *L, int table, const char *key);

/* A complex element is a new table, so the collector may run, though only after the read. */
void push_element(lua_State *L, enum dtype dtype, const void *element);

/* False when the value is of the wrong type or does not fit. Never allocates or raises. */
bool convert_element(lua_State *L, int index, int lua_type, enum dtype dtype, void *element);

static inline bool to_element(lua_State *L, int index, enum dtype dtype, void *element) {
  return convert_element(L, index, lua_type(L, index), dtype, element);
}

/* Whether the value is a table of elements, and not itself a complex one. */
bool holds_elements(lua_State *L, int index, enum dtype dtype);

struct element check_element(lua_State *L, int index, enum dtype dtype);

/* Says why to_element refused. */
_Noreturn void raise_bad_element(lua_State *L, int index, enum dtype dtype, const char *what);

#endif
