/* The plans of cuBLASLt and cuFFT, each as a function of its arrays. Only lua/cuda/math/libraries
   calls these, and it sees to it that the arrays fit the plan. */
#include "binding/arrays/array.h"
#include "binding/math/holder.h"
#include "binding/streams/partition.h"
#include "binding/support/fields.h"
#include "cuda/library.h"
#include "runtime/libraries/fourier.h"
#include "runtime/libraries/matmul.h"

/* The upvalues of a plan's function, after the state. */
#define PLAN_INDEX lua_upvalueindex(2)
#define NAME_INDEX lua_upvalueindex(3)

static int core_open_library(lua_State *L) {
  static const char *const names[] = {[LIBRARY_BLAS] = "blas", [LIBRARY_FFT] = "fft", NULL};
  struct library library;
  if (!math_library_open(check_name(L, 1, "library", names), check_text(L, 2, "path"), &library))
    raise_as(L, ERROR_OTHER, "%s", library.problem);
  return 0;
}

static int core_libraries_share_driver(lua_State *L) {
  lua_pushboolean(L, math_libraries_share_driver());
  return 1;
}

static bool try_run(lua_State *L, struct library_plan *plan) {
  note_operation(L, lua_tostring(L, NAME_INDEX));
  struct span arrays[MOST_LIBRARY_ARRAYS];
  for (int i = 0; i < plan->array_count; i++)
    arrays[i] = resolve_origin(L, check_array(L, i + 1, "operand"));
  struct stream *stream = implicit_stream(L, NULL);
  return stream && library_plan_run(plan, arrays, stream);
}

static int run_plan(lua_State *L) {
  struct runtime *runtime = runtime_of(L);
  const struct object *holder = lua_touserdata(L, PLAN_INDEX);
  const char *name = lua_tostring(L, NAME_INDEX);
  if (!holder->resource) /* Lua finalizes it before older objects, whose finalizers may call it */
    raise_as(L, ERROR_OTHER, "%s: the library's plan has been collected", name);
  /* Making room runs finalizers, of which the holder's may be one. */
  require_ok(L, runtime, name,
             WITH_RETRY(L, holder->resource && try_run(L, (void *)holder->resource)));
  return 0;
}

/* Pushes a function that has no plan yet. The first argument is the operation's name. */
static struct object *push_plan_function(lua_State *L) {
  pace_collector(L);
  lua_pushvalue(L, STATE_INDEX);
  struct object *holder = push_holder(L);
  lua_pushvalue(L, 1);
  lua_pushcclosure(L, run_plan, 3);
  return holder;
}

static struct device *check_device_ordinal(lua_State *L, int index) {
  struct device *device = runtime_device(runtime_of(L), luaL_checkinteger(L, index));
  require_ok(L, runtime_of(L), NULL, device != NULL);
  return device;
}

/* These two read a field of the description on top of the stack. */
static lua_Integer size_field(lua_State *L, const char *key) {
  return integer_field(L, key, 0, LUA_MAXINTEGER);
}

static struct matmul_operand operand_field(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  struct matmul_operand operand = {.is_transposed = boolean_field(L, "is_transposed"),
                                   .pitch = size_field(L, "pitch"),
                                   .batch_stride = size_field(L, "batch_stride"),
                                   .alignment = (uint32_t)size_field(L, "alignment")};
  lua_pop(L, 1);
  return operand;
}

/* (name, description, ordinal) */
static int core_matmul_plan(lua_State *L) {
  const char *name = check_text(L, 1, "name");
  struct device *device = check_device_ordinal(L, 3);
  const struct stream *confined = confined_stream_on(L, device);
  int multiprocessors = confined ? confined->partition.multiprocessors : 0;
  lua_pushvalue(L, 2);
  const struct matmul matmul = {.dtype = dtype_field(L, 2, "dtype"),
                                .batch = size_field(L, "batch"),
                                .rows = size_field(L, "rows"),
                                .depth = size_field(L, "depth"),
                                .columns = size_field(L, "columns"),
                                .left = operand_field(L, "left"),
                                .right = operand_field(L, "right"),
                                .result = operand_field(L, "result"),
                                .has_bias = boolean_field(L, "has_bias"),
                                .allows_tf32 = boolean_field(L, "allows_tf32"),
                                .multiprocessors = multiprocessors};
  struct object *holder = push_plan_function(L);
  ADOPT_WITH_RETRY(L, holder, name, matmul_plan_new(device, &matmul));
  return 1;
}

/* (name, description, ordinal) */
static int core_fourier_plan(lua_State *L) {
  const char *name = check_text(L, 1, "name");
  struct device *device = check_device_ordinal(L, 3);
  lua_pushvalue(L, 2);
  struct fourier fourier = {.input = dtype_field(L, 2, "input"),
                            .output = dtype_field(L, 2, "output"),
                            .is_inverse = boolean_field(L, "is_inverse"),
                            .batch = size_field(L, "batch"),
                            .is_batch_last = boolean_field(L, "is_batch_last")};
  lua_getfield(L, 2, "lengths");
  for (; fourier.rank < MOST_FOURIER_AXES && lua_geti(L, -1, fourier.rank + 1); lua_pop(L, 1))
    fourier.lengths[fourier.rank++] = check_integer(L, -1, "length", 1, LUA_MAXINTEGER);
  struct object *holder = push_plan_function(L);
  ADOPT_WITH_RETRY(L, holder, name, fourier_plan_new(device, &fourier));
  return 1;
}

void libraries_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"open_library", core_open_library},
                                       {"libraries_share_driver", core_libraries_share_driver},
                                       {"matmul_plan", core_matmul_plan},
                                       {"fourier_plan", core_fourier_plan},
                                       {NULL, NULL}};
  set_functions(L, functions);
}
