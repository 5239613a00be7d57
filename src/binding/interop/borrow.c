#include "binding/interop/borrow.h"

#include "binding/streams/current.h"
#include "runtime/memory/foreign.h"
#include "runtime/streams/foreign_stream.h"

/* More than a process can address, and little enough that arithmetic on strides cannot overflow. */
#define WIDEST_SPAN ((long long)1 << 56)

void read_foreign_shape(lua_State *L, const char *what, int rank, const void *extents,
                        struct shape *shape) {
  if (rank < 0 || rank > MAX_RANK)
    raise_error(L, "%s: expected 0 to %d dimensions, got %d", what, MAX_RANK, rank);
  if (rank > 0 && !extents)
    raise_error(L, "%s: the shape is a null pointer", what);
  *shape = (struct shape){.rank = rank};
  if (rank > 0)
    memcpy(shape->extents, extents, (size_t)rank * sizeof *shape->extents);
  for (int axis = 0; axis < shape->rank; axis++)
    if (shape->extents[axis] < 0)
      raise_error(L, "%s: shape %s has a negative dimension", what,
                  push_shape_text(L, shape->rank, shape->extents));
}

static void check_address(lua_State *L, const struct borrowing *borrowing, enum dtype dtype,
                          const struct shape *shape) {
  if (!borrowing->address && shape->length > 0)
    raise_error(L, "%s: the address is null", borrowing->what);
  if ((uintptr_t)borrowing->address % dtypes[dtype].size != 0)
    raise_error(L, "%s: the address %p is not aligned for %s", borrowing->what, borrowing->address,
                dtype_names[dtype]);
}

/* The bytes from the lowest element to the highest, and how many lie below the first element. */
struct reach {
  size_t size, below;
};

static struct reach check_reach(lua_State *L, const struct borrowing *borrowing, enum dtype dtype,
                                const struct layout *layout) {
  long long lowest = 0, count = 0, width = (long long)dtypes[dtype].size;
  uintptr_t address = (uintptr_t)borrowing->address, end = 0;
  if (layout_bounds(layout, &lowest, &count) && count <= WIDEST_SPAN / width) {
    struct reach reach = {(size_t)(count * width), (size_t)(-lowest * width)};
    if (count == 0 ||
        (reach.below < address && !__builtin_add_overflow(address - reach.below, reach.size, &end)))
      return reach;
  }
  const char *shape = push_shape_text(L, layout->shape.rank, layout->shape.extents);
  raise_error(L, "%s: from the address %p, shape %s with strides %s reaches outside all memory",
              borrowing->what, borrowing->address, shape,
              push_shape_text(L, layout->shape.rank, layout->strides));
}

static struct allocation *borrow_memory(lua_State *L, const struct borrowing *borrowing,
                                        struct reach reach) {
  void *lowest = (void *)((uintptr_t)borrowing->address - reach.below);
  if (borrowing->pageable)
    return allocation_borrow(runtime_of(L), MEMORY_HOST, NULL, lowest, reach.size);
  if (reach.size > 0 || !borrowing->placement)
    return foreign_borrow(current_device(L), MEMORY_DEVICE, lowest, reach.size);
  /* An empty array's address may be null, or lie in some other allocation. */
  struct device *device = runtime_device(runtime_of(L), borrowing->placement->ordinal);
  return device ? foreign_borrow(device, borrowing->placement->kind, NULL, 0) : NULL;
}

void push_borrowed_array(lua_State *L, const struct borrowing *borrowing, enum dtype dtype,
                         struct shape *shape) {
  struct layout layout;
  finish_shape(L, shape, dtype);
  check_address(L, borrowing, dtype, shape);
  if (borrowing->strides)
    layout_strided(&layout, shape, borrowing->strides);
  else
    layout_row_major(&layout, shape);
  struct reach reach = check_reach(L, borrowing, dtype, &layout);
  struct array *array = push_strided_array(L, dtype, &layout);
  array->offset = reach.below;
  array->read_only = borrowing->read_only || !layout_is_one_to_one(&layout);
  struct allocation *allocation = borrow_memory(L, borrowing, reach);
  if (allocation) {
    allocation->release = borrowing->release;
    allocation->owner = borrowing->owner;
    resource_set_weight(&allocation->resource, borrowing->release ? allocation->size : 0);
  }
  array->revokes = !borrowing->release;
  adopt(L, array, borrowing->what, allocation);
}

void push_borrowed_stream(lua_State *L, const char *what, CUstream handle) {
  struct object *object = push_object(L, TYPE_STREAM, sizeof *object, 0);
  ADOPT_WITH_RETRY(L, object, what, foreign_borrow_stream(current_device(L), handle));
}

static int core_wrap(lua_State *L) {
  if (!lua_islightuserdata(L, 1))
    raise_expected(L, 1, "wrap", "a light userdata");
  enum dtype dtype = check_dtype(L, 2);
  struct shape shape;
  check_shape_arguments(L, 3, &shape, 0);
  const struct borrowing borrowing = {.what = "wrap", .address = lua_touserdata(L, 1)};
  push_borrowed_array(L, &borrowing, dtype, &shape);
  return 1;
}

static int core_stream_from_handle(lua_State *L) {
  if (!lua_islightuserdata(L, 1))
    raise_expected(L, 1, "Stream.from_handle", "a light userdata");
  check_no_more(L, 1, "Stream.from_handle");
  push_borrowed_stream(L, "Stream.from_handle", lua_touserdata(L, 1));
  return 1;
}

void borrow_open(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"wrap", core_wrap}, {"stream_from_handle", core_stream_from_handle}, {NULL, NULL}};
  set_functions(L, functions);
}
