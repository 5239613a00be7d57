#include "binding/interop/borrow.h"

#include "binding/streams/current.h"
#include "runtime/memory/foreign.h"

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

static void check_layout(lua_State *L, const struct borrowing *borrowing, enum dtype dtype,
                         struct shape *shape) {
  finish_shape(L, shape, dtype);
  if (!borrowing->address && shape->length > 0)
    raise_error(L, "%s: the address is null", borrowing->what);
  if ((uintptr_t)borrowing->address % dtypes[dtype].size != 0)
    raise_error(L, "%s: the address %p is not aligned for %s", borrowing->what, borrowing->address,
                dtype_names[dtype]);
}

static struct allocation *borrow_memory(lua_State *L, const struct borrowing *borrowing,
                                        size_t size) {
  if (borrowing->pageable)
    return allocation_borrow(runtime_of(L), MEMORY_HOST, NULL, borrowing->address, size);
  if (size > 0 || !borrowing->placement)
    return foreign_borrow(current_device(L), MEMORY_DEVICE, borrowing->address, size);
  /* An empty array's address may be null, or lie in some other allocation. */
  struct device *device = runtime_device(runtime_of(L), borrowing->placement->ordinal);
  return device ? foreign_borrow(device, borrowing->placement->kind, NULL, 0) : NULL;
}

void push_borrowed_array(lua_State *L, const struct borrowing *borrowing, enum dtype dtype,
                         struct shape *shape) {
  check_layout(L, borrowing, dtype, shape);
  struct array *array = push_array(L, dtype, shape);
  struct allocation *allocation = borrow_memory(L, borrowing, array_bytes(array));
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
