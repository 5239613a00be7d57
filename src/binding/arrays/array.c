/* The array object, and its fields. */
#include "binding/arrays/array.h"

#include "binding/device.h"

struct array *push_array(lua_State *L, enum dtype dtype, const struct shape *shape) {
  size_t extent_bytes = (size_t)shape->rank * sizeof(lua_Integer);
  struct array *array = push_object(L, TYPE_ARRAY, sizeof *array + extent_bytes, 0);
  array->dtype = dtype;
  array->rank = shape->rank;
  array->length = shape->length;
  memcpy(array->extents, shape->extents, extent_bytes);
  return array;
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

void read_array(lua_State *L, const struct array *array, void *target) {
  struct span span = resolve_array(L, array);
  require_ok(L, runtime_of(L), NULL, transfer_read(&span, target, NULL));
}

static int array_close(lua_State *L) {
  const struct array *array = check_array(L, 1, NULL);
  if (array->revokes && array->object.resource && state_of(L)->runtime)
    allocation_revoke((struct allocation *)array->object.resource);
  return object_close(L);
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
  struct span span = own_span(L);
  require_ok(L, runtime_of(L), NULL, allocation_await_zeroing(span.allocation));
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
  luaL_getsubtable(L, -1, "shape_metatable");
  lua_setiuservalue(L, STATE_INDEX, VALUE_SHAPE_METATABLE);
}
