/* Converts a launch's arguments by the kernel's signature, or refuses one by position and type. */
#ifndef LUA_CUDA_BINDING_KERNELS_ARGUMENTS_H
#define LUA_CUDA_BINDING_KERNELS_ARGUMENTS_H

#include "binding/kernels/kernel.h"

/* A call of kernel(config, ...) or cuda.launch(stream, config, kernel, ...). */
struct launch_call {
  struct kernel *kernel;
  const struct launch_config *config;
  int kernel_index, first_argument; /* on the stack */
};

/* Fills the kernel's `values` and `uses` from the stack. Raises for a bad argument, and returns
   false if the runtime failed. */
bool read_arguments(lua_State *L, const struct launch_call *call, struct stream *stream);

/* The rest is for the files that read one kind of argument. */

/* An argument, or a part of one. */
struct argument {
  lua_State *L;
  struct kernel *kernel;
  const struct device *device;
  /* NULL if the kernel may start before the stream's earlier work ends. */
  struct stream *ordered_on;
  int kernel_index;
  int position;            /* from 0 */
  int index;               /* on the stack */
  const struct path *path; /* NULL for a whole argument */
};

/* The way from an argument to a part of it, last step first. */
struct path {
  const struct path *outer;
  const char *name; /* NULL for an item of a list */
  int item;         /* from 1 */
  const char *type;
};

/* Pushes "saxpy: argument 2 (const float *)", and for a part ", member a.b[1] (int)". */
const char *push_label(const struct argument *argument);

#define REFUSE(argument, format, ...)                                                              \
  raise_error((argument)->L, "%s: " format, push_label(argument), __VA_ARGS__)

_Noreturn void refuse_type(const struct argument *argument, const char *expected);

/* These two are false if the runtime failed. `value` may be unaligned. */
bool read_part(const struct argument *argument, const struct parameter *parameter, void *value);

/* Gives the address of the first element of an array that check_pointee has passed. */
bool read_origin(const struct argument *argument, const struct parameter *pointer,
                 const struct array *array, void *value);

/* That the array is open, has a dtype that suits, and can be written if need be. */
void check_pointee(const struct argument *argument, const struct parameter *pointer,
                   const struct array *array);

/* False if the argument is not of the type, which is TYPE_STRUCT or TYPE_TENSOR_MAP. */
bool read_packed(const struct argument *argument, const struct parameter *parameter, enum type type,
                 char *value);

/* False if the argument is neither a cuda.struct nor a string, or the parameter takes no bytes. */
bool read_bytes(const struct argument *argument, const struct parameter *parameter, char *value);

/* Pushes a string of the whole parameter's description. */
const char *push_described(const struct argument *argument, const char *field);

#endif
