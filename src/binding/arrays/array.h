/* The array type, shared by the files that make, index, copy and convert arrays. */
#ifndef LUA_CUDA_ARRAY_H
#define LUA_CUDA_ARRAY_H

#include "binding/arrays/shape.h"
#include "binding/support/object.h"
#include "runtime/memory/transfer.h"

struct array {
  struct object object;
  size_t offset;
  enum dtype dtype;
  bool unsynchronized;
  bool revokes; /* closing it takes borrowed memory away from its views too */
  int rank;
  lua_Integer length;
  lua_Integer extents[]; /* then the strides, in elements */
};

static inline const lua_Integer *array_strides(const struct array *array) {
  return array->extents + array->rank;
}

static inline struct array *check_array(lua_State *L, int index, const char *what) {
  return check_object(L, index, TYPE_ARRAY, what);
}

static inline size_t array_bytes(const struct array *array) {
  return (size_t)array->length * dtypes[array->dtype].size;
}

/* As with resolve, the span is invalid once Lua allocates. */
static inline struct span resolve_array(lua_State *L, const struct array *array) {
  struct allocation *allocation = resolve(L, array, TYPE_ARRAY);
  if (allocation->revoked)
    raise_error(L, "this cuda.Array is a view of borrowed memory, whose array is closed");
  return (struct span){allocation, array->offset, array_bytes(array), array->unsynchronized};
}

/* Pushes an array that has no memory yet. */
struct array *push_array(lua_State *L, enum dtype dtype, const struct shape *shape);
void get_shape(const struct array *array, struct shape *shape);

/* Adds the array on top of the stack to the coroutine's scope, if it has one. It may allocate. */
void join_scope(lua_State *L);

/* Both wait as host access does, and may run the collector. */
void read_array(lua_State *L, const struct array *array, size_t offset, size_t size, void *target);
struct span await_array(lua_State *L, const struct array *array, bool writes, const char *what);

/* The array that a method was called on, which must be open. */
struct array *check_own_array(lua_State *L);

#endif
