/* Streams that are confined to some multiprocessors, which streams/partitions.lua picks. */
#include "binding/streams/partition.h"

#include "runtime/kernels/occupancy.h"

static int core_device_groups(lua_State *L) {
  const char *name = check_text(L, 1, "name");
  struct groups groups = {0};
  require_ok(L, runtime_of(L), name, WITH_RETRY(L, partition_groups(current_device(L), &groups)));
  lua_pushinteger(L, groups.count);
  lua_pushinteger(L, groups.size);
  return 2;
}

static struct stream *new_confined(struct device *device, int priority, struct split_share share) {
  struct partition partition;
  return partition_get(device, share, &partition) ? stream_new_confined(device, priority, partition)
                                                  : NULL;
}

static int core_confined_stream(lua_State *L) {
  const char *name = check_text(L, 1, "name");
  int priority = (int)check_integer(L, 2, "priority", INT32_MIN, INT32_MAX);
  struct split_share share = {.taken = (int)check_integer(L, 3, "taken", 1, INT16_MAX),
                              .first = (int)check_integer(L, 4, "first", 1, INT16_MAX) - 1,
                              .count = (int)check_integer(L, 5, "count", 0, INT16_MAX)};
  struct object *object = push_object(L, TYPE_STREAM, sizeof *object, 0);
  ADOPT_WITH_RETRY(L, object, name, new_confined(current_device(L), priority, share));
  return 1;
}

static int core_current_partition(lua_State *L) {
  const struct stream *stream = confined_stream(L);
  if (!stream)
    return 0;
  lua_pushinteger(L, partition_number(stream));
  lua_pushinteger(L, stream->partition.largest_cluster);
  return 2;
}

static int get_multiprocessors(lua_State *L) {
  const struct stream *stream = resolve_self(L, TYPE_STREAM);
  int count = 0;
  require_ok(L, runtime_of(L), NULL, occupancy_multiprocessors(stream->device, stream, &count));
  lua_pushinteger(L, count);
  return 1;
}

void partition_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"device_groups", core_device_groups},
                                       {"confined_stream", core_confined_stream},
                                       {"current_partition", core_current_partition},
                                       {NULL, NULL}};
  static const luaL_Reg fields[] = {{"multiprocessors", get_multiprocessors}, {NULL, NULL}};
  set_functions(L, functions);
  define_class(L, &(struct class){TYPE_STREAM, .fields = fields});
}
