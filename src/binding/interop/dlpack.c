/* Exporting and importing arrays as DLPack tensors, with no copy. */
#include "binding/interop/dlpack.h"

#include "binding/interop/borrow.h"
#include "binding/streams/current.h"
#include "runtime/memory/loan.h"
#include "runtime/reclaim.h"

static const int32_t device_types[] = {[MEMORY_HOST] = DLPACK_CPU,
                                       [MEMORY_PINNED] = DLPACK_CUDA_HOST,
                                       [MEMORY_DEVICE] = DLPACK_CUDA,
                                       [MEMORY_MANAGED] = DLPACK_CUDA_MANAGED};

struct exported {
  struct loan loan;
  struct dlpack_tensor tensor;
  int64_t extents_then_strides[];
};

static void delete_exported(struct dlpack_tensor *tensor) { loan_return(tensor->producer); }

static void describe_export(struct exported *exported, const struct array *array,
                            const struct span *origin) {
  const struct allocation *allocation = origin->allocation;
  int64_t *extents = exported->extents_then_strides, *strides = extents + array->rank;
  struct layout layout;
  get_layout(array, &layout);
  if (array->contiguous) /* a consumer may check even the stride of an axis of one */
    row_major_strides(&layout.shape, layout.strides);
  for (int axis = 0; axis < array->rank; axis++) {
    extents[axis] = layout.shape.extents[axis];
    strides[axis] = layout.strides[axis];
  }
  exported->tensor = (struct dlpack_tensor){
      .major = DLPACK_MAJOR,
      .minor = DLPACK_MINOR,
      .producer = &exported->loan,
      .deleter = delete_exported,
      .flags = array->read_only ? DLPACK_READ_ONLY : 0,
      .data = array->length ? span_address(origin) : NULL,
      .device_type = device_types[allocation->kind],
      .device_id = allocation->kind == MEMORY_DEVICE ? allocation->device->ordinal : 0,
      .rank = array->rank,
      .type_code = (uint8_t)dtypes[array->dtype].dlpack_code,
      .bits = (uint8_t)(8 * dtypes[array->dtype].size),
      .lanes = 1,
      .extents = extents,
      .strides = strides};
}

static int array_to_dlpack(lua_State *L) {
  const struct array *array = check_array(L, 1, NULL);
  check_no_more(L, 1, "to_dlpack");
  /* The consumer knows nothing of our streams, and may both read and write. */
  await_array(L, array, false, "to_dlpack");
  await_array(L, array, true, "to_dlpack");
  struct span origin = resolve_origin(L, array);
  struct runtime *runtime = runtime_of(L);
  reclaim(runtime);
  size_t size = sizeof(struct exported) + 2 * (size_t)array->rank * sizeof(int64_t);
  struct exported *exported = runtime_calloc(runtime, 1, size);
  require_ok(L, runtime, "to_dlpack", exported != NULL);
  describe_export(exported, array, &origin);
  loan_begin(&exported->loan, origin.allocation);
  lua_pushlightuserdata(L, &exported->tensor);
  return 1;
}

static enum dtype check_tensor_dtype(lua_State *L, const struct dlpack_tensor *tensor) {
  if (tensor->lanes != 1)
    raise_error(L, "from_dlpack: vector elements are not supported: the tensor has %d lanes",
                tensor->lanes);
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
    if (dtypes[dtype].dlpack_code == tensor->type_code && 8 * dtypes[dtype].size == tensor->bits)
      return dtype;
  raise_error(L, "from_dlpack: unknown dtype: type code %d with %d bits", tensor->type_code,
              tensor->bits);
}

/* DLPack names a device only for device memory. */
static struct placement check_placement(lua_State *L, const struct dlpack_tensor *tensor) {
  if (tensor->device_type == DLPACK_CUDA)
    return (struct placement){MEMORY_DEVICE, tensor->device_id};
  for (size_t kind = 0; kind < sizeof device_types / sizeof *device_types; kind++)
    if (device_types[kind] == tensor->device_type)
      return (struct placement){kind, current_ordinal(L)};
  raise_error(L, "from_dlpack: unknown device type %d: only CPU and CUDA memory can be imported",
              tensor->device_type);
}

/* CuPy divides a negative stride in bytes by the element's size as if it were unsigned. */
static int64_t signed_stride(int64_t stride, enum dtype dtype) {
  uint64_t bytes = 0;
  bool wrapped = !__builtin_mul_overflow(stride, dtypes[dtype].size, &bytes) && bytes > INT64_MAX;
  return wrapped ? (int64_t)bytes / (int64_t)dtypes[dtype].size : stride;
}

static void release_imported(void *owner) {
  struct dlpack_tensor *tensor = owner;
  if (tensor->deleter)
    tensor->deleter(tensor);
}

static int core_from_dlpack(lua_State *L) {
  struct dlpack_tensor *tensor = lua_islightuserdata(L, 1) ? lua_touserdata(L, 1) : NULL;
  if (!tensor)
    raise_expected(L, 1, "from_dlpack", "a light userdata that points to a DLPack tensor");
  check_no_more(L, 1, "from_dlpack");
  if (tensor->major != DLPACK_MAJOR)
    raise_error(L, "from_dlpack: expected a versioned tensor of DLPack 1.x, got version %u.%u",
                tensor->major, tensor->minor);
  const struct placement placement = check_placement(L, tensor);
  enum dtype dtype = check_tensor_dtype(L, tensor);
  struct shape shape;
  read_foreign_shape(L, "from_dlpack", tensor->rank, tensor->extents, &shape);
  long long strides[MAX_RANK];
  for (int axis = 0; tensor->strides && axis < tensor->rank; axis++)
    strides[axis] = signed_stride(tensor->strides[axis], dtype);
  uintptr_t address = 0;
  if (__builtin_add_overflow((uintptr_t)tensor->data, tensor->byte_offset, &address))
    raise_error(L, "from_dlpack: the byte offset %llu overflows the address %p",
                (unsigned long long)tensor->byte_offset, tensor->data);
  const struct borrowing borrowing = {.what = "from_dlpack",
                                      .address = (void *)address,
                                      .strides = tensor->strides ? strides : NULL,
                                      .read_only = tensor->flags & DLPACK_READ_ONLY,
                                      .pageable = tensor->device_type == DLPACK_CPU,
                                      .release = release_imported,
                                      .owner = tensor,
                                      .placement = &placement};
  push_borrowed_array(L, &borrowing, dtype, &shape);
  return 1;
}

void dlpack_open(lua_State *L) {
  set_functions(L, (luaL_Reg[]){{"from_dlpack", core_from_dlpack}, {NULL, NULL}});
  static const luaL_Reg methods[] = {{"to_dlpack", array_to_dlpack}, {NULL, NULL}};
  define_class(L, &(struct class){TYPE_ARRAY, .methods = methods});
}
