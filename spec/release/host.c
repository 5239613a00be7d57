/* A module built on the last release's lua_cuda.h. It calls each function of that header, and reads
   each field, which needs no GPU. */
#include "vendor/lua_cuda.h"

static void count_release(void *owner) { ++*(int *)owner; }

static int releases;

/* (array, stream): a second array and stream over the same memory and handle, and a description. */
static int borrow(lua_State *L) {
  lua_cuda_array array = lua_cuda_checkarray(L, 1, "int32", 2, LUA_CUDA_WRITE);
  lua_cuda_commit(L, 2);
  lua_cuda_pusharray(L, array.data, array.dtype, array.rank, array.shape, count_release, &releases);
  lua_cuda_pushstream(L, lua_cuda_checkstream(L, 2));
  lua_pushfstring(L, "%s %s on %d: %I elements in rows of %I, %I bytes", array.kind, array.dtype,
                  array.device, array.length, array.shape[array.rank - 1],
                  (lua_Integer)array.nbytes);
  return 3;
}

static int first(lua_State *L) {
  lua_cuda_array array = lua_cuda_checkarray(L, 1, "int32", LUA_CUDA_NO_STREAM, LUA_CUDA_READ);
  lua_pushinteger(L, *(const int *)array.data);
  return 1;
}

static int release_count(lua_State *L) {
  lua_pushinteger(L, releases);
  return 1;
}

int luaopen_released_host(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"borrow", borrow}, {"first", first}, {"release_count", release_count}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
