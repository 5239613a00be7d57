#include "binding/arrays/constructors.h"

#include "binding/arrays/copies.h"
#include "binding/arrays/tables.h"
#include "binding/math/fusing.h"
#include "binding/streams/current.h"
#include "binding/support/lists.h"

static void add_memory_figures(struct device *device) {
  struct runtime *runtime = device->runtime;
  size_t free_bytes = 0, total_bytes = 0;
  if (device_memory_info(device, &free_bytes, &total_bytes))
    runtime_append_error(runtime, "; %zu of the device's %zu bytes are free", free_bytes,
                         total_bytes);
}

static struct allocation *allocate(lua_State *L, enum memory_kind kind, struct device *device,
                                   size_t size, bool zeroed) {
  struct runtime *runtime = runtime_of(L);
  if (kind == MEMORY_HOST || !runtime->capture)
    return allocation_new(runtime, kind, device, size, zeroed);
  if (kind == MEMORY_DEVICE)
    return allocation_new_captured(implicit_stream(L, NULL), size, zeroed);
  runtime_outside_capture(runtime, "allocate a pinned or managed array");
  return NULL;
}

static struct array *push_array_on(lua_State *L, enum memory_kind kind, struct device *device,
                                   enum dtype dtype, const struct shape *shape, bool zeroed) {
  struct array *array = push_array(L, dtype, shape);
  join_scope(L);
  struct allocation *allocation = NULL;
  if (!WITH_RETRY(L, allocation = allocate(L, kind, device, array_bytes(array), zeroed)) &&
      kind == MEMORY_DEVICE && runtime_of(L)->result == CUDA_ERROR_OUT_OF_MEMORY)
    add_memory_figures(device);
  adopt(L, array, NULL, allocation);
  return array;
}

static struct device *device_for(lua_State *L, enum memory_kind kind) {
  return kind == MEMORY_HOST ? NULL : current_device(L);
}

struct array *push_new_array(lua_State *L, enum memory_kind kind, enum dtype dtype,
                             const struct shape *shape, bool zeroed) {
  return push_array_on(L, kind, device_for(L, kind), dtype, shape, zeroed);
}

static void check_converted_shape(lua_State *L, const struct array *source, enum dtype dtype,
                                  struct shape *shape) {
  resolve_array(L, source);
  if (dtype_is_complex(source->dtype) && !dtype_is_complex(dtype) && dtype != DTYPE_BOOL)
    raise_error(L, "converting %s to %s would drop the imaginary parts: take a:real() or a:imag()",
                dtype_names[source->dtype], dtype_names[dtype]);
  get_shape(source, shape);
  finish_shape(L, shape, dtype);
}

static int return_copy(lua_State *L, enum memory_kind kind, enum dtype dtype,
                       const struct array *source) {
  struct shape shape;
  check_converted_shape(L, source, dtype, &shape);
  copy_array(L, push_new_array(L, kind, dtype, &shape, false), source, (struct ordering){0}, NULL);
  return 1;
}

/* An operation, whose result is of the source's kind, on its device. */
static int return_copy_beside(lua_State *L, const struct array *source, enum dtype dtype,
                              const char *what) {
  struct shape shape;
  check_converted_shape(L, source, dtype, &shape);
  const struct allocation *memory = resolve_array(L, source);
  const struct array *copy = push_array_on(L, memory->kind, memory->device, dtype, &shape, false);
  copy_array(L, copy, source, (struct ordering){.is_operation = true}, what);
  return 1;
}

static int array_astype(lua_State *L) {
  const struct array *array = check_own_array(L);
  check_no_more(L, 2, "astype");
  enum dtype dtype = check_dtype(L, 2);
  if (!current_tape(L) || resolve_array(L, array)->kind != MEMORY_DEVICE)
    return return_copy_beside(L, array, dtype, "astype");
  check_converted_shape(L, array, dtype, &(struct shape){0});
  push_hook(L, "put_off_astype");
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 1);
  return 1;
}

static int array_clone(lua_State *L) {
  const struct array *array = check_own_array(L);
  check_no_more(L, 1, "clone");
  return return_copy_beside(L, array, array->dtype, "clone");
}

/* Always a new object, so that the caller may close it. */
static int array_contiguous(lua_State *L) {
  const struct array *array = check_own_array(L);
  check_no_more(L, 1, "contiguous");
  if (!array->contiguous)
    return return_copy_beside(L, array, array->dtype, "contiguous");
  struct shape shape;
  struct layout layout;
  get_shape(array, &shape);
  layout_row_major(&layout, &shape);
  push_view(L, array, array->dtype, &layout);
  return 1;
}

