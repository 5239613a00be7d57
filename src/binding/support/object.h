/* What the userdata types share: type checks, fields and methods, and closing. */
#ifndef LUA_CUDA_OBJECT_H
#define LUA_CUDA_OBJECT_H

#include "binding/support/check.h"
#include "binding/support/collector.h"
#include "binding/support/retry.h"
#include "runtime/resource.h"

/* The first member of every userdata that holds a resource. NULL when closed. */
struct object {
  struct resource *resource;
};

struct class {
  enum type type;
  const luaL_Reg *methods;
  const luaL_Reg *fields; /* each is called with the object, and returns the value */
  const luaL_Reg *metamethods;
  lua_CFunction close;   /* NULL for a type with nothing to close */
  lua_CFunction collect; /* when being collected differs from being closed */
  describer describe;
};

/* Adds the members to the class, and makes it if it is new, so each file brings its own. The
   class's tables are listed in core.classes, where the Lua layer adds to them. */
void define_class(lua_State *L, const struct class *class);

/* The usual __index and __newindex, for a type whose own handle only some keys. */
int object_index(lua_State *L);
int object_newindex(lua_State *L);

/* The usual `close`. */
int object_close(lua_State *L);

/* Closes an object that has been checked. Returns 0. */
int release_object(lua_State *L, struct object *object);

/* Pushes a zeroed, and so closed, object. Every constructor thereby paces the collector. */
void *push_object(lua_State *L, enum type type, size_t size, int user_values);

_Noreturn void raise_wrong_object(lua_State *L, int index, enum type type, const char *what);
_Noreturn void raise_closed(lua_State *L, enum type type);

/* `what` names the argument; NULL means the object of a method call. */
static inline void *check_object(lua_State *L, int index, enum type type, const char *what) {
  void *object = test_object(L, index, type);
  if (!object)
    raise_wrong_object(L, index, type, what);
  return object;
}

/* The object's resource. A finalizer may close the object at Lua's next allocation, and the result
   is then invalid. */
static inline void *resolve(lua_State *L, const void *object, enum type type) {
  struct resource *resource = ((const struct object *)object)->resource;
  if (!resource || !state_of(L)->runtime)
    raise_closed(L, type);
  return resource;
}

static inline void *resolve_self(lua_State *L, enum type type) {
  return resolve(L, check_object(L, 1, type, NULL), type);
}

/* Gives a new object what the runtime just made, or raises why it could not. Returns 1. */
static inline int adopt(lua_State *L, void *object, const char *what, void *resource) {
  ((struct object *)object)->resource = resource;
  require_ok(L, runtime_of(L), what, resource != NULL);
  return 1;
}

/* The same for `make`, a call that may need memory, as WITH_RETRY's attempt does. */
#define ADOPT_WITH_RETRY(L, holder, what, make)                                                    \
  require_ok(L, runtime_of(L), what,                                                               \
             WITH_RETRY(L, ((struct object *)(holder))->resource = (void *)(make)))

#endif
