/* The Kernel type: making one from a signature, and finding its code on a device. */
#include "binding/kernels/kernel.h"

#include "binding/streams/current.h"
#include "binding/support/fields.h"
#include "binding/support/scratch.h"
#include "include/lua_cuda/internal/report.h"

#define VALUE_ALIGNMENT 16

static const char *const kind_names[] = {"scalar",     "pointer",    "vector",  "dim3",   "struct",
                                         "tensor_map", "work_queue", "texture", "mdspan", "list",
                                         "view",       "bytes",      NULL};

static void read_view_axes(lua_State *L, struct parameter *view) {
  lua_Integer room =
      (lua_Integer)(view->size / sizeof(lua_Integer)) - 2; /* after the data and length */
  view->rank = (uint8_t)integer_field(L, "rank", 0, view->has_strides ? room / 2 : room);
}

struct parameter read_parameter(lua_State *L) {
  struct parameter parameter = {.size = (unsigned)integer_field(L, "size", 1, MOST_PARAMETER_BYTES),
                                .alignment = (unsigned)integer_field(L, "alignment", 1, INT32_MAX)};
  parameter.writes = boolean_field(L, "writes");
  parameter.takes_bytes = boolean_field(L, "takes_bytes");
  parameter.takes_complex = boolean_field(L, "takes_complex");
  parameter.has_either_sign = boolean_field(L, "has_either_sign");
  parameter.refuses_maps = boolean_field(L, "map_problem");
  parameter.is_small = boolean_field(L, "is_small");
  parameter.has_strides = boolean_field(L, "has_strides");
  int description = lua_gettop(L);
  if (lua_getfield(L, description, "texture") == LUA_TTABLE)
    parameter.texture = read_texture_need(L);
  lua_pop(L, 1);
  parameter.kind = choice_field(L, "kind", kind_names);
  if (parameter.kind == PARAMETER_VIEW)
    read_view_axes(L, &parameter);
  lua_getfield(L, description, "dtypes");
  for (lua_Integer i = luaL_len(L, -1); i >= 1; i--) {
    lua_geti(L, -1, i);
    parameter.dtype = check_dtype(L, -1);
    parameter.accepted |= 1u << parameter.dtype;
    lua_pop(L, 1);
  }
  if (!parameter.accepted)
    parameter.accepted = ~0u;
  lua_settop(L, description);
  return parameter;
}

static size_t padded(size_t size) {
  return (size + VALUE_ALIGNMENT - 1) & -(size_t)VALUE_ALIGNMENT;
}

static struct kernel *push_kernel(lua_State *L, const struct parameter *parameters, int count) {
  size_t value_bytes = 0;
  for (int i = 0; i < count; i++)
    value_bytes += padded(parameters[i].size);
  /* The program, and at most one array for each pointer that the bytes could hold. */
  size_t uses_at = padded(sizeof(struct kernel) + (size_t)count * sizeof *parameters);
  size_t pointers_at = uses_at + (1 + value_bytes / sizeof(void *)) * sizeof(struct use);
  size_t values_at = pointers_at + (size_t)(count + 1) * sizeof(void *);
  char *memory =
      push_object(L, TYPE_KERNEL, values_at + value_bytes + sizeof(struct lua_cuda_reporter), 1);
  struct kernel *kernel = (struct kernel *)memory;
  kernel->uses = (struct use *)(memory + uses_at);
  kernel->values = (void **)(memory + pointers_at);
  kernel->parameter_count = count;
  for (int i = 0; i < count; i++) {
    kernel->parameters[i] = parameters[i];
    kernel->takes_structs |= parameters[i].takes_bytes;
    kernel->values[i] = memory + values_at;
    values_at += padded(parameters[i].size);
  }
  kernel->values[count] = memory + values_at; /* for a reporter */
  return kernel;
}

/* These two read the kernel's record, on top of the stack. */
static void read_optional_size(lua_State *L, const char *name, uint32_t size[3]) {
  if (lua_getfield(L, -1, name) == LUA_TTABLE)
    for (int axis = 0; axis < 3; axis++) {
      lua_geti(L, -1, axis + 1);
      size[axis] = (uint32_t)lua_tointeger(L, -1);
      lua_pop(L, 1);
    }
  lua_pop(L, 1);
}

static void read_own_shape(lua_State *L, struct kernel *kernel) {
  read_optional_size(L, "own_block", kernel->own_block);
  read_optional_size(L, "assumed_cluster", kernel->assumed_cluster);
  kernel->grid_counts_clusters = boolean_field(L, "grid_counts_clusters");
  if (boolean_field(L, "shared_bytes"))
    kernel->own_shared = (uint32_t)integer_field(L, "shared_bytes", 0, INT32_MAX);
}

