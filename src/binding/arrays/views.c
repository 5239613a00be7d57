/* The methods that give an array another's memory. */
#include "binding/arrays/array.h"
#include "binding/support/lists.h"

static const struct array *check_own_layout(lua_State *L, struct layout *layout) {
  const struct array *array = check_own_array(L);
  get_layout(array, layout);
  return array;
}

static int return_view(lua_State *L, const struct array *array, const struct layout *layout) {
  push_view(L, array, array->dtype, layout);
  return 1;
}

static lua_Integer check_bound(lua_State *L, int index, lua_Integer extent) {
  lua_Integer bound = check_integer(L, index, "slice", LUA_MININTEGER, LUA_MAXINTEGER);
  return bound < 0 ? bound + extent + 1 : bound;
}

static int array_slice(lua_State *L) {
  struct layout layout;
  const struct array *array = check_own_layout(L, &layout);
  check_no_more(L, 3, "slice");
  if (array->rank == 0)
    raise_error(L, "slice: the array has no dimensions");
  lua_Integer extent = array->extents[0];
  lua_Integer first = check_bound(L, 2, extent);
  lua_Integer last = lua_isnoneornil(L, 3) ? extent : check_bound(L, 3, extent);
  if (first < 1 || last > extent || last < first - 1)
    raise_error(L, "slice: %lld to %lld is out of range for a first dimension of %lld", first, last,
                extent);
  layout_narrow(&layout, 0, first - 1, last - first + 1, 1);
  if (array->contiguous && extent > 0) /* an empty slice too has an address, as an end pointer */
    layout.start = (first - 1) * (array->length / extent);
  return return_view(L, array, &layout);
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
  struct layout layout;
  const struct array *array = check_own_layout(L, &layout);
  struct shape shape;
  check_shape_arguments(L, 2, &shape, -1);
  infer_extent(L, &shape, array);
  if (shape.length != array->length)
    raise_error(L, "reshape: shape %s has %lld elements, and the array has %lld",
                push_shape_text(L, shape.rank, shape.extents), shape.length, array->length);
  if (!layout_reshape(&layout, &shape))
    raise_strided(
        L, array,
        lua_pushfstring(L, "reshape to %s", push_shape_text(L, shape.rank, shape.extents)));
  return return_view(L, array, &layout);
}

static int array_view(lua_State *L) {
  struct layout layout;
  const struct array *array = check_own_layout(L, &layout);
  check_no_more(L, 2, "view");
  enum dtype dtype = check_dtype(L, 2);
  lua_Integer from = (lua_Integer)dtypes[array->dtype].size, to = (lua_Integer)dtypes[dtype].size;
  if (from != to) {
    if (array->rank == 0)
      layout_row_major(&layout, &(struct shape){1, 1, {1}});
    lua_Integer bytes = layout.shape.extents[layout.shape.rank - 1] * from;
    if (bytes % to != 0)
      raise_error(L, "view: the last dimension has %lld bytes, which do not divide into %s", bytes,
                  dtype_names[dtype]);
    if (!layout_resize_elements(&layout, from, to))
      raise_strided(L, array, lua_pushfstring(L, "view as %s", dtype_names[dtype]));
    finish_shape(L, &layout.shape, dtype);
  }
  struct span origin = resolve_origin(L, array);
  if ((uintptr_t)span_address(&origin) % (uintptr_t)to != 0)
    raise_error(L, "view: the array starts at byte %zu of its memory, which is not aligned for %s",
                origin.offset, dtype_names[dtype]);
  push_view(L, array, dtype, &layout);
  return 1;
}

static int array_unsynchronized(lua_State *L) {
  struct layout layout;
  const struct array *array = check_own_layout(L, &layout);
  push_view(L, array, array->dtype, &layout)->unsynchronized = true;
  return 1;
}

