/* The steps of a launch that a kernel in Lua shares. */
#ifndef LUA_CUDA_BINDING_KERNELS_LAUNCH_H
#define LUA_CUDA_BINDING_KERNELS_LAUNCH_H

#include "binding/kernels/arguments.h"
#include "binding/streams/current.h"

/* In both kernel(config, ...) and cuda.launch(stream, config, kernel, ...). */
enum { CONFIG_INDEX = 2 };

static inline int first_argument_after(int kernel_index) {
  return (kernel_index > CONFIG_INDEX ? kernel_index : CONFIG_INDEX) + 1;
}

static inline void check_argument_count(lua_State *L, const char *name, int expected, int count) {
  if (count != expected)
    raise_error(L, "%s: expected %d argument%s after the launch configuration, got %d", name,
                expected, expected == 1 ? "" : "s", count);
}

/* NULL if the runtime failed. */
static inline struct stream *stream_of_launch(lua_State *L, const struct object *named_stream) {
  return named_stream ? resolve(L, named_stream, TYPE_STREAM) : implicit_stream(L, NULL);
}

/* With `count` arguments. It raises if anything fails. */
void launch_kernel(lua_State *L, const struct launch_call *call, int count,
                   const struct object *named_stream);

#endif
