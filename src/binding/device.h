/* The Device type, as the other bindings need it. */
#ifndef LUA_CUDA_BINDING_DEVICE_H
#define LUA_CUDA_BINDING_DEVICE_H

#include "binding/support/object.h"

/* There is one object for each device, so that they compare equal. */
void push_device(lua_State *L, int ordinal);

/* The device that a method was called on. */
struct device *check_own_device(lua_State *L);

#endif
