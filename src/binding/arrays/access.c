#include "binding/arrays/access.h"

#include "binding/arrays/tables.h"
#include "binding/streams/current.h"
#include "binding/support/scratch.h"

static inline struct span element_span(lua_State *L, const struct array *array, lua_Integer index) {
  struct span span = resolve_array(L, array);
  size_t size = dtypes[array->dtype].size;
  return span_part(&span, (size_t)(index - 1) * size, size);
}

static int read_element(lua_State *L, const struct array *array, lua_Integer index) {
  struct span span = element_span(L, array, index);
  uint64_t copy = 0;
  const void *element = span_address(&span);
  if (!span_is_at_hand(&span, false)) {
    read_array(L, array, span.offset - array->offset, span.size, &copy);
    element = &copy;
  }
  push_element(L, array->dtype, element);
  return 1;
}

static void check_element(lua_State *L, int index, const struct array *array, uint64_t *element) {
  if (!to_element(L, index, array->dtype, element)) {
    char what[32];
    snprintf(what, sizeof what, "%s element", dtype_names[array->dtype]);
    raise_bad_element(L, index, array->dtype, what);
  }
}

static bool try_write_element(lua_State *L, const struct array *array, lua_Integer index,
                              const void *element) {
  struct span span = element_span(L, array, index);
  return transfer_write(&span, element, NULL);
}

