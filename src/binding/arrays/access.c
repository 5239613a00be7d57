/* Indexing an array: single elements, and the parts that a table or a mask selects. */
#include "binding/arrays/copies.h"
#include "binding/arrays/selection.h"

/* Here an element is known by its distance from the first, in elements. */
static inline lua_Integer distance_of(const struct array *array, lua_Integer index) {
  if (array->contiguous)
    return index - 1;
  return strided_distance(array->rank, array->extents, array_strides(array), index - 1);
}

static inline struct span element_span(lua_State *L, const struct array *array,
                                       lua_Integer distance) {
  struct span span = resolve_origin(L, array);
  span.offset += (size_t)distance * span.size;
  return span;
}

static bool try_read_element(lua_State *L, const struct array *array, lua_Integer distance,
                             struct element *element) {
  struct span span = element_span(L, array, distance);
  return transfer_read(&span, element, NULL);
}

static int read_element(lua_State *L, const struct array *array, lua_Integer distance) {
  struct span span = element_span(L, array, distance);
  struct element copy;
  const void *element = span_address(&span);
  if (!span_is_at_hand(&span, false)) {
    require_ok(L, runtime_of(L), NULL, WITH_RETRY(L, try_read_element(L, array, distance, &copy)));
    element = &copy;
  }
  push_element(L, array->dtype, element);
  return 1;
}

static bool try_write_element(lua_State *L, const struct array *array, lua_Integer distance,
                              const struct element *element) {
  struct span span = element_span(L, array, distance);
  return transfer_write(&span, element, NULL);
}

static int write_element(lua_State *L, const struct array *array, lua_Integer distance, int value) {
  struct span span = element_span(L, array, distance);
  check_writable(L, array, "array assignment");
  if (span_is_at_hand(&span, true) && to_element(L, value, array->dtype, span_address(&span)))
    return 0;
  struct element element = check_element(L, value, array->dtype);
  require_ok(L, runtime_of(L), NULL,
             WITH_RETRY(L, try_write_element(L, array, distance, &element)));
  return 0;
}

static int read_part(lua_State *L) {
  const struct array *array = check_own_array(L);
  struct layout part;
  check_selection(L, 2, array, &part);
  if (part.shape.rank == 0)
    return read_element(L, array, part.start);
  push_view(L, array, array->dtype, &part);
  return 1;
}

static int write_part(lua_State *L) {
  const struct array *array = check_own_array(L);
  struct layout part;
  check_selection(L, 2, array, &part);
  assign_part(L, array, &part, 3);
  return 0;
}

static lua_Integer check_flat_index(lua_State *L) {
  int whole = 0;
  lua_Integer index = lua_tointegerx(L, 2, &whole);
  if (!whole)
    raise_expected(L, 2, "array index", "an integer");
  if (index < 1)
    raise_error(L, "array index %lld is out of range: indices start at 1", index);
  return index;
}

/* Whether the key is a mask, which array math handles. A boolean key is most likely a == b. */
static bool has_mask(lua_State *L) {
  if (lua_isboolean(L, 2))
    raise_error(L,
                "cannot index a cuda.Array with %s: a == b and a ~= b tell only whether two "
                "arrays are one object, so write a[a:eq(b)] or a[a:ne(b)]; lt, le, gt and ge make "
                "masks too",
                describe(L, 2));
  return test_object(L, 2, TYPE_ARRAY) != NULL;
}

static int call_hook(lua_State *L, const char *name, int argument_count) {
  check_own_array(L);
  lua_settop(L, argument_count);
  push_hook(L, name);
  lua_insert(L, 1);
  lua_call(L, argument_count, 1);
  return 1;
}

static int array_index(lua_State *L) {
  int key_type = lua_type(L, 2);
  if (key_type == LUA_TTABLE)
    return read_part(L);
  if (key_type == LUA_TSTRING)
    return object_index(L);
  if (key_type != LUA_TNUMBER)
    return has_mask(L) ? call_hook(L, "read_masked", 2) : object_index(L);
  const struct array *array = peek_object(L, 1, TYPE_ARRAY);
  if (!array)
    raise_wrong_object(L, 1, TYPE_ARRAY, NULL);
  lua_Integer index = check_flat_index(L);
  if (index <= array->length)
    return read_element(L, array, distance_of(array, index));
  resolve_array(L, array);
  return 0;
}

static int array_newindex(lua_State *L) {
  int key_type = lua_type(L, 2);
  if (key_type == LUA_TTABLE)
    return write_part(L);
  if (key_type != LUA_TNUMBER)
    return has_mask(L) ? call_hook(L, "write_masked", 3) : object_newindex(L);
  const struct array *array = check_array(L, 1, NULL);
  lua_Integer index = check_flat_index(L);
  if (index <= array->length)
    return write_element(L, array, distance_of(array, index), 3);
  resolve_array(L, array);
  raise_error(L, "array index %lld is out of range: the length is %lld", index, array->length);
}

static lua_Integer check_indices(lua_State *L, const struct array *array, int count,
                                 const char *what) {
  resolve_array(L, array);
  if (count != array->rank)
    raise_error(L, "%s: an array of shape %s takes %d %s, got %d", what,
                push_shape_text(L, array->rank, array->extents), array->rank,
                array->rank == 1 ? "index" : "indices", count < 0 ? 0 : count);
  lua_Integer distance = 0;
  for (int axis = 0; axis < count; axis++) {
    lua_Integer index = check_integer(L, axis + 2, what, LUA_MININTEGER, LUA_MAXINTEGER);
    if (index < 1 || index > array->extents[axis])
      raise_error(L, "%s: index %lld is out of range for dimension %d of shape %s", what, index,
                  axis + 1, push_shape_text(L, array->rank, array->extents));
    distance += (index - 1) * array_strides(array)[axis];
  }
  return distance;
}

static int array_get(lua_State *L) {
  const struct array *array = check_array(L, 1, NULL);
  return read_element(L, array, check_indices(L, array, lua_gettop(L) - 1, "get"));
}

static int array_set(lua_State *L) {
  const struct array *array = check_array(L, 1, NULL);
  int value = lua_gettop(L);
  return write_element(L, array, check_indices(L, array, value - 2, "set"), value);
}

void access_open(lua_State *L) {
  static const luaL_Reg methods[] = {{"get", array_get}, {"set", array_set}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {
      {"__index", array_index}, {"__newindex", array_newindex}, {NULL, NULL}};
  define_class(L, &(struct class){TYPE_ARRAY, methods, .metamethods = metamethods});
}
