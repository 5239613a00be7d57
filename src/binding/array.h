/* The array type, shared by the files that make, index, copy and convert arrays. */
#ifndef LUA_CUDA_ARRAY_H
#define LUA_CUDA_ARRAY_H

#include "binding/dtype.h"
#include "binding/object.h"
#include "runtime/transfer.h"

#define MAX_RANK 64 /* as in NumPy */

struct shape {
  int rank;
  lua_Integer length;
  lua_Integer extents[MAX_RANK];
};

struct array {
  struct object object;
  size_t offset;
  enum dtype dtype;
  bool unsynchronized;
  bool revokes; /* closing it takes borrowed memory away from its views too */
  int rank;
  lua_Integer length;
  lua_Integer extents[];
};

static inline struct array *check_array(lua_State *L, int index, const char *what) {
  return check_object(L, index, TYPE_ARRAY, what);
}

static inline size_t array_bytes(const struct array *array) {
  return (size_t)array->length * dtypes[array->dtype].size;
}

/* Good until Lua next allocates. */
static inline struct span resolve_array(lua_State *L, const struct array *array) {
  struct allocation *allocation = resolve(L, array, TYPE_ARRAY);
  if (allocation->revoked)
    raise_error(L, "this cuda.Array is a view of borrowed memory, whose array is closed");
  return (struct span){allocation, array->offset, array_bytes(array), array->unsynchronized};
}

/* array.c */
struct array *push_array(lua_State *L, enum dtype dtype, const struct shape *shape);
void get_shape(const struct array *array, struct shape *shape);

/* shape.c. finish_shape sets `length`, and refuses a shape whose bytes overflow. */
void finish_shape(lua_State *L, struct shape *shape, enum dtype dtype);
void check_shape_list(lua_State *L, int index, struct shape *shape, lua_Integer least);
void check_shape_arguments(lua_State *L, int first, struct shape *shape, lua_Integer least);
const char *push_shape_text(lua_State *L, int rank, const lua_Integer *extents);
void push_shape(lua_State *L, const struct array *array);
bool is_shape_table(lua_State *L, int index);

/* array_new.c: pushes an array with new memory, collecting and trimming if that is what it takes.
 */
struct array *push_new_array(lua_State *L, enum memory_kind kind, enum dtype dtype,
                             const struct shape *shape, bool zeroed);
void array_constructors_open(lua_State *L);

/* array_table.c */
void measure_table(lua_State *L, int index, struct shape *shape);
void *push_table_bytes(lua_State *L, int index, enum dtype dtype, const struct shape *shape);
int array_to_table(lua_State *L);

/* dlpack.c */
int array_to_dlpack(lua_State *L);

/* array_access.c */
int array_index(lua_State *L);
int array_newindex(lua_State *L);
int array_get(lua_State *L);
int array_set(lua_State *L);
int array_fill(lua_State *L);
int array_copy_from(lua_State *L);
int array_to_bytes(lua_State *L);
void read_array(lua_State *L, const struct array *array, void *target);

/* Pushes memory that Lua owns, refusing at once a size that this machine cannot hold. */
void *push_scratch(lua_State *L, size_t size);
void check_host_room(lua_State *L, double bytes, const char *what);

#endif