static int core_kernel(lua_State *L) {
  enum { RECORD = 2, LIST };
  check_object(L, 1, TYPE_PROGRAM, NULL);
  lua_settop(L, RECORD);
  lua_getfield(L, RECORD, "parameters");
  int count = (int)luaL_len(L, LIST);
  struct parameter *parameters = push_scratch(L, (size_t)count * sizeof *parameters);
  for (int i = 0; i < count; i++) {
    lua_geti(L, LIST, i + 1);
    parameters[i] = read_parameter(L);
    lua_pop(L, 1);
  }
  struct kernel *kernel = push_kernel(L, parameters, count);
  lua_pushvalue(L, RECORD);
  kernel->name = text_field(L, "name");
  kernel->symbol = text_field(L, "symbol");
  read_own_shape(L, kernel);
  kernel->has_small_grid = boolean_field(L, "has_small_grid");
  kernel->can_fail = boolean_field(L, "can_fail");
  kernel->is_operation = boolean_field(L, "is_operation");
  kernel->handle_uses = read_handle_uses(L);
  lua_setiuservalue(L, -2, 1);
  kernel->object.resource = resolve_self(L, TYPE_PROGRAM);
  resource_retain(kernel->object.resource);
  return 1;
}

static int core_kernel_record(lua_State *L) {
  resolve_self(L, TYPE_KERNEL);
  lua_getiuservalue(L, 1, 1);
  return 1;
}

static size_t parameter_size(const struct kernel *kernel, int index) {
  return index < kernel->parameter_count ? kernel->parameters[index].size
                                         : sizeof(struct lua_cuda_reporter);
}

/* The driver reads as many bytes as it expects, whatever we laid out. */
static bool sizes_agree(const struct kernel *kernel, struct function *function) {
  for (int i = 0; i < kernel->parameter_count + kernel->can_fail; i++) {
    size_t size = 0, ours = parameter_size(kernel, i);
    if (!function_parameter_size(function, (size_t)i, &size))
      return false;
    if (size != ours)
      return FAIL(function->device->runtime,
                  "the signature gives parameter %d %zu bytes, and the compiled kernel %zu", i + 1,
                  ours, size);
  }
  return true;
}

bool bind_new_function(struct kernel *kernel, struct device *device) {
  struct program *program = (struct program *)kernel->object.resource;
  struct function *function = program_function(program, device, kernel->symbol);
  if (!function || !sizes_agree(kernel, function))
    return false;
  memcpy(function->own_block, kernel->own_block, sizeof kernel->own_block);
  memcpy(function->assumed_cluster, kernel->assumed_cluster, sizeof kernel->assumed_cluster);
  function->has_small_grid = kernel->has_small_grid;
  function->own_shared = kernel->own_shared;
  function->grid_counts_clusters = kernel->grid_counts_clusters;
  function->parameter_bytes = 0;
  for (int i = 0; i < kernel->parameter_count + kernel->can_fail; i++)
    function->parameter_bytes += parameter_size(kernel, i);
  function->reporter_position = kernel->can_fail ? kernel->parameter_count + 1 : 0;
  forget_plan(kernel);
  kernel->function = function;
  return true;
}

struct function *require_function(lua_State *L, struct kernel *kernel) {
  resolve(L, kernel, TYPE_KERNEL);
  require_ok(L, runtime_of(L), kernel->name,
             WITH_RETRY(L, bind_function(L, kernel, current_device(L))));
  return kernel->function;
}

static int kernel_load(lua_State *L) {
  struct kernel *kernel = check_object(L, 1, TYPE_KERNEL, NULL);
  check_no_more(L, 1, "load");
  require_function(L, kernel);
  lua_settop(L, 1);
  return 1;
}

/* Returns nothing for an attribute that this driver or device does not know. */
static int core_kernel_attribute(lua_State *L) {
  struct kernel *kernel = check_object(L, 1, TYPE_KERNEL, NULL);
  int attribute = (int)check_integer(L, 2, "attribute", 0, INT32_MAX), value = 0;
  struct function *function = require_function(L, kernel);
  struct device *device = function->device;
  bool known = function_attribute(function, attribute, &value);
  require_ok(L, device->runtime, kernel->name,
             known || device->runtime->result == CUDA_ERROR_INVALID_VALUE);
  lua_pushinteger(L, value);
  return known;
}

void kernel_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"kernel", core_kernel},
                                       {"kernel_record", core_kernel_record},
                                       {"kernel_attribute", core_kernel_attribute},
                                       {NULL, NULL}};
  static const luaL_Reg methods[] = {{"load", kernel_load}, {NULL, NULL}};
  set_functions(L, functions);
  define_class(L, &(struct class){TYPE_KERNEL, methods, .close = object_close});
  lua_pushlightuserdata(L, NULL);
  lua_setfield(L, -2, "null");
}
