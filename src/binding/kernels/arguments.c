#include "binding/kernels/arguments.h"

#include "binding/kernels/mdspan.h"
#include "binding/kernels/structs.h"
#include "binding/kernels/vectors.h"
#include "binding/lua_kernels/view_parameter.h"
#include "binding/textures/argument.h"
#include "runtime/kernels/packed.h"

/* For the steps of every launch. Members of structs take them too, and with that second caller the
   compiler would not inline them. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

const char *push_described(const struct argument *argument, const char *field) {
  lua_State *L = argument->L;
  lua_getiuservalue(L, argument->kernel_index, 1);
  lua_getfield(L, -1, "parameters");
  lua_geti(L, -1, argument->position + 1);
  lua_getfield(L, -1, field);
  return lua_tostring(L, -1);
}

const char *push_label(const struct argument *argument) {
  lua_State *L = argument->L;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  /* In a kernel in Lua, each field of a table is a parameter, which names the table's position. */
  const char *position = push_described(argument, "position");
  if (!position)
    position = lua_pushfstring(L, "%d", argument->position + 1);
  const char *label = lua_pushfstring(L, "%s: argument %s (%s)", argument->kernel->name, position,
                                      push_described(argument, "type"));
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (!argument->path)
    return label;
  lua_pushliteral(L, "");
  for (const struct path *step = argument->path; step; step = step->outer) {
    if (step->name)
      lua_pushfstring(L, "%s%s%s", step->outer ? "." : "", step->name, lua_tostring(L, -1));
    else
      lua_pushfstring(L, "[%d]%s", step->item, lua_tostring(L, -1));
    lua_replace(L, -2);
  }
  return lua_pushfstring(L, "%s, member %s (%s)", label, lua_tostring(L, -1), argument->path->type);
}

