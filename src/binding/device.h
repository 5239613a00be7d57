/* Devices and streams, as the other bindings need them. */
#ifndef LUA_CUDA_BINDING_DEVICE_H
#define LUA_CUDA_BINDING_DEVICE_H

#include "binding/support/object.h"
#include "runtime/streams/graph.h"

/* There is one object for each device, so that they compare equal. */
void push_device(lua_State *L, int ordinal);

static inline struct device *current_device(lua_State *L) {
  struct runtime *runtime = runtime_of(L);
  int ordinal = state_of(L)->current_ordinal;
  if (runtime->devices && runtime->devices[ordinal] && !driver_lost_to_fork)
    return runtime->devices[ordinal];
  struct device *device = runtime_device(runtime, ordinal);
  require_ok(L, runtime, NULL, device != NULL);
  return device;
}

/* Where work goes when it names no stream. */
static inline struct stream *implicit_stream(lua_State *L, struct device *device) {
  if (device->runtime->capture)
    return device->runtime->capture->origin;
  if (!device->default_stream)
    require_ok(L, device->runtime, NULL, device_default_stream(device) != NULL);
  return device->default_stream;
}

/* Checks an optional stream argument, which is the last. */
static inline struct object *optional_stream(lua_State *L, int index, const char *what) {
  check_no_more(L, index, what);
  return lua_isnoneornil(L, index) ? NULL : check_object(L, index, TYPE_STREAM, what);
}

#endif
