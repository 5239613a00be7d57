/* Where work goes when it names no stream or device. */
#ifndef LUA_CUDA_CURRENT_H
#define LUA_CUDA_CURRENT_H

#include "binding/support/object.h"
#include "runtime/streams/capture.h"

/* That of the coroutine's current stream, or else the one that set_current chose. */
int current_ordinal(lua_State *L);
struct device *current_device(lua_State *L);
void set_current_ordinal(lua_State *L, int ordinal);

/* For work on `device`, or with NULL on the current one: the coroutine's current stream, or else
   the default stream. During a capture it is always a stream of the capture. NULL if the runtime
   failed. */
struct stream *implicit_stream(lua_State *L, struct device *device);

/* Pushes the object for implicit_stream(L, NULL). */
void push_implicit_stream(lua_State *L);

/* There is one object for each device's, which cannot be closed. */
void push_default_stream(lua_State *L, int ordinal);

/* Checks an optional stream argument, which is the last. */
static inline struct object *optional_stream(lua_State *L, int index, const char *what) {
  check_no_more(L, index, what);
  return lua_isnoneornil(L, index) ? NULL : check_object(L, index, TYPE_STREAM, what);
}

#endif
