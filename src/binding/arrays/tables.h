/* Nested Lua tables to and from elements. Both go through scratch memory, so that a bad value
   changes nothing and a finalizer cannot pull the array from under the walk. */
#ifndef LUA_CUDA_BINDING_ARRAYS_TABLES_H
#define LUA_CUDA_BINDING_ARRAYS_TABLES_H

#include "binding/arrays/array.h"

/* The shape that the table's first items suggest. */
void measure_table(lua_State *L, int index, enum dtype dtype, struct shape *shape);

/* Pushes scratch memory that holds the table's elements. */
void *push_table_bytes(lua_State *L, int index, enum dtype dtype, const struct shape *shape);

#endif
