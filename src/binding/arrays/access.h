/* Reading and writing an array's elements, one at a time and in bulk. */
#ifndef LUA_CUDA_ACCESS_H
#define LUA_CUDA_ACCESS_H

#include "binding/arrays/array.h"

/* Both do as copy_from does, once its arguments are checked. `stream` and `what` may be NULL. */
void write_array(lua_State *L, const struct array *target, const void *bytes,
                 const struct object *stream, const char *what);
void copy_array(lua_State *L, const struct array *target, const struct array *source,
                const struct object *stream, const char *what);

#endif
