/* A userdata with no members, for a resource that only the Lua layer sees. Closing or collecting it
   releases the resource. */
#ifndef LUA_CUDA_BINDING_MATH_HOLDER_H
#define LUA_CUDA_BINDING_MATH_HOLDER_H

#include "binding/support/object.h"

/* Pushes one that holds nothing yet. */
struct object *push_holder(lua_State *L);

/* The first argument, of which `expected` names the kind. */
struct object *check_holder(lua_State *L, const char *expected);

#endif
