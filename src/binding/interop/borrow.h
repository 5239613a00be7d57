/* Arrays and streams over what other code owns. */
#ifndef LUA_CUDA_BORROW_H
#define LUA_CUDA_BORROW_H

#include "binding/arrays/array.h"

/* Where an owner says that its CUDA memory is, which is all there is to know of an empty array. */
struct placement {
  enum memory_kind kind;
  int ordinal;
};

struct borrowing {
  const char *what; /* the operation, for errors */
  void *address;    /* of the first element */
  bool pageable;    /* ordinary memory, which the driver is not asked about */
  /* Called once no work uses the memory, and never after an error. With none, the owner may free
     the memory when the array closes, so its views are closed with it. */
  void (*release)(void *owner);
  void *owner;
  const struct placement *placement; /* NULL when the owner does not say */
  const long long *strides;          /* in elements; NULL for row-major order */
  bool read_only;
};

/* The array is also read-only if its elements may overlap. */
void push_borrowed_array(lua_State *L, const struct borrowing *borrowing, enum dtype dtype,
                         struct shape *shape);
void push_borrowed_stream(lua_State *L, const char *what, CUstream handle);

/* Takes a shape that came from C, whose extents are 64-bit integers. */
void read_foreign_shape(lua_State *L, const char *what, int rank, const void *extents,
                        struct shape *shape);

#endif
