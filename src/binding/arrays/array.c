/* The array object, and its fields. */
#include "binding/arrays/array.h"

#include "binding/device.h"
#include "binding/math/fusing.h"

static struct array *push_shaped(lua_State *L, enum dtype dtype, const struct shape *shape) {
  size_t extent_bytes = (size_t)shape->rank * sizeof(lua_Integer);
  struct array *array = push_object(L, TYPE_ARRAY, sizeof *array + 2 * extent_bytes, 0);
  array->dtype = dtype;
  array->rank = shape->rank;
  array->length = shape->length;
  for (int axis = 0; axis < shape->rank; axis++)
    array->extents[axis] = shape->extents[axis];
  return array;
}

struct array *push_array(lua_State *L, enum dtype dtype, const struct shape *shape) {
  struct array *array = push_shaped(L, dtype, shape);
  row_major_strides(shape, array->extents + array->rank);
  array->contiguous = true;
  return array;
}

struct array *push_strided_array(lua_State *L, enum dtype dtype, const struct layout *layout) {
  struct array *array = push_shaped(L, dtype, &layout->shape);
  for (int axis = 0; axis < array->rank; axis++)
    array->extents[array->rank + axis] = layout->strides[axis];
  array->contiguous = layout_is_contiguous(layout);
  return array;
}

struct array *push_view(lua_State *L, const struct array *source, enum dtype dtype,
                        const struct layout *layout) {
  struct array *view = push_strided_array(L, dtype, layout);
  if (!resolve_array(L, source)->borrowed)
    join_scope(L);
  view->offset = source->offset;
  if (source->length > 0)
    view->offset += (size_t)layout->start * dtypes[dtype].size;
  view->read_only = source->read_only;
  view->unsynchronized = source->unsynchronized;
  view->object.resource = &resolve_array(L, source)->resource;
  resource_retain(view->object.resource);
  return view;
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
  for (int axis = 0; axis < array->rank; axis++)
    shape->extents[axis] = array->extents[axis];
}

void get_layout(const struct array *array, struct layout *layout) {
  layout->start = 0;
  get_shape(array, &layout->shape);
  for (int axis = 0; axis < array->rank; axis++)
    layout->strides[axis] = array_strides(array)[axis];
}

void raise_strided(lua_State *L, const struct array *array, const char *what) {
  const char *shape = push_shape_text(L, array->rank, array->extents);
  raise_error(L,
              "%s: the view is not contiguous, as its shape is %s and its strides are %s: "
              "a:contiguous() gives a copy that is",
              what, shape, push_shape_text(L, array->rank, array_strides(array)));
}

void raise_read_only(lua_State *L, const char *what) {
  raise_error(L,
              "%s: the array is read-only, as it is a broadcast view or was lent that way: "
              "a:clone() gives a copy that can be written",
              what);
}

struct span resolve_contiguous(lua_State *L, const struct array *array, const char *what) {
  struct span span = resolve_origin(L, array);
  if (!array->contiguous)
    raise_strided(L, array, what);
  span.size = array_bytes(array);
  return span;
}

void resolve_view(lua_State *L, const struct array *array, struct view *view) {
  view->origin = resolve_origin(L, array);
  view->dtype = array->dtype;
  get_layout(array, &view->layout);
}

struct array *check_own_array(lua_State *L) {
  struct array *array = check_array(L, 1, NULL);
  resolve_array(L, array);
  return array;
}

static bool try_await(lua_State *L, const struct array *array, bool writes) {
  struct span origin = resolve_origin(L, array);
  return span_await(&origin, writes);
}

void await_array(lua_State *L, const struct array *array, bool writes, const char *what) {
  require_ok(L, runtime_of(L), what, WITH_RETRY(L, try_await(L, array, writes)));
}

/* The memory that closing the array would take from its views, if any. */
static struct allocation *memory_to_revoke(lua_State *L, const struct array *array) {
  return array->revokes && state_of(L)->runtime ? (struct allocation *)array->object.resource
                                                : NULL;
}

static int array_close(lua_State *L) {
  struct array *array = check_array(L, 1, NULL);
  if (memory_to_revoke(L, array))
    clear_obstacle(L, memory_to_revoke(L, array));
  if (memory_to_revoke(L, array)) /* asked again, as a finalizer may have closed the array */
    allocation_revoke(memory_to_revoke(L, array));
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

static int get_strides(lua_State *L) {
  const struct array *array = check_own_array(L);
  push_shape(L, array->rank, array_strides(array));
  return 1;
}

static int get_is_contiguous(lua_State *L) {
  lua_pushboolean(L, check_own_array(L)->contiguous);
  return 1;
}

static int get_is_read_only(lua_State *L) {
  lua_pushboolean(L, check_own_array(L)->read_only);
  return 1;
}

static int get_nbytes(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)array_bytes(check_own_array(L)));
  return 1;
}

static struct allocation *own_memory(lua_State *L) {
  return resolve_array(L, check_array(L, 1, NULL));
}

static int get_kind(lua_State *L) {
  lua_pushstring(L, memory_kind_names[own_memory(L)->kind]);
  return 1;
}

static int get_device(lua_State *L) {
  const struct device *device = own_memory(L)->device;
  if (device)
    push_device(L, device->ordinal);
  return device != NULL;
}

/* Nothing orders the uses of a raw address. So first the array's zeroing must end, and any work
   that a fused function has put off must read it. */
static void *raw_address(lua_State *L, const char *what) {
  const struct array *array = check_array(L, 1, NULL);
  resolve_contiguous(L, array, what);
  require_ok(L, runtime_of(L), NULL,
             WITH_RETRY(L, allocation_await_ready(own_memory(L)) &&
                               pending_allows_write(own_memory(L)->resource.tracker)));
  struct span span = resolve_origin(L, array);
  return span_address(&span);
}

static int get_ptr(lua_State *L) {
  lua_pushlightuserdata(L, raw_address(L, "ptr"));
  return 1;
}

static int get_address(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)(uintptr_t)raw_address(L, "address"));
  return 1;
}

static const char *describe_array(lua_State *L, const void *array) {
  return lua_pushfstring(L, "%s array", dtypes[((const struct array *)array)->dtype].with_article);
}

void array_open(lua_State *L) {
  static const luaL_Reg fields[] = {{"dtype", get_dtype},
                                    {"shape", get_shape_field},
                                    {"nbytes", get_nbytes},
                                    {"kind", get_kind},
                                    {"device", get_device},
                                    {"ptr", get_ptr},
                                    {"address", get_address},
                                    {"strides", get_strides},
                                    {"is_contiguous", get_is_contiguous},
                                    {"is_read_only", get_is_read_only},
                                    {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__len", array_length}, {NULL, NULL}};
  define_class(L, &(struct class){TYPE_ARRAY, NULL, fields, metamethods, array_close,
                                  .collect = object_close, .describe = describe_array});
  set_functions(L, (luaL_Reg[]){{"swap_scope", core_swap_scope}, {NULL, NULL}});
  luaL_getsubtable(L, -1, "shape_metatable");
  lua_setiuservalue(L, STATE_INDEX, VALUE_SHAPE_METATABLE);
}
