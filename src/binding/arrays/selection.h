/* What the table in a[{ ... }] selects. */
#ifndef LUA_CUDA_BINDING_ARRAYS_SELECTION_H
#define LUA_CUDA_BINDING_ARRAYS_SELECTION_H

#include "binding/arrays/array.h"

/* Sets `layout` to the part of the array that the table at `index` names. */
void check_selection(lua_State *L, int index, const struct array *array, struct layout *layout);

#endif
