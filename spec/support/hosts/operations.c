/* What the binding of a library does through lua_cuda.h. */
#include "host.h"

#define MOST_AXES 8

/* copy_operation(target, source [, stream [, milliseconds]]): a copy that orders itself, after a
   delay. It goes to the current stream if none is named. */
static int copy_operation(lua_State *L) {
  enum { TARGET = 1, SOURCE, STREAM, DELAY };
  lua_Integer delay = luaL_optinteger(L, DELAY, 0);
  lua_settop(L, DELAY);
  start_driver(L);
  if (lua_isnil(L, STREAM)) {
    lua_cuda_pushcurrentstream(L);
    lua_replace(L, STREAM);
  }
  CUstream stream = lua_cuda_checkstream(L, STREAM);
  lua_cuda_array target = lua_cuda_checkview(L, TARGET, NULL, STREAM, LUA_CUDA_WRITE).array;
  lua_cuda_array source = lua_cuda_checkview(L, SOURCE, target.dtype, STREAM, LUA_CUDA_READ).array;
  luaL_argcheck(L, source.nbytes == target.nbytes, SOURCE, "the sizes differ");
  lua_cuda_context previous = lua_cuda_enter(L, STREAM);
  CUresult result = delay_stream(stream, delay);
  if (result == CUDA_SUCCESS)
    result =
        cu.MemcpyAsync((CUdeviceptr)target.data, (CUdeviceptr)source.data, target.nbytes, stream);
  lua_cuda_leave(L, previous);
  require_success(L, result);
  lua_cuda_commit(L, STREAM);
  return 0;
}

static void push_list(lua_State *L, int count, const lua_Integer *values) {
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, values[i]);
    lua_rawseti(L, -2, i + 1);
  }
}

/* view(array, stream): gives its address, shape and strides. */
static int view(lua_State *L) {
  lua_cuda_view seen = lua_cuda_checkview(L, 1, NULL, 2, LUA_CUDA_READ);
  lua_cuda_commit(L, 2);
  lua_pushlightuserdata(L, seen.array.data);
  push_list(L, seen.array.rank, seen.array.shape);
  push_list(L, seen.array.rank, seen.strides);
  return 3;
}

/* new_array(kind, dtype, shape, zeroed) */
static int new_array(lua_State *L) {
  lua_Integer shape[MOST_AXES], rank = luaL_len(L, 3);
  luaL_argcheck(L, rank <= MOST_AXES, 3, "too many axes");
  for (int axis = 0; axis < rank; axis++) {
    lua_geti(L, 3, axis + 1);
    shape[axis] = lua_tointeger(L, -1);
    lua_pop(L, 1);
  }
  lua_cuda_newarray(L, lua_tostring(L, 1), lua_tostring(L, 2), (int)rank, shape,
                    lua_toboolean(L, 4));
  return 1;
}

static int current_stream(lua_State *L) {
  lua_cuda_pushcurrentstream(L);
  return 1;
}

/* context_inside(stream): the context that is current between entering and leaving. */
static int context_inside(lua_State *L) {
  CUcontext inside = NULL;
  start_driver(L);
  lua_cuda_context previous = lua_cuda_enter(L, 1);
  CUresult result = cu.CtxGetCurrent(&inside);
  lua_cuda_leave(L, previous);
  require_success(L, result);
  lua_pushlightuserdata(L, inside);
  return 1;
}

const luaL_Reg operation_functions[] = {
    {"copy_operation", copy_operation}, {"view", view},
    {"new_array", new_array},           {"current_stream", current_stream},
    {"context_inside", context_inside}, {NULL, NULL}};
