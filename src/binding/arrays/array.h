/* The array type, shared by the files that make, index, copy and convert arrays. */
#ifndef LUA_CUDA_ARRAY_H
#define LUA_CUDA_ARRAY_H

#include "binding/arrays/shape.h"
#include "binding/support/object.h"
#include "runtime/memory/view.h"

struct array {
  struct object object;
  size_t offset; /* of the first element, which a negative stride puts above others */
  enum dtype dtype;
  bool contiguous, read_only;
  bool unsynchronized; /* host access through it waits for no stream */
  bool revokes;        /* closing it takes borrowed memory away from its views too */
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

/* As with resolve, the results of these four are invalid once Lua allocates. */
static inline struct allocation *resolve_array(lua_State *L, const struct array *array) {
  struct allocation *allocation = resolve(L, array, TYPE_ARRAY);
  if (allocation->revoked)
    raise_error(L, "this cuda.Array is a view of borrowed memory, whose array is closed");
  return allocation;
}

/* Only the first element, from which the strides count. */
static inline struct span resolve_origin(lua_State *L, const struct array *array) {
  return (struct span){resolve_array(L, array), array->offset, dtypes[array->dtype].size,
                       .unsynchronized = array->unsynchronized};
}

/* All the elements, for `what`, which needs them side by side: a strided view is refused. */
struct span resolve_contiguous(lua_State *L, const struct array *array, const char *what);
void resolve_view(lua_State *L, const struct array *array, struct view *view);

_Noreturn void raise_strided(lua_State *L, const struct array *array, const char *what);
_Noreturn void raise_read_only(lua_State *L, const char *what);

static inline void check_writable(lua_State *L, const struct array *array, const char *what) {
  if (array->read_only)
    raise_read_only(L, what);
}

/* These push an array that has no memory yet. A layout's start is left to the caller. */
struct array *push_array(lua_State *L, enum dtype dtype, const struct shape *shape);
struct array *push_strided_array(lua_State *L, enum dtype dtype, const struct layout *layout);

/* Pushes a view of `source`, whose first element the layout's start counts from. */
struct array *push_view(lua_State *L, const struct array *source, enum dtype dtype,
                        const struct layout *layout);

void get_shape(const struct array *array, struct shape *shape);
void get_layout(const struct array *array, struct layout *layout);

/* Adds the array on top of the stack to the coroutine's scope, if it has one. It may allocate. */
void join_scope(lua_State *L);

/* Waits as host access does, and may run the collector. */
void await_array(lua_State *L, const struct array *array, bool writes, const char *what);

/* The array that a method was called on, which must be open. */
struct array *check_own_array(lua_State *L);

#endif
