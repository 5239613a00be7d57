/* Sharing arrays and events with other processes. interop/sharing.lua puts the keys in tokens. */
#include "binding/arrays/array.h"
#include "binding/device.h"
#include "binding/streams/current.h"
#include "runtime/sharing/lease.h"
#include "runtime/sharing/shared_event.h"
#include "runtime/sharing/shared_memory.h"

#include <string.h>

/* More than a device has, and little enough that arithmetic on strides cannot overflow. */
#define LARGEST_SIZE ((lua_Integer)1 << 56)

/* By value, as a finalizer may close the share's holder meanwhile. */
static int push_key(lua_State *L, struct share_key key) {
  lua_pushinteger(L, (lua_Integer)key.id);
  lua_pushlstring(L, (const char *)&key.handle, sizeof key.handle);
  return 2;
}

/* From the arguments (device, id, handle). */
static void check_key(lua_State *L, struct share_key *key, const char *what) {
  size_t size = 0;
  check_own_device(L);
  key->id = (uint64_t)check_integer(L, 2, what, 0, LARGEST_LEASE_ID);
  const char *handle = luaL_checklstring(L, 3, &size);
  if (size != sizeof key->handle)
    raise_error(L, "%s: the token's handle has %zu bytes, not %zu", what, size, sizeof key->handle);
  memcpy(&key->handle, handle, size);
}

/* Returns the id, the handle, the memory's size, and the first element's offset. */
static int core_share_array(lua_State *L) {
  const struct array *array = check_array(L, 1, NULL);
  require_ok(L, runtime_of(L), "share",
             WITH_RETRY(L, shared_memory_offer(resolve_array(L, array))));
  const struct share_key key = resolve_array(L, array)->share->key;
  push_key(L, key);
  lua_pushinteger(L, (lua_Integer)key.size);
  lua_pushinteger(L, array->length > 0 ? (lua_Integer)array->offset : 0);
  return 4;
}

static void check_layout(lua_State *L, int index, enum dtype dtype, struct layout *layout) {
  struct shape shape, strides;
  check_shape_list(L, index, &shape, 0);
  check_shape_list(L, index + 1, &strides, LUA_MININTEGER);
  if (strides.rank != shape.rank)
    raise_error(L, "open_array: the token has %d extents and %d strides", shape.rank, strides.rank);
  finish_shape(L, &shape, dtype);
  layout_strided(layout, &shape, strides.extents);
}

static void check_fit(lua_State *L, const struct layout *layout, enum dtype dtype,
                      lua_Integer offset, lua_Integer size) {
  long long lowest = 0, count = 0, width = (long long)dtypes[dtype].size, first = offset / width;
  if (offset % width == 0 && layout_bounds(layout, &lowest, &count) && lowest >= -first &&
      count <= size / width - (first + lowest))
    return;
  const char *shape = push_shape_text(L, layout->shape.rank, layout->shape.extents);
  raise_error(L,
              "open_array: from byte %lld, %s array of shape %s with strides %s does not fit the "
              "%lld bytes that were shared",
              offset, dtypes[dtype].with_article, shape,
              push_shape_text(L, layout->shape.rank, layout->strides), size);
}

/* (device, id, handle, size, offset, dtype, shape, strides, read_only) */
static int core_open_array(lua_State *L) {
  struct share_key key = {0};
  struct layout layout;
  check_key(L, &key, "open_array");
  lua_Integer size = check_integer(L, 4, "open_array: size", 0, LARGEST_SIZE);
  lua_Integer offset = check_integer(L, 5, "open_array: offset", 0, size);
  enum dtype dtype = check_dtype(L, 6);
  check_layout(L, 7, dtype, &layout);
  check_fit(L, &layout, dtype, offset, size);
  bool read_only = check_boolean(L, 9, "read_only");
  key.size = (size_t)size;
  struct array *array = push_strided_array(L, dtype, &layout);
  array->offset = (size_t)offset;
  array->read_only = read_only || !layout_is_one_to_one(&layout);
  join_scope(L);
  ADOPT_WITH_RETRY(L, array, "open_array", shared_memory_open(check_own_device(L), &key));
  return 1;
}

static int core_shared_event(lua_State *L) {
  if (check_boolean(L, 1, "timing"))
    raise_error(L, "Event: a shared event cannot have timing: record a second event beside it");
  struct object *object = push_object(L, TYPE_EVENT, sizeof *object, 0);
  ADOPT_WITH_RETRY(L, object, "Event", shared_event_new(current_device(L)));
  return 1;
}

static int core_share_event(lua_State *L) {
  const struct event *event = resolve_self(L, TYPE_EVENT);
  if (!event->share)
    raise_error(L, "share: the event was not made to be shared: use cuda.Event { shared = true }");
  return push_key(L, event->share->key);
}

/* (device, id, handle) */
static int core_open_event(lua_State *L) {
  struct share_key key = {.is_event = true};
  check_key(L, &key, "open_event");
  struct object *object = push_object(L, TYPE_EVENT, sizeof *object, 0);
  ADOPT_WITH_RETRY(L, object, "open_event", shared_event_open(check_own_device(L), &key));
  return 1;
}

static int array_is_shared(lua_State *L) {
  lua_pushboolean(L, resolve_array(L, check_array(L, 1, NULL))->share != NULL);
  return 1;
}

static int event_is_shared(lua_State *L) {
  lua_pushboolean(L, ((struct event *)resolve_self(L, TYPE_EVENT))->share != NULL);
  return 1;
}

void sharing_open(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"share_array", core_share_array},   {"open_array", core_open_array},
      {"shared_event", core_shared_event}, {"share_event", core_share_event},
      {"open_event", core_open_event},     {NULL, NULL}};
  static const luaL_Reg array_fields[] = {{"is_shared", array_is_shared}, {NULL, NULL}};
  static const luaL_Reg event_fields[] = {{"is_shared", event_is_shared}, {NULL, NULL}};
  set_functions(L, functions);
  define_class(L, &(struct class){TYPE_ARRAY, .fields = array_fields});
  define_class(L, &(struct class){TYPE_EVENT, .fields = event_fields});
}
