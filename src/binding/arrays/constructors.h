/* Making arrays with memory of their own. */
#ifndef LUA_CUDA_BINDING_ARRAYS_CONSTRUCTORS_H
#define LUA_CUDA_BINDING_ARRAYS_CONSTRUCTORS_H

#include "binding/arrays/array.h"

/* Pushes an array with new memory, collecting and trimming if that is what it takes. */
struct array *push_new_array(lua_State *L, enum memory_kind kind, enum dtype dtype,
                             const struct shape *shape, bool zeroed);

#endif
