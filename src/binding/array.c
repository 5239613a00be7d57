/* The array object: its fields, and the views that share its memory. */
#include "binding/array.h"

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

static struct array *open_self(lua_State *L) {
  struct array *array = check_array(L, 1, NULL);
  resolve_array(L, array);
  return array;
}

static struct array *push_view(lua_State *L, const struct array *source, enum dtype dtype,
                               const struct shape *shape, size_t offset) {
  struct array *view = push_array(L, dtype, shape);
  view->offset = source->offset + offset;
  view->unsynchronized = source->unsynchronized;
  view->object.resource = &resolve_array(L, source).allocation->resource;
  resource_retain(view->object.resource);
  return view;
}

static lua_Integer check_bound(lua_State *L, int index, lua_Integer extent) {
  lua_Integer bound = check_integer(L, index, "slice", LUA_MININTEGER, LUA_MAXINTEGER);
  return bound < 0 ? bound + extent + 1 : bound;
}

static int array_slice(lua_State *L) {
  const struct array *array = open_self(L);
  check_no_more(L, 3, "slice");
  if (array->rank == 0)
    raise_error(L, "slice: the array has no dimensions");
  lua_Integer extent = array->extents[0];
  lua_Integer first = check_bound(L, 2, extent);
  lua_Integer last = lua_isnoneornil(L, 3) ? extent : check_bound(L, 3, extent);
  if (first < 1 || last > extent || last < first - 1)
    raise_error(L, "slice: %lld to %lld is out of range for a first dimension of %lld", first, last,
                extent);
  struct shape shape;
  get_shape(array, &shape);
  shape.extents[0] = last - first + 1;
  finish_shape(L, &shape, array->dtype);
  size_t row_bytes = extent ? array_bytes(array) / (size_t)extent : 0;
  push_view(L, array, array->dtype, &shape, (size_t)(first - 1) * row_bytes);
  return 1;
}

/* One extent may be -1, which stands for whatever is left. */
static void infer_extent(lua_State *L, struct shape *shape, const struct array *array) {
  lua_Integer *unknown = NULL;
  for (int axis = 0; axis < shape->rank; axis++) {
    if (shape->extents[axis] >= 0)
      continue;
    if (unknown)
      raise_error(L, "reshape: only one dimension can be -1");
    unknown = &shape->extents[axis];
    *unknown = 1;
  }
  finish_shape(L, shape, array->dtype);
  if (!unknown)
    return;
  if (shape->length == 0 || array->length % shape->length != 0)
    raise_error(L, "reshape: %lld elements do not divide by %lld", array->length, shape->length);
  *unknown = array->length / shape->length;
  shape->length = array->length;
}

static int array_reshape(lua_State *L) {
  const struct array *array = open_self(L);
  struct shape shape;
  check_shape_arguments(L, 2, &shape, -1);
  infer_extent(L, &shape, array);
  if (shape.length != array->length)
    raise_error(L, "reshape: shape %s has %lld elements, and the array has %lld",
                push_shape_text(L, shape.rank, shape.extents), shape.length, array->length);
  push_view(L, array, array->dtype, &shape, 0);
  return 1;
}

static int array_view(lua_State *L) {
  const struct array *array = open_self(L);
  check_no_more(L, 2, "view");
  enum dtype dtype = check_dtype(L, 2);
  lua_Integer from = (lua_Integer)dtypes[array->dtype].size, to = (lua_Integer)dtypes[dtype].size;
  struct shape shape;
  get_shape(array, &shape);
  if (shape.rank == 0 && from != to)
    shape.extents[shape.rank++] = 1;
  if (from != to) {
    lua_Integer *last = &shape.extents[shape.rank - 1];
    if (*last * from % to != 0)
      raise_error(L, "view: the last dimension has %lld bytes, which do not divide into %s",
                  *last * from, dtype_names[dtype]);
    *last = *last * from / to;
  }
  finish_shape(L, &shape, dtype);
  struct span span = resolve_array(L, array);
  if ((uintptr_t)span_address(&span) % (uintptr_t)to != 0)
    raise_error(L, "view: the array starts at byte %zu of its memory, which is not aligned for %s",
                span.offset, dtype_names[dtype]);
  push_view(L, array, dtype, &shape, 0);
  return 1;
}

static int array_unsynchronized(lua_State *L) {
  const struct array *array = open_self(L);
  struct shape shape;
  get_shape(array, &shape);
  push_view(L, array, array->dtype, &shape, 0)->unsynchronized = true;
  return 1;
}

static int array_close(lua_State *L) {
  const struct array *array = check_array(L, 1, NULL);
  if (array->revokes && array->object.resource && state_of(L)->runtime)
    allocation_revoke((struct allocation *)array->object.resource);
  return object_close(L);
}

static int array_length(lua_State *L) {
  lua_pushinteger(L, open_self(L)->length);
  return 1;
}

static int get_dtype(lua_State *L) {
  lua_pushstring(L, dtype_names[open_self(L)->dtype]);
  return 1;
}

static int get_shape_field(lua_State *L) {
  push_shape(L, open_self(L));
  return 1;
}

static int get_nbytes(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)array_bytes(open_self(L)));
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

void array_open(lua_State *L) {
  static const luaL_Reg methods[] = {{"get", array_get},
                                     {"set", array_set},
                                     {"fill", array_fill},
                                     {"copy_from", array_copy_from},
                                     {"to_table", array_to_table},
                                     {"to_bytes", array_to_bytes},
                                     {"to_dlpack", array_to_dlpack},
                                     {"slice", array_slice},
                                     {"reshape", array_reshape},
                                     {"view", array_view},
                                     {"unsynchronized", array_unsynchronized},
                                     {NULL, NULL}};
  static const luaL_Reg fields[] = {{"dtype", get_dtype},     {"shape", get_shape_field},
                                    {"nbytes", get_nbytes},   {"kind", get_kind},
                                    {"device", get_device},   {"ptr", get_ptr},
                                    {"address", get_address}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__index", array_index},
                                         {"__newindex", array_newindex},
                                         {"__len", array_length},
                                         {NULL, NULL}};
  define_class(L, &(struct class){TYPE_ARRAY, methods, fields, metamethods, array_close,
                                  .collect = object_close});
  array_constructors_open(L);
  luaL_getsubtable(L, -1, "shape_metatable");
  lua_setiuservalue(L, STATE_INDEX, VALUE_SHAPE_METATABLE);
}