static int check_axis(lua_State *L, int index, const struct array *array, const char *what) {
  lua_Integer axis = check_integer(L, index, what, LUA_MININTEGER, LUA_MAXINTEGER);
  if (axis == 0 || axis > array->rank || axis < -array->rank)
    raise_error(L, "%s: there is no axis %lld in shape %s%s", what, axis,
                push_shape_text(L, array->rank, array->extents),
                axis == 0 ? ": axes count from 1" : "");
  return (int)(axis < 0 ? axis + array->rank : axis - 1);
}

static int array_transpose(lua_State *L) {
  struct layout layout;
  const struct array *array = check_own_layout(L, &layout);
  int first = array->rank - 2, second = array->rank - 1, order[MAX_RANK];
  if (lua_gettop(L) == 3) {
    first = check_axis(L, 2, array, "transpose");
    second = check_axis(L, 3, array, "transpose");
  } else if (lua_gettop(L) != 1) {
    raise_error(L, "transpose: expected two axes to swap, or none: permute reorders them all");
  } else if (array->rank < 2) {
    raise_error(L, "transpose: shape %s has fewer than two axes: reshape(-1, 1) gives a column",
                push_shape_text(L, array->rank, array->extents));
  }
  for (int axis = 0; axis < array->rank; axis++)
    order[axis] = axis;
  order[first] = second;
  order[second] = first;
  layout_permute(&layout, order);
  return return_view(L, array, &layout);
}

static int array_permute(lua_State *L) {
  struct layout layout;
  const struct array *array = check_own_layout(L, &layout);
  bool is_list = lua_gettop(L) == 2 && lua_istable(L, 2);
  lua_Integer count = is_list ? check_list(L, 2, "permute") : lua_gettop(L) - 1;
  if (count != array->rank)
    raise_error(L, "permute: shape %s has %d axes, got %lld",
                push_shape_text(L, array->rank, array->extents), array->rank, count);
  int order[MAX_RANK];
  uint64_t seen = 0;
  for (int i = 0; i < array->rank; i++) {
    if (is_list)
      lua_rawgeti(L, 2, i + 1);
    else
      lua_pushvalue(L, i + 2);
    order[i] = check_axis(L, -1, array, "permute");
    lua_pop(L, 1);
    if (seen >> order[i] & 1)
      raise_error(L, "permute: axis %d is named twice", order[i] + 1);
    seen |= (uint64_t)1 << order[i];
  }
  layout_permute(&layout, order);
  return return_view(L, array, &layout);
}

static int array_broadcast_to(lua_State *L) {
  struct layout layout;
  const struct array *array = check_own_layout(L, &layout);
  struct shape shape;
  check_shape_arguments(L, 2, &shape, 0);
  finish_shape(L, &shape, array->dtype);
  check_broadcast(L, &layout, &shape, "broadcast_to");
  push_view(L, array, array->dtype, &layout)->read_only = true;
  return 1;
}

static int return_component(lua_State *L, int component, const char *what) {
  struct layout layout;
  const struct array *array = check_own_layout(L, &layout);
  check_no_more(L, 1, what);
  if (!dtype_is_complex(array->dtype)) {
    if (component == 0)
      return return_view(L, array, &layout);
    raise_error(L, "%s: expected a complex array, got %s", what, dtype_names[array->dtype]);
  }
  layout.start = component;
  for (int axis = 0; axis < array->rank; axis++)
    layout.strides[axis] *= 2;
  push_view(L, array, dtypes[array->dtype].component, &layout);
  return 1;
}

static int array_real(lua_State *L) { return return_component(L, 0, "real"); }
static int array_imag(lua_State *L) { return return_component(L, 1, "imag"); }

void views_open(lua_State *L) {
  static const luaL_Reg methods[] = {{"slice", array_slice},
                                     {"reshape", array_reshape},
                                     {"view", array_view},
                                     {"unsynchronized", array_unsynchronized},
                                     {"transpose", array_transpose},
                                     {"permute", array_permute},
                                     {"broadcast_to", array_broadcast_to},
                                     {"real", array_real},
                                     {"imag", array_imag},
                                     {NULL, NULL}};
  define_class(L, &(struct class){TYPE_ARRAY, .methods = methods});
}
