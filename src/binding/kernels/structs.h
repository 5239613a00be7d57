/* Struct arguments: tables of members, packed bytes and tensor maps. */
#ifndef LUA_CUDA_BINDING_KERNELS_STRUCTS_H
#define LUA_CUDA_BINDING_KERNELS_STRUCTS_H

#include "binding/kernels/arguments.h"

/* What cuda.struct returns. */
struct packed_struct {
  struct object object;
  const struct parameter *approved_for; /* the last that it was checked against */
};

/* Its user values. The second is the kernel that holds `approved_for`. */
enum { STRUCT_RECORD = 1, STRUCT_APPROVER, STRUCT_VALUE_COUNT = STRUCT_APPROVER };

/* Gets the layouts that these arguments need, and checks each cuda.struct. It calls Lua and may
   compile, so it comes before a launch resolves anything. */
void prepare_structs(lua_State *L, const struct launch_call *call);

/* These two are false if the runtime failed. */
bool read_struct(const struct argument *argument, const struct parameter *parameter, char *value);
bool read_list(const struct argument *argument, const struct parameter *parameter, char *value);

/* False if the argument is no cuda.TensorMap. */
bool read_tensor_map(const struct argument *argument, const struct parameter *parameter,
                     char *value);

#endif
