#include "binding/kernels/arguments.h"

#include "runtime/kernels/packed.h"

struct argument {
  lua_State *L;
  struct kernel *kernel;
  const struct device *device;
  struct stream
      *ordered_on; /* NULL if the kernel may start before the stream's earlier work ends */
  int kernel_index;
  int position; /* from 0 */
  int index;    /* on the stack */
};

/* Pushes "saxpy: argument 2 (const float *)". */
static const char *push_label(const struct argument *argument) {
  lua_State *L = argument->L;
  lua_getiuservalue(L, argument->kernel_index, 1);
  lua_getfield(L, -1, "parameters");
  lua_geti(L, -1, argument->position + 1);
  lua_getfield(L, -1, "type");
  return lua_pushfstring(L, "%s: argument %d (%s)", argument->kernel->name, argument->position + 1,
                         lua_tostring(L, -1));
}

#define REFUSE(argument, format, ...)                                                              \
  raise_error((argument)->L, "%s: " format, push_label(argument), __VA_ARGS__)

static _Noreturn void refuse_type(const struct argument *argument, const char *expected) {
  raise_expected(argument->L, argument->index, push_label(argument), expected);
}

static void *open_resource(const struct argument *argument, const struct object *object,
                           enum type type) {
  if (!object->resource)
    REFUSE(argument, "this cuda.%s is closed", type_names[type]);
  return object->resource;
}

static _Noreturn void refuse_memory(const struct argument *argument,
                                    const struct allocation *allocation) {
  char cause[256];
  if (allocation->revoked)
    snprintf(cause, sizeof cause,
             "the memory was borrowed, and the array that wrapped it is closed");
  else if (allocation->kind == MEMORY_HOST)
    snprintf(cause, sizeof cause,
             "a kernel cannot reach a host array: copy it with "
             "cuda.device_array(a) or cuda.pinned_array(a)");
  else
    snprintf(cause, sizeof cause, "%.255s", allocation->resource.runtime->error);
  REFUSE(argument, "%s", cause);
}

static inline void use_allocation(const struct argument *argument, struct allocation *allocation,
                                  bool writes) {
  if (allocation->revoked || allocation->kind == MEMORY_HOST ||
      !allocation_reachable(allocation, argument->device))
    refuse_memory(argument, allocation);
  struct kernel *kernel = argument->kernel;
  kernel->uses[kernel->use_count++] = allocation_use(allocation, writes);
}

static _Noreturn void refuse_pointer(const struct argument *argument,
                                     const struct parameter *parameter) {
  lua_State *L = argument->L;
  const char *got = describe(L, argument->index);
  REFUSE(argument, "expected %s array, got %s%s",
         parameter->accepted == ~0u ? "an" : dtypes[parameter->dtype].with_article, got,
         lua_isnil(L, argument->index) ? " (a null pointer is cuda.null)" : "");
}

/* Leaves the runtime at once, as a later argument may be refused. */
static bool settle(const struct argument *argument, struct allocation *allocation) {
  bool settled = allocation_settle(allocation, argument->ordered_on);
  runtime_leave(allocation->resource.runtime);
  return settled;
}

static bool read_pointer(const struct argument *argument, const struct parameter *parameter,
                         void **value) {
  lua_State *L = argument->L;
  const struct array *array = peek_object(L, argument->index, TYPE_ARRAY);
  if (!array) {
    if (!lua_islightuserdata(L, argument->index))
      refuse_pointer(argument, parameter);
    *value = lua_touserdata(L, argument->index);
    return true;
  }
  struct allocation *allocation = open_resource(argument, &array->object, TYPE_ARRAY);
  if (!(parameter->accepted >> array->dtype & 1))
    REFUSE(argument, "expected %s array, got %s", dtypes[parameter->dtype].with_article,
           dtype_names[array->dtype]);
  if (!array->contiguous)
    raise_strided(L, array, push_label(argument));
  if (array->read_only && parameter->writes)
    raise_read_only(L, push_label(argument));
  if (allocation->may_move && !settle(argument, allocation))
    return false;
  use_allocation(argument, allocation, parameter->writes);
  char *address = allocation->address + array->offset;
  if ((uintptr_t)address & (parameter->alignment - 1))
    REFUSE(argument, "needs memory aligned to %u bytes, and this view starts at byte %zu",
           parameter->alignment, array->offset);
  *value = address;
  return true;
}

