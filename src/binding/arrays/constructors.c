#include "binding/arrays/constructors.h"

#include "binding/arrays/tables.h"
#include "binding/device.h"
#include "runtime/reclaim.h"

#define BYTES_PER_STEP ((size_t)16 << 20)
#define LEAST_BYTES_PER_CYCLE ((size_t)256 << 20)

static bool collector_runs(lua_State *L) { return lua_gc(L, LUA_GCISRUNNING) > 0; }

static void collect_fully(lua_State *L, struct state *state) {
  lua_gc(L, LUA_GCCOLLECT);
  state->bytes_after_cycle = state->bytes_after_step = runtime_of(L)->owned_bytes;
}

static void step_collector(lua_State *L, size_t bytes) {
#if LUA_VERSION_NUM == 504
  lua_gc(L, LUA_GCSTEP, (int)(bytes >> 10 < INT32_MAX ? bytes >> 10 : INT32_MAX));
#else
  lua_gc(L, LUA_GCSTEP, bytes);
#endif
}

/* The collector sees only small userdata, so tell it of the memory behind them. Only net growth
   counts, so a program that closes its arrays pays nothing. Steps never reach old objects in
   generational mode, hence a full cycle whenever the total has doubled. */
static void pace_collector(lua_State *L) {
  struct state *state = state_of(L);
  size_t owned = runtime_of(L)->owned_bytes;
  if (owned < state->bytes_after_step)
    state->bytes_after_step = owned;
  if (owned < state->bytes_after_cycle)
    state->bytes_after_cycle = owned;
  if (owned - state->bytes_after_step < BYTES_PER_STEP || !collector_runs(L))
    return;
  size_t heap = (size_t)lua_gc(L, LUA_GCCOUNT) << 10;
  if (owned > 2 * state->bytes_after_cycle + heap + LEAST_BYTES_PER_CYCLE) {
    collect_fully(L, state);
    return;
  }
  step_collector(L, owned - state->bytes_after_step);
  state->bytes_after_step = runtime_of(L)->owned_bytes;
}

static void add_memory_figures(struct device *device) {
  struct runtime *runtime = device->runtime;
  size_t free_bytes = 0, total_bytes = 0;
  if (device_memory_info(device, &free_bytes, &total_bytes))
    runtime_append_error(runtime, "; %zu of the device's %zu bytes are free", free_bytes,
                         total_bytes);
}

struct array *push_new_array(lua_State *L, enum memory_kind kind, enum dtype dtype,
                             const struct shape *shape, bool zeroed) {
  struct array *array = push_array(L, dtype, shape);
  pace_collector(L);
  struct runtime *runtime = runtime_of(L);
  struct device *device = kind == MEMORY_HOST ? NULL : current_device(L);
  if (device)
    require_ok(L, runtime, NULL, runtime_outside_capture(runtime, "allocate an array"));
  size_t size = array_bytes(array);
  struct allocation *allocation = allocation_new(runtime, kind, device, size, zeroed);
  if (!allocation && runtime->result == CUDA_ERROR_OUT_OF_MEMORY && !runtime->capture) {
    runtime_leave(runtime);
    collect_fully(L, state_of(L));
    if (reclaim_all(runtime))
      allocation = allocation_new(runtime, kind, device, size, zeroed);
    if (!allocation && device && kind == MEMORY_DEVICE &&
        runtime->result == CUDA_ERROR_OUT_OF_MEMORY)
      add_memory_figures(device);
  }
  adopt(L, array, NULL, allocation);
  return array;
}

static void push_copy(lua_State *L, enum memory_kind kind, const struct array *source) {
  struct shape shape;
  resolve_array(L, source);
  get_shape(source, &shape);
  const struct array *copy = push_new_array(L, kind, source->dtype, &shape, false);
  struct span to = resolve_array(L, copy), from = resolve_array(L, source);
  require_ok(L, runtime_of(L), NULL, transfer_copy(&to, &from, NULL));
}

static void push_from_values(lua_State *L, enum memory_kind kind, enum dtype dtype) {
  struct shape shape;
  if (is_shape_table(L, 2))
    raise_error(L,
                "an array's shape was given as the values: for zeros of that shape, write "
                "cuda.%s_array(\"%s\", { shape = a.shape })",
                memory_kind_names[kind], dtype_names[dtype]);
  measure_table(L, 2, &shape);
  finish_shape(L, &shape, dtype);
  const void *bytes = push_table_bytes(L, 2, dtype, &shape);
  struct span span = resolve_array(L, push_new_array(L, kind, dtype, &shape, false));
  require_ok(L, runtime_of(L), NULL, transfer_write(&span, bytes, NULL));
}

/* True when the table holds options and not values. */
static bool read_options(lua_State *L, int index, struct shape *shape) {
  static const char *const keys[] = {"shape", NULL};
  lua_pushliteral(L, "shape");
  bool has_shape = lua_rawget(L, index) != LUA_TNIL;
  if (has_shape)
    check_shape_list(L, -1, shape, 0);
  lua_pop(L, 1);
  if (!has_shape && lua_rawlen(L, index) > 0)
    return false;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING)
      raise_error(L, has_shape ? "a table holds either values or a shape, not both: make the array "
                                 "from the values, then reshape it"
                               : "the values must be a list that starts at index 1");
    check_name(L, -2, "array option", keys);
  }
  return has_shape;
}

static int new_array(lua_State *L, enum memory_kind kind) {
  const struct array *source = test_object(L, 1, TYPE_ARRAY);
  if (source) {
    check_no_more(L, 1, "copying an array");
    push_copy(L, kind, source);
    return 1;
  }
  if (lua_type(L, 1) != LUA_TSTRING)
    raise_expected(L, 1, "array", "a dtype such as \"float32\", or an array to copy");
  enum dtype dtype = check_dtype(L, 1);
  struct shape shape;
  if (lua_istable(L, 2)) {
    check_no_more(L, 2, "array");
    if (!read_options(L, 2, &shape)) {
      push_from_values(L, kind, dtype);
      return 1;
    }
  } else {
    check_shape_arguments(L, 2, &shape, 0);
  }
  finish_shape(L, &shape, dtype);
  push_new_array(L, kind, dtype, &shape, true);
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
  set_functions(L, functions);
}
