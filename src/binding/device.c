#include "binding/device.h"

#include "binding/streams/current.h"
#include "runtime/reclaim.h"
#include "runtime/streams/wait.h"

#include <limits.h>

void push_device(lua_State *L, int ordinal) {
  push_state_value(L, VALUE_DEVICES);
  if (lua_rawgeti(L, -1, ordinal) == LUA_TNIL) {
    lua_pop(L, 1);
    *(int *)push_object(L, TYPE_DEVICE, sizeof(int), 0) = ordinal;
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, ordinal);
  }
  lua_remove(L, -2);
}

static int own_ordinal(lua_State *L) { return *(int *)check_object(L, 1, TYPE_DEVICE, NULL); }

struct device *check_own_device(lua_State *L) {
  int ordinal = own_ordinal(L);
  return runtime_of(L)->devices[ordinal];
}

static int core_device(lua_State *L) {
  check_no_more(L, 1, "Device");
  lua_Integer ordinal = lua_isnoneornil(L, 1)
                            ? current_ordinal(L)
                            : check_integer(L, 1, "Device", LUA_MININTEGER, LUA_MAXINTEGER);
  struct runtime *runtime = runtime_of(L);
  require_ok(L, runtime, NULL, runtime_device(runtime, ordinal) != NULL);
  push_device(L, (int)ordinal);
  return 1;
}

/* Returns the number of devices, why there are none, and the driver's version and path. */
static int core_driver(lua_State *L) {
  struct runtime *runtime = runtime_of(L);
  bool started = runtime_start_driver(runtime);
  lua_pushinteger(L, started ? runtime->device_count : 0);
  lua_pushstring(L, started ? NULL : runtime->error);
  const struct driver_status *status = driver_start();
  if (!status->version)
    return 2;
  lua_pushinteger(L, status->version);
  lua_pushstring(L, status->path);
  return 4;
}

static int core_started_driver_version(lua_State *L) {
  lua_pushinteger(L, driver_started_version());
  return 1;
}

/* Returns nothing for an attribute that this driver does not know. */
static int core_device_attribute(lua_State *L) {
  int attribute = (int)check_integer(L, 2, "attribute", 0, INT_MAX), value = 0;
  struct device *device = check_own_device(L);
  bool known = device_attribute(device, attribute, &value);
  require_ok(L, device->runtime, NULL,
             known || device->runtime->result == CUDA_ERROR_INVALID_VALUE);
  lua_pushinteger(L, value);
  return known;
}

static int get_ordinal(lua_State *L) {
  lua_pushinteger(L, own_ordinal(L));
  return 1;
}

static void identify(lua_State *L, struct device_identity *identity) {
  struct device *device = check_own_device(L);
  require_ok(L, device->runtime, NULL, device_identify(device, identity));
}

static int get_name(lua_State *L) {
  struct device_identity identity;
  identify(L, &identity);
  lua_pushstring(L, identity.name);
  return 1;
}

static int get_uuid(lua_State *L) {
  struct device_identity identity;
  identify(L, &identity);
  char text[37], *end = text;
  for (int i = 0; i < 16; i++)
    end += snprintf(end, (size_t)(text + sizeof text - end),
                    i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x",
                    (unsigned char)identity.uuid.bytes[i]);
  lua_pushstring(L, text);
  return 1;
}

static int get_arch(lua_State *L) {
  struct device *device = check_own_device(L);
  lua_pushfstring(L, "sm_%d%d", device->major, device->minor);
  return 1;
}

static int get_total_memory(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_own_device(L)->total_memory);
  return 1;
}

static int get_default_stream(lua_State *L) {
  push_default_stream(L, own_ordinal(L));
  return 1;
}

static int device_set_current(lua_State *L) {
  set_current_ordinal(L, own_ordinal(L));
  return 0;
}

static int device_sync(lua_State *L) {
  check_no_more(L, 1, "sync");
  struct device *device = check_own_device(L);
  bool finished = wait_for_device(device);
  if (finished)
    reclaim(device->runtime);
  require_ok(L, device->runtime, NULL, finished);
  return 0;
}

static int device_get_memory_info(lua_State *L) {
  struct device *device = check_own_device(L);
  size_t free_bytes = 0, total_bytes = 0;
  reclaim(device->runtime);
  require_ok(L, device->runtime, NULL, device_memory_info(device, &free_bytes, &total_bytes));
  lua_pushinteger(L, (lua_Integer)free_bytes);
  lua_pushinteger(L, (lua_Integer)total_bytes);
  return 2;
}

static int device_trim(lua_State *L) {
  struct device *device = check_own_device(L);
  require_ok(L, device->runtime, "trim", device_usable(device) && reclaim_all(device->runtime));
  return 0;
}

static int core_set_idle_limit(lua_State *L) {
  check_no_more(L, 1, "set_idle_limit");
  size_t limit = (size_t)check_integer(L, 1, "set_idle_limit", 0, LUA_MAXINTEGER);
  struct runtime *runtime = runtime_of(L);
  lua_pushinteger(L, (lua_Integer)runtime->idle_limit);
  runtime->idle_limit = limit;
  reclaim(runtime);
  runtime_leave(runtime);
  return 1;
}

void device_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"Device", core_device},
                                       {"driver", core_driver},
                                       {"set_idle_limit", core_set_idle_limit},
                                       {"started_driver_version", core_started_driver_version},
                                       {"device_attribute", core_device_attribute},
                                       {NULL, NULL}};
  static const luaL_Reg methods[] = {{"set_current", device_set_current},
                                     {"sync", device_sync},
                                     {"memory_info", device_get_memory_info},
                                     {"trim", device_trim},
                                     {NULL, NULL}};
  static const luaL_Reg fields[] = {{"ordinal", get_ordinal},
                                    {"name", get_name},
                                    {"uuid", get_uuid},
                                    {"arch", get_arch},
                                    {"total_memory", get_total_memory},
                                    {"default_stream", get_default_stream},
                                    {NULL, NULL}};
  set_functions(L, functions);
  define_class(L, &(struct class){TYPE_DEVICE, .methods = methods, .fields = fields});
  lua_newtable(L);
  lua_setiuservalue(L, STATE_INDEX, VALUE_DEVICES);
}