static int write_element(lua_State *L, const struct array *array, lua_Integer index, int value) {
  struct span span = element_span(L, array, index);
  if (span_is_at_hand(&span, true) && to_element(L, value, array->dtype, span_address(&span)))
    return 0;
  uint64_t element = 0;
  check_element(L, value, array, &element);
  require_ok(L, runtime_of(L), NULL, WITH_RETRY(L, try_write_element(L, array, index, &element)));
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

static int array_index(lua_State *L) {
  if (lua_type(L, 2) != LUA_TNUMBER)
    return object_index(L);
  const struct array *array = peek_object(L, 1, TYPE_ARRAY);
  if (!array)
    raise_wrong_object(L, 1, TYPE_ARRAY, NULL);
  lua_Integer index = check_flat_index(L);
  if (index <= array->length)
    return read_element(L, array, index);
  resolve_array(L, array);
  return 0;
}

static int array_newindex(lua_State *L) {
  if (lua_type(L, 2) != LUA_TNUMBER)
    return object_newindex(L);
  const struct array *array = check_array(L, 1, NULL);
  lua_Integer index = check_flat_index(L);
  if (index <= array->length)
    return write_element(L, array, index, 3);
  resolve_array(L, array);
  raise_error(L, "array index %lld is out of range: the length is %lld", index, array->length);
}

static lua_Integer flatten_indices(lua_State *L, const struct array *array, int count,
                                   const char *what) {
  resolve_array(L, array);
  if (count != array->rank)
    raise_error(L, "%s: an array of shape %s takes %d %s, got %d", what,
                push_shape_text(L, array->rank, array->extents), array->rank,
                array->rank == 1 ? "index" : "indices", count < 0 ? 0 : count);
  lua_Integer flat = 0;
  for (int axis = 0; axis < count; axis++) {
    lua_Integer index = check_integer(L, axis + 2, what, LUA_MININTEGER, LUA_MAXINTEGER);
    if (index < 1 || index > array->extents[axis])
      raise_error(L, "%s: index %lld is out of range for dimension %d of shape %s", what, index,
                  axis + 1, push_shape_text(L, array->rank, array->extents));
    flat = flat * array->extents[axis] + index - 1;
  }
  return flat + 1;
}

static int array_get(lua_State *L) {
  const struct array *array = check_array(L, 1, NULL);
  return read_element(L, array, flatten_indices(L, array, lua_gettop(L) - 1, "get"));
}

static int array_set(lua_State *L) {
  const struct array *array = check_array(L, 1, NULL);
  int value = lua_gettop(L);
  return write_element(L, array, flatten_indices(L, array, value - 2, "set"), value);
}

/* NULL for "ordered like host access", which in a capture becomes "captured". */
static struct stream *transfer_stream(lua_State *L, const struct object *named) {
  if (named)
    return resolve(L, named, TYPE_STREAM);
  return runtime_of(L)->capture ? implicit_stream(L, NULL) : NULL;
}

static bool try_write(lua_State *L, const struct array *target, const void *bytes,
                      const struct object *stream) {
  struct span span = resolve_array(L, target);
  return transfer_write(&span, bytes, transfer_stream(L, stream));
}

static bool try_copy(lua_State *L, const struct array *target, const struct array *source,
                     const struct object *stream) {
  struct span to = resolve_array(L, target), from = resolve_array(L, source);
  return transfer_copy(&to, &from, transfer_stream(L, stream));
}

void write_array(lua_State *L, const struct array *target, const void *bytes,
                 const struct object *stream, const char *what) {
  require_ok(L, runtime_of(L), what, WITH_RETRY(L, try_write(L, target, bytes, stream)));
}

void copy_array(lua_State *L, const struct array *target, const struct array *source,
                const struct object *stream, const char *what) {
  require_ok(L, runtime_of(L), what, WITH_RETRY(L, try_copy(L, target, source, stream)));
}

static bool try_fill(lua_State *L, const struct array *array, const void *element,
                     const struct object *stream) {
  struct span span = resolve_array(L, array);
  return transfer_fill(&span, element, dtypes[array->dtype].size, transfer_stream(L, stream));
}

static int array_fill(lua_State *L) {
  const struct array *array = check_array(L, 1, NULL);
  const struct object *stream = optional_stream(L, 3, "fill");
  resolve_array(L, array);
  uint64_t element = 0;
  check_element(L, 2, array, &element);
  require_ok(L, runtime_of(L), "fill", WITH_RETRY(L, try_fill(L, array, &element, stream)));
  lua_settop(L, 1);
  return 1;
}

static void check_same_length(lua_State *L, const struct array *target, lua_Integer length) {
  if (length != target->length)
    raise_error(L, "copy_from: the source has %lld elements, and this array has %lld", length,
                target->length);
}

static const void *source_bytes(lua_State *L, const struct array *target) {
  if (lua_type(L, 2) == LUA_TSTRING) {
    if (lua_rawlen(L, 2) != array_bytes(target))
      raise_error(L, "copy_from: the string has %llu bytes, and this array has %zu",
                  lua_rawlen(L, 2), array_bytes(target));
    return lua_tostring(L, 2);
  }
  if (!lua_istable(L, 2))
    raise_expected(L, 2, "copy_from", "an array, a table or a string");
  struct shape shape;
  measure_table(L, 2, &shape);
  finish_shape(L, &shape, target->dtype);
  check_same_length(L, target, shape.length);
  return push_table_bytes(L, 2, target->dtype, &shape);
}

static void check_source_array(lua_State *L, const struct array *target,
                               const struct array *source) {
  resolve_array(L, source);
  if (source->dtype != target->dtype)
    raise_error(L, "copy_from: expected %s array, got %s", dtypes[target->dtype].with_article,
                dtype_names[source->dtype]);
  check_same_length(L, target, source->length);
}

static int array_copy_from(lua_State *L) {
  const struct array *target = check_array(L, 1, NULL);
  const struct object *stream = optional_stream(L, 3, "copy_from");
  const struct array *source = test_object(L, 2, TYPE_ARRAY);
  resolve_array(L, target);
  if (source) {
    check_source_array(L, target, source);
    copy_array(L, target, source, stream, "copy_from");
  } else {
    write_array(L, target, source_bytes(L, target), stream, "copy_from");
  }
  lua_settop(L, 1);
  return 1;
}

static int array_to_bytes(lua_State *L) {
  const struct array *array = check_array(L, 1, NULL);
  resolve_array(L, array);
  check_no_more(L, 1, "to_bytes");
  check_host_room(L, 2.0 * (double)array_bytes(array), "to_bytes: making the string");
  luaL_Buffer buffer;
  read_array(L, array, 0, array_bytes(array), luaL_buffinitsize(L, &buffer, array_bytes(array)));
  luaL_pushresultsize(&buffer, array_bytes(array));
  return 1;
}

void access_open(lua_State *L) {
  static const luaL_Reg methods[] = {{"get", array_get},           {"set", array_set},
                                     {"fill", array_fill},         {"copy_from", array_copy_from},
                                     {"to_bytes", array_to_bytes}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {
      {"__index", array_index}, {"__newindex", array_newindex}, {NULL, NULL}};
  define_class(L, &(struct class){TYPE_ARRAY, methods, .metamethods = metamethods});
}
