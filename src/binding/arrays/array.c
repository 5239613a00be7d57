/* The array object, and its fields. */
#include "binding/arrays/array.h"

#include "binding/device.h"
#include "binding/support/locals.h"

struct array *push_array(lua_State *L, enum dtype dtype, const struct shape *shape) {
  size_t extent_bytes = (size_t)shape->rank * sizeof(lua_Integer);
  struct array *array = push_object(L, TYPE_ARRAY, sizeof *array + 2 * extent_bytes, 0);
  array->dtype = dtype;
  array->rank = shape->rank;
  array->length = shape->length;
  memcpy(array->extents, shape->extents, extent_bytes);
  lua_Integer stride = 1;
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    array->extents[shape->rank + axis] = stride;
    stride *= shape->extents[axis] ? shape->extents[axis] : 1;
  }
  return array;
}

void join_scope(lua_State *L) {
  if (!push_local(L, LOCAL_SCOPE))
    return;
  lua_pushvalue(L, -2);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

static int core_swap_scope(lua_State *L) {
  lua_settop(L, 1);
  luaL_argexpected(L, lua_isnil(L, 1) || lua_istable(L, 1), 1, "table");
  swap_local(L, LOCAL_SCOPE);
  return 1;
}

void get_shape(const struct array *array, struct shape *shape) {
  shape->rank = array->rank;
  shape->length = array->length;
  memcpy(shape->extents, array->extents, (size_t)array->rank * sizeof(lua_Integer));
}

struct array *check_own_array(lua_State *L) {
  struct array *array = check_array(L, 1, NULL);
  resolve_array(L, array);
  return array;
}

static bool try_read(lua_State *L, const struct array *array, size_t offset, size_t size,
                     void *target) {
  struct span whole = resolve_array(L, array), part = span_part(&whole, offset, size);
  return transfer_read(&part, target, NULL);
}

void read_array(lua_State *L, const struct array *array, size_t offset, size_t size, void *target) {
  require_ok(L, runtime_of(L), NULL, WITH_RETRY(L, try_read(L, array, offset, size, target)));
}

static bool try_await(lua_State *L, const struct array *array, bool writes) {
  struct span span = resolve_array(L, array);
  return span_await(&span, writes);
}

struct span await_array(lua_State *L, const struct array *array, bool writes, const char *what) {
  require_ok(L, runtime_of(L), what, WITH_RETRY(L, try_await(L, array, writes)));
  return resolve_array(L, array);
}

static int array_close(lua_State *L) {
  struct array *array = check_array(L, 1, NULL);
  if (array->revokes && array->object.resource && state_of(L)->runtime)
    allocation_revoke((struct allocation *)array->object.resource);
  return release_object(L, &array->object);
}

static int array_length(lua_State *L) {
  lua_pushinteger(L, check_own_array(L)->length);
  return 1;
}

static int get_dtype(lua_State *L) {
  lua_pushstring(L, dtype_names[check_own_array(L)->dtype]);
  return 1;
}

static int get_shape_field(lua_State *L) {
  const struct array *array = check_own_array(L);
  push_shape(L, array->rank, array->extents);
  return 1;
}

static int get_nbytes(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)array_bytes(check_own_array(L)));
  return 1;
}

static struct span own_span(lua_State *L) { return resolve_array(L, check_array(L, 1, NULL)); }

static int get_kind(lua_State *L) {
  lua_pushstring(L, memory_kind_names[own_span(L).allocation->kind]);
  return 1;
}

static int get_device(lua_State *L) {
  const struct device *device = own_span(L).allocation->device;
  if (device)
    push_device(L, device->ordinal);
  return device != NULL;
}

/* Nothing tracks a raw address, so a zeroing that is still to come must not race with its use. */
static void *raw_address(lua_State *L) {
  require_ok(L, runtime_of(L), NULL, WITH_RETRY(L, allocation_await_ready(own_span(L).allocation)));
  struct span span = own_span(L);
  return span_address(&span);
}

static int get_ptr(lua_State *L) {
  lua_pushlightuserdata(L, raw_address(L));
  return 1;
}

static int get_address(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)(uintptr_t)raw_address(L));
  return 1;
}

static const char *describe_array(lua_State *L, const void *array) {
  return lua_pushfstring(L, "%s array", dtypes[((const struct array *)array)->dtype].with_article);
}

void array_open(lua_State *L) {
  static const luaL_Reg fields[] = {{"dtype", get_dtype},     {"shape", get_shape_field},
                                    {"nbytes", get_nbytes},   {"kind", get_kind},
                                    {"device", get_device},   {"ptr", get_ptr},
                                    {"address", get_address}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__len", array_length}, {NULL, NULL}};
  define_class(L, &(struct class){TYPE_ARRAY, NULL, fields, metamethods, array_close,
                                  .collect = object_close, .describe = describe_array});
  set_functions(L, (luaL_Reg[]){{"swap_scope", core_swap_scope}, {NULL, NULL}});
  luaL_getsubtable(L, -1, "shape_metatable");
  lua_setiuservalue(L, STATE_INDEX, VALUE_SHAPE_METATABLE);
}