static void push_from_values(lua_State *L, enum memory_kind kind, enum dtype dtype) {
  struct shape shape;
  if (is_shape_table(L, 2))
    raise_error(L,
                "an array's shape was given as the values: for zeros of that shape, write "
                "cuda.%s_array(\"%s\", { shape = a.shape })",
                memory_kind_names[kind], dtype_names[dtype]);
  measure_table(L, 2, dtype, &shape);
  const void *bytes = push_table_bytes(L, 2, dtype, &shape);
  write_array(L, push_new_array(L, kind, dtype, &shape, false), bytes, (struct ordering){0}, NULL);
}

enum option { OPTION_SHAPE, OPTION_ZEROED };
static const char *const option_names[] = {
    [OPTION_SHAPE] = "shape", [OPTION_ZEROED] = "zeroed", NULL};

static _Noreturn void refuse_key(lua_State *L, bool has_shape) {
  if (lua_type(L, -2) == LUA_TSTRING)
    check_name(L, -2, "array option", option_names);
  raise_error(L, has_shape ? "a table holds either values or a shape, not both: make the array "
                             "from the values, then reshape it"
                           : "the values must be a list that starts at index 1");
}

static bool has_key(lua_State *L, int index, const char *key) {
  lua_pushstring(L, key);
  bool found = lua_rawget(L, index) != LUA_TNIL;
  lua_pop(L, 1);
  return found;
}

/* True when the table holds options and not values. */
static bool read_options(lua_State *L, int index, struct shape *shape, bool *zeroed) {
  if (lua_rawlen(L, index) > 0 && !has_key(L, index, "shape"))
    return false;
  bool has_shape = false, has_zeroed = false;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    int option = find_key(L, -2, KEYS_ARRAY);
    if (option == OPTION_SHAPE) {
      check_shape_list(L, -1, shape, 0);
      has_shape = true;
    } else if (option == OPTION_ZEROED) {
      *zeroed = check_boolean(L, -1, "zeroed");
      has_zeroed = true;
    } else if (!is_packed_count(L, 0)) {
      refuse_key(L, has_key(L, index, "shape"));
    }
  }
  if (has_zeroed && !has_shape)
    raise_error(L, "array: the option zeroed needs a shape beside it");
  return has_shape;
}

static int new_array(lua_State *L, enum memory_kind kind) {
  if (lua_type(L, 1) != LUA_TSTRING) {
    const struct array *source = test_object(L, 1, TYPE_ARRAY);
    if (!source)
      raise_expected(L, 1, "array", "a dtype such as \"float32\", or an array to copy");
    check_no_more(L, 1, "copying an array");
    return return_copy(L, kind, source->dtype, source);
  }
  enum dtype dtype = check_dtype(L, 1);
  struct shape shape;
  bool zeroed = true;
  if (lua_istable(L, 2)) {
    check_no_more(L, 2, "array");
    if (!read_options(L, 2, &shape, &zeroed)) {
      push_from_values(L, kind, dtype);
      return 1;
    }
  } else if (test_object(L, 2, TYPE_ARRAY)) {
    check_no_more(L, 2, "converting an array");
    return return_copy(L, kind, dtype, lua_touserdata(L, 2));
  } else {
    check_shape_arguments(L, 2, &shape, 0);
  }
  finish_shape(L, &shape, dtype);
  push_new_array(L, kind, dtype, &shape, zeroed);
  return 1;
}

static int core_host_array(lua_State *L) { return new_array(L, MEMORY_HOST); }
static int core_pinned_array(lua_State *L) { return new_array(L, MEMORY_PINNED); }
static int core_device_array(lua_State *L) { return new_array(L, MEMORY_DEVICE); }
static int core_managed_array(lua_State *L) { return new_array(L, MEMORY_MANAGED); }

void array_constructors_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"host_array", core_host_array},
                                       {"pinned_array", core_pinned_array},
                                       {"device_array", core_device_array},
                                       {"managed_array", core_managed_array},
                                       {NULL, NULL}};
  static const luaL_Reg methods[] = {{"astype", array_astype},
                                     {"clone", array_clone},
                                     {"contiguous", array_contiguous},
                                     {NULL, NULL}};
  set_functions(L, functions);
  define_class(L, &(struct class){TYPE_ARRAY, .methods = methods});
  intern_keys(L, KEYS_ARRAY, option_names);
}
