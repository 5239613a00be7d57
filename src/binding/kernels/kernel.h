/* A kernel: its signature, and the room in which a launch lays out its arguments. */
#ifndef LUA_CUDA_KERNEL_H
#define LUA_CUDA_KERNEL_H

#include "binding/arrays/array.h"
#include "binding/textures/needs.h"
#include "runtime/kernels/launch.h"

#define MOST_PARAMETER_BYTES 32764

enum parameter_kind {
  PARAMETER_SCALAR,
  PARAMETER_POINTER,
  PARAMETER_VECTOR,
  PARAMETER_DIM3,
  PARAMETER_STRUCT,
  PARAMETER_TENSOR_MAP,
  PARAMETER_WORK_QUEUE,
  PARAMETER_TEXTURE, /* a texture or a surface of lua_cuda/texture.cuh */
  PARAMETER_MDSPAN,
  PARAMETER_LIST,  /* a C array, which only a member can be */
  PARAMETER_VIEW,  /* an array with its shape, for a kernel in Lua */
  PARAMETER_BYTES, /* a string that lua-cuda packed, for a kernel of its own */
};

struct parameter {
  enum parameter_kind kind;
  enum dtype dtype;   /* of a scalar, a component or a pointee */
  unsigned accepted;  /* for a pointer: a bit for each dtype */
  unsigned alignment; /* of a pointee */
  unsigned size;
  bool writes;
  bool takes_bytes;            /* a cuda.struct or a string will do too */
  bool takes_complex;          /* a pair that { re = 1, im = 2 } can fill */
  bool has_either_sign;        /* an integer whose unsigned values will do too */
  bool refuses_maps;           /* the code would fault on a tensor map, as `map_problem` says */
  bool is_small;               /* an integer or a view that the code handles in 32 bits */
  bool has_strides;            /* a view or a pointer that takes a strided array */
  uint8_t rank;                /* of a view */
  const struct parts *parts;   /* of a struct, list or mdspan, once a launch has needed them */
  struct texture_need texture; /* what its type says of a texture or a surface given for it */
};

/* Reads the description on top of the stack, which signature.lua made. */
struct parameter read_parameter(lua_State *L);

/* Reading arguments never runs Lua or its collector, so one launch at a time uses this room. */
struct kernel {
  struct object object;      /* the program */
  const char *name, *symbol; /* kept alive by the record, which is the user value */
  struct function *function; /* on the device last used */
  uint32_t own_block[3], assumed_cluster[3], own_shared; /* as in struct function */
  bool grid_counts_clusters, has_small_grid;
  bool takes_structs;
  bool can_fail;     /* a reporter follows its parameters */
  bool is_operation; /* its launches order themselves against other streams */

  struct launch_config planned; /* what `plan` was made from */
  struct launch_plan plan;

  struct use *uses;
  size_t use_count;
  struct work_queue *queue; /* among the arguments, and where its value goes */
  void *queue_value;

  const struct handle_uses *handle_uses; /* NULL if its code shows none */

  void **values;
  int parameter_count;
  struct parameter parameters[];
};

/* No launch has a block of zero threads, so the next one's configuration will differ. */
static inline void forget_plan(struct kernel *kernel) { kernel->planned.block[0] = 0; }

bool bind_new_function(struct kernel *kernel, struct device *device);

/* Sets `function` to the kernel's code on the device, which is loaded if need be. As with resolve,
   that is invalid once Lua allocates. */
static inline bool bind_function(lua_State *L, struct kernel *kernel, struct device *device) {
  resolve(L, kernel, TYPE_KERNEL);
  return (kernel->function && kernel->function->device == device) ||
         bind_new_function(kernel, device);
}

/* The same for the current device. It raises, and may run the collector first. */
struct function *require_function(lua_State *L, struct kernel *kernel);

#endif