_Noreturn void refuse_type(const struct argument *argument, const char *expected) {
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

static inline struct use *use_allocation(const struct argument *argument,
                                         struct allocation *allocation, bool writes) {
  if (allocation->revoked || allocation->kind == MEMORY_HOST ||
      !allocation_reachable(allocation, argument->device))
    refuse_memory(argument, allocation);
  struct kernel *kernel = argument->kernel;
  struct use *use = &kernel->uses[kernel->use_count++];
  *use = allocation_use(allocation, writes);
  use->ordered = kernel->is_operation;
  return use;
}

static _Noreturn void refuse_pointer(const struct argument *argument,
                                     const struct parameter *parameter) {
  lua_State *L = argument->L;
  const char *got = describe(L, argument->index);
  REFUSE(argument, "expected %s array, got %s%s",
         parameter->accepted == ~0u ? "an" : dtypes[parameter->dtype].with_article, got,
         lua_isnil(L, argument->index) ? " (a null pointer is cuda.null)" : "");
}

/* Gives the host its context back at once, as a later argument may raise an error. */
static bool settle(const struct argument *argument, struct allocation *allocation) {
  bool settled = allocation_settle(allocation, argument->ordered_on);
  runtime_leave(allocation->resource.runtime);
  return settled;
}

inline void check_pointee(const struct argument *argument, const struct parameter *pointer,
                          const struct array *array) {
  open_resource(argument, &array->object, TYPE_ARRAY);
  if (!(pointer->accepted >> array->dtype & 1))
    REFUSE(argument, "expected %s array, got %s", dtypes[pointer->dtype].with_article,
           dtype_names[array->dtype]);
  if (array->read_only && pointer->writes)
    raise_read_only(argument->L, push_label(argument));
}

ALWAYS_INLINE bool take_origin(const struct argument *argument, const struct parameter *pointer,
                               const struct array *array, void *value) {
  struct allocation *allocation = (struct allocation *)array->object.resource;
  if (allocation->may_move && !settle(argument, allocation))
    return false;
  struct use *use = use_allocation(argument, allocation, pointer->writes);
  char *address = allocation->address + array->offset;
  if (allocation->resource.runtime->races && !array->unsynchronized)
    use->region = (struct region){address, dtypes[array->dtype].size, array->rank, array->extents,
                                  array_strides(array)};
  if ((uintptr_t)address & (pointer->alignment - 1))
    REFUSE(argument, "needs memory aligned to %u bytes, and this view starts at byte %zu",
           pointer->alignment, array->offset);
  memcpy(value, &address, sizeof address);
  return true;
}

bool read_origin(const struct argument *argument, const struct parameter *pointer,
                 const struct array *array, void *value) {
  return take_origin(argument, pointer, array, value);
}

ALWAYS_INLINE bool read_pointer(const struct argument *argument, const struct parameter *parameter,
                                void *value) {
  lua_State *L = argument->L;
  const struct array *array = peek_object(L, argument->index, TYPE_ARRAY);
  if (!array) {
    if (!lua_islightuserdata(L, argument->index))
      refuse_pointer(argument, parameter);
    void *address = lua_touserdata(L, argument->index);
    memcpy(value, &address, sizeof address);
    return true;
  }
  check_pointee(argument, parameter, array);
  if (!array->contiguous && !parameter->has_strides)
    raise_strided(L, array, push_label(argument));
  return take_origin(argument, parameter, array, value);
}

static void copy_bytes(const struct argument *argument, const struct parameter *parameter,
                       const char *bytes, size_t size, char *value) {
  if (size != parameter->size)
    REFUSE(argument, "expected %u bytes, got %zu", parameter->size, size);
  memcpy(value, bytes, size);
}

/* Nothing says which of a struct's pointers are const, so each counts as written. */
bool read_packed(const struct argument *argument, const struct parameter *parameter, enum type type,
                 char *value) {
  const struct object *object = test_object(argument->L, argument->index, type);
  if (!object)
    return false;
  const struct packed *packed = open_resource(argument, object, type);
  copy_bytes(argument, parameter, packed->bytes, packed->size, value);
  for (size_t i = 0; i < packed->span_count; i++) {
    struct use *use = use_allocation(argument, packed->spans[i].allocation, true);
    use->region = span_region(&packed->spans[i]);
    use->may_only_read = type == TYPE_TENSOR_MAP;
  }
  return true;
}

static void read_string(const struct argument *argument, const struct parameter *parameter,
                        char *value) {
  if (lua_type(argument->L, argument->index) != LUA_TSTRING)
    refuse_type(argument, "a string");
  size_t size = 0;
  const char *bytes = lua_tolstring(argument->L, argument->index, &size);
  copy_bytes(argument, parameter, bytes, size, value);
}

bool read_bytes(const struct argument *argument, const struct parameter *parameter, char *value) {
  if (!parameter->takes_bytes)
    return false;
  if (lua_type(argument->L, argument->index) == LUA_TSTRING) {
    read_string(argument, parameter, value);
    return true;
  }
  /* prepare_structs has checked only whole arguments. */
  return !argument->path && read_packed(argument, parameter, TYPE_STRUCT, value);
}

static void read_unusual_scalar(const struct argument *argument, const struct parameter *parameter,
                                void *value) {
  enum dtype as_unsigned = parameter->dtype + (DTYPE_UINT8 - DTYPE_INT8);
  if (parameter->has_either_sign && to_element(argument->L, argument->index, as_unsigned, value))
    return;
  if (!read_bytes(argument, parameter, value) && !read_texture_handle(argument, parameter, value))
    raise_bad_element(argument->L, argument->index, parameter->dtype, push_label(argument));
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

ALWAYS_INLINE bool read_argument(const struct argument *argument, const struct parameter *parameter,
                                 void *value) {
  switch (parameter->kind) {
  case PARAMETER_SCALAR:
    if (!to_element(argument->L, argument->index, parameter->dtype, value))
      read_unusual_scalar(argument, parameter, value);
    if (parameter->is_small && !integer_is_small(*(const long long *)value))
      REFUSE(argument, "%s", NOT_SMALL_TEXT("an integer's size"));
    break;
  case PARAMETER_POINTER:
    return read_pointer(argument, parameter, value);
  case PARAMETER_VECTOR:
  case PARAMETER_DIM3:
    read_vector(argument, parameter, value);
    break;
  case PARAMETER_STRUCT:
    return read_struct(argument, parameter, value);
  case PARAMETER_LIST:
    return read_list(argument, parameter, value);
  case PARAMETER_MDSPAN:
    return read_bytes(argument, parameter, value) || read_mdspan(argument, parameter, value);
  case PARAMETER_VIEW:
    return read_view(argument, parameter, value);
  case PARAMETER_TENSOR_MAP:
    if (!read_tensor_map(argument, parameter, value))
      refuse_type(argument, "a cuda.TensorMap");
    break;
  case PARAMETER_WORK_QUEUE:
    read_work_queue(argument, value);
    break;
  case PARAMETER_TEXTURE:
    read_typed_texture(argument, parameter, value);
    break;
  case PARAMETER_BYTES:
    read_string(argument, parameter, value);
    break;
  }
  return true;
}

bool read_part(const struct argument *argument, const struct parameter *parameter, void *value) {
  return read_argument(argument, parameter, value);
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
                              call->first_argument,
                              NULL};
  for (; argument.position < kernel->parameter_count; argument.position++, argument.index++)
    if (!read_argument(&argument, &kernel->parameters[argument.position],
                       kernel->values[argument.position]))
      return false;
  return true;
}
