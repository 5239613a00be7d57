/* A Device's get_limit and set_limit. */
#include "binding/device.h"
#include "runtime/device.h"

static const char *const limit_names[] = {
    [CU_LIMIT_STACK_SIZE] = "stack_size",
    [CU_LIMIT_PRINTF_FIFO_SIZE] = "printf_fifo_size",
    [CU_LIMIT_MALLOC_HEAP_SIZE] = "malloc_heap_size",
    [CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH] = "dev_runtime_sync_depth",
    [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = "dev_runtime_pending_launch_count",
    [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = "max_l2_fetch_granularity",
    [CU_LIMIT_PERSISTING_L2_CACHE_SIZE] = "persisting_l2_cache_size",
    NULL};

static int get_limit(lua_State *L) {
  struct device *device = check_own_device(L);
  CUlimit limit = check_name(L, 2, "limit", limit_names);
  check_no_more(L, 2, "get_limit");
  size_t value = 0;
  require_ok(L, device->runtime, limit_names[limit], device_get_limit(device, limit, &value));
  lua_pushinteger(L, (lua_Integer)value);
  return 1;
}

static int set_limit(lua_State *L) {
  struct device *device = check_own_device(L);
  CUlimit limit = check_name(L, 2, "limit", limit_names);
  size_t value = (size_t)check_integer(L, 3, limit_names[limit], 0, LUA_MAXINTEGER);
  check_no_more(L, 3, "set_limit");
  require_ok(L, device->runtime, limit_names[limit],
             WITH_RETRY(L, device_set_limit(device, limit, value)));
  return 0;
}

void limits_open(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"get_limit", get_limit}, {"set_limit", set_limit}, {NULL, NULL}};
  define_class(L, &(struct class){TYPE_DEVICE, .methods = methods});
}
