/* Arrays that share another's memory. */
#include "binding/arrays/array.h"

static struct array *push_view(lua_State *L, const struct array *source, enum dtype dtype,
                               const struct shape *shape, size_t offset) {
  struct array *view = push_array(L, dtype, shape);
  if (!resolve_array(L, source).allocation->borrowed)
    join_scope(L);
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
  const struct array *array = check_own_array(L);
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
  const struct array *array = check_own_array(L);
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
  const struct array *array = check_own_array(L);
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
  const struct array *array = check_own_array(L);
  struct shape shape;
  get_shape(array, &shape);
  push_view(L, array, array->dtype, &shape, 0)->unsynchronized = true;
  return 1;
}

void views_open(lua_State *L) {
  static const luaL_Reg methods[] = {{"slice", array_slice},
                                     {"reshape", array_reshape},
                                     {"view", array_view},
                                     {"unsynchronized", array_unsynchronized},
                                     {NULL, NULL}};
  define_class(L, &(struct class){TYPE_ARRAY, .methods = methods});
}
