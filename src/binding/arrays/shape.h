/* Reading, checking and showing the shapes of arrays. */
#ifndef LUA_CUDA_BINDING_ARRAYS_SHAPE_H
#define LUA_CUDA_BINDING_ARRAYS_SHAPE_H

#include "binding/arrays/dtype.h"
#include "elements/layout.h"

/* Sets `length`, and refuses a shape whose bytes overflow. */
void finish_shape(lua_State *L, struct shape *shape, enum dtype dtype);

/* Reads a list of extents or a single one; each must be at least `least`. */
void check_shape_list(lua_State *L, int index, struct shape *shape, lua_Integer least);

/* The same, or one extent in each argument from `first` on. */
void check_shape_arguments(lua_State *L, int first, struct shape *shape, lua_Integer least);

void check_broadcast(lua_State *L, struct layout *layout, const struct shape *shape,
                     const char *what);

const char *push_shape_text(lua_State *L, int rank, const lua_Integer *extents);
void push_shape(lua_State *L, int rank, const lua_Integer *extents);

/* Whether push_shape made the table. */
bool is_shape_table(lua_State *L, int index);

#endif
