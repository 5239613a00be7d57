/* Words for the value that an error is about. */
#ifndef LUA_CUDA_BINDING_SUPPORT_DESCRIBE_H
#define LUA_CUDA_BINDING_SUPPORT_DESCRIBE_H

#include "binding/support/state.h"

/* Pushes a few words on the value: 2.5, "2", nil, a table, a float64 array. */
const char *describe(lua_State *L, int index);

#endif