static void read_vector(const struct argument *argument, const struct parameter *parameter,
                        char *value) {
  lua_State *L = argument->L;
  size_t width = dtypes[parameter->dtype].size, count = parameter->size / width;
  bool pads = parameter->kind == PARAMETER_DIM3;
  if (!lua_istable(L, argument->index))
    refuse_type(argument, lua_pushfstring(L, "a list of %d components", (int)count));
  size_t given = lua_rawlen(L, argument->index);
  if (given > count || given < (pads ? 1 : count))
    REFUSE(argument, "expected a list of %s%zu components, got %zu", pads ? "1 to " : "", count,
           given);
  for (size_t i = 0; i < count; i++) {
    if (i < given)
      lua_rawgeti(L, argument->index, (lua_Integer)i + 1);
    else
      lua_pushinteger(L, 1);
    int component = lua_gettop(L);
    if (!to_element(L, component, parameter->dtype, value + i * width))
      raise_bad_element(L, component, parameter->dtype,
                        lua_pushfstring(L, "%s, component %d", push_label(argument), (int)i + 1));
    lua_pop(L, 1);
  }
}

static void copy_bytes(const struct argument *argument, const struct parameter *parameter,
                       const char *bytes, size_t size, char *value) {
  if (size != parameter->size)
    REFUSE(argument, "expected %u bytes, got %zu", parameter->size, size);
  memcpy(value, bytes, size);
}

/* Nothing says which of a struct's pointers are const, so each counts as written. */
static bool read_packed(const struct argument *argument, const struct parameter *parameter,
                        enum type type, char *value) {
  const struct object *object = test_object(argument->L, argument->index, type);
  if (!object)
    return false;
  const struct packed *packed = open_resource(argument, object, type);
  copy_bytes(argument, parameter, packed->bytes, packed->size, value);
  for (size_t i = 0; i < packed->allocation_count; i++)
    use_allocation(argument, packed->allocations[i], true);
  return true;
}

static void read_struct(const struct argument *argument, const struct parameter *parameter,
                        char *value) {
  lua_State *L = argument->L;
  if (lua_type(L, argument->index) == LUA_TSTRING)
    copy_bytes(argument, parameter, lua_tostring(L, argument->index),
               lua_rawlen(L, argument->index), value);
  else if (!read_packed(argument, parameter, TYPE_STRUCT, value))
    refuse_type(argument, lua_pushfstring(L, "cuda.struct(...) or a string of %d bytes",
                                          (int)parameter->size));
}

static void read_work_queue(const struct argument *argument, void *value) {
  const struct object *object = test_object(argument->L, argument->index, TYPE_WORK_QUEUE);
  if (!object)
    refuse_type(argument, "a cuda.WorkQueue");
  if (argument->kernel->queue)
    REFUSE(argument, "%s", "a kernel can take only one work queue");
  argument->kernel->queue = open_resource(argument, object, TYPE_WORK_QUEUE);
  argument->kernel->queue_value = value;
}

static bool read_argument(const struct argument *argument, const struct parameter *parameter,
                          void *value) {
  switch (parameter->kind) {
  case PARAMETER_SCALAR:
    if (!to_element(argument->L, argument->index, parameter->dtype, value))
      raise_bad_element(argument->L, argument->index, parameter->dtype, push_label(argument));
    break;
  case PARAMETER_POINTER:
    return read_pointer(argument, parameter, value);
  case PARAMETER_VECTOR:
  case PARAMETER_DIM3:
    read_vector(argument, parameter, value);
    break;
  case PARAMETER_STRUCT:
    read_struct(argument, parameter, value);
    break;
  case PARAMETER_TENSOR_MAP:
    if (!read_packed(argument, parameter, TYPE_TENSOR_MAP, value))
      refuse_type(argument, "a cuda.TensorMap");
    break;
  case PARAMETER_WORK_QUEUE:
    read_work_queue(argument, value);
    break;
  }
  return true;
}

bool read_arguments(lua_State *L, const struct launch_call *call, struct stream *stream) {
  struct kernel *kernel = call->kernel;
  /* A kernel may write any of its program's variables. */
  kernel->uses[0] = (struct use){kernel->object.resource, .writes = true};
  kernel->use_count = 1;
  kernel->queue = NULL;
  /* Each array leaves a value on the stack, and an error needs some room too. */
  if (kernel->parameter_count > LUA_MINSTACK / 2)
    luaL_checkstack(L, kernel->parameter_count + LUA_MINSTACK / 2, NULL);
  struct argument argument = {L,
                              kernel,
                              stream->device,
                              call->config->programmatic_stream_serialization ? NULL : stream,
                              call->kernel_index,
                              0,
                              call->first_argument};
  for (; argument.position < kernel->parameter_count; argument.position++, argument.index++)
    if (!read_argument(&argument, &kernel->parameters[argument.position],
                       kernel->values[argument.position]))
      return false;
  return true;
}
