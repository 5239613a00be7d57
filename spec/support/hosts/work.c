/* The host's own work on Lua's arrays, and its own captures. */
#include "host.h"

#include <time.h>

static void sleep_for(void *milliseconds) {
  nanosleep(&(struct timespec){.tv_nsec = 1000000 * (intptr_t)milliseconds}, NULL);
}

CUresult delay_stream(CUstream stream, lua_Integer milliseconds) {
  if (milliseconds == 0)
    return CUDA_SUCCESS;
  return LOOK_UP(LaunchHostFunc, 10000)(stream, sleep_for, (void *)(intptr_t)milliseconds);
}

/* set_bytes(array, stream, byte, commits) */
static int set_bytes(lua_State *L) {
  lua_settop(L, 4);
  CUstream stream = lua_cuda_checkstream(L, 2);
  lua_cuda_array array = lua_cuda_checkarray(L, -4, NULL, -3, LUA_CUDA_WRITE);
  require_success(L, cu.MemsetD8Async((CUdeviceptr)array.data, (unsigned char)lua_tointeger(L, 3),
                                      array.nbytes, stream));
  if (lua_toboolean(L, 4))
    lua_cuda_commit(L, 2);
  return 0;
}

/* set_to_scalar(out, alpha, stream, commits): slowly fills `out` with alpha[1], which it reads on
   the host after it has announced the work on `out`. */
static int set_to_scalar(lua_State *L) {
  CUstream stream = lua_cuda_checkstream(L, 3);
  lua_cuda_array out = lua_cuda_checkarray(L, 1, "int32", 3, LUA_CUDA_WRITE);
  lua_cuda_array alpha = lua_cuda_checkarray(L, 2, "int32", LUA_CUDA_NO_STREAM, LUA_CUDA_READ);
  require_success(L, delay_stream(stream, 30));
  require_success(L, cu.MemsetD32Async((CUdeviceptr)out.data, *(const unsigned *)alpha.data,
                                       (size_t)out.length, stream));
  if (lua_toboolean(L, 4))
    lua_cuda_commit(L, 3);
  return 0;
}

/* begin_global_capture(handle, memory): captures a memset of the memory's first byte. */
static int begin_global_capture(lua_State *L) {
  CUstream stream = lua_touserdata(L, 1);
  require_success(L, cu.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  require_success(L, cu.MemsetD8Async((CUdeviceptr)lua_touserdata(L, 2), 0, 1, stream));
  return 0;
}

/* end_capture(handle): gives the driver's result. */
static int end_capture(lua_State *L) {
  CUgraph graph = NULL;
  CUresult result = cu.StreamEndCapture(lua_touserdata(L, 1), &graph);
  if (result == CUDA_SUCCESS)
    require_success(L, cu.GraphDestroy(graph));
  lua_pushinteger(L, result);
  return 1;
}

/* exchange_capture_mode(name): sets the thread's mode, and gives the one that it had. */
static int exchange_capture_mode(lua_State *L) {
  static const char *const names[] = {[CU_STREAM_CAPTURE_MODE_GLOBAL] = "global",
                                      [CU_STREAM_CAPTURE_MODE_THREAD_LOCAL] = "thread_local",
                                      [CU_STREAM_CAPTURE_MODE_RELAXED] = "relaxed",
                                      NULL};
  CUstreamCaptureMode mode = luaL_checkoption(L, 1, NULL, names);
  require_success(L, cu.ThreadExchangeStreamCaptureMode(&mode));
  lua_pushstring(L, names[mode]);
  return 1;
}

const luaL_Reg work_functions[] = {{"set_bytes", set_bytes},
                                   {"set_to_scalar", set_to_scalar},
                                   {"begin_global_capture", begin_global_capture},
                                   {"end_capture", end_capture},
                                   {"exchange_capture_mode", exchange_capture_mode},
                                   {NULL, NULL}};
