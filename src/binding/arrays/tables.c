#include "binding/arrays/tables.h"

#include "binding/arrays/copies.h"
#include "binding/support/lists.h"
#include "binding/support/scratch.h"

#include <limits.h>

/* Roughly what Lua spends on an element of a table, on an empty table, and on { re, im }. */
#define BYTES_PER_SLOT 16.0
#define BYTES_PER_TABLE 72.0
#define BYTES_PER_COMPLEX 136.0

#define BATCH 64

struct walk {
  lua_State *L;
  enum dtype dtype;
  int rank;
  const lua_Integer *extents;
  char *element;
  lua_Integer position[MAX_RANK];
};

static double table_bytes(int rank, const lua_Integer *extents) {
  double bytes = 0, tables = 1;
  for (int axis = 0; axis < rank; axis++) {
    bytes += tables * (BYTES_PER_TABLE + BYTES_PER_SLOT * (double)extents[axis]);
    tables *= (double)extents[axis];
  }
  return bytes;
}

void measure_table(lua_State *L, int index, enum dtype dtype, struct shape *shape) {
  lua_pushvalue(L, index);
  for (shape->rank = 0; shape->rank == 0 || holds_elements(L, -1, dtype); shape->rank++) {
    if (shape->rank == MAX_RANK)
      raise_error(L, "the values are nested more than %d deep: is the table cyclic?", MAX_RANK);
    shape->extents[shape->rank] = (lua_Integer)lua_rawlen(L, -1);
    lua_rawgeti(L, -1, 1);
    lua_remove(L, -2);
  }
  lua_pop(L, 1);
  finish_shape(L, shape, dtype);
}

static const char *push_position(const struct walk *walk, int depth) {
  lua_pushliteral(walk->L, "values");
  for (int axis = 0; axis < depth; axis++) {
    lua_pushfstring(walk->L, "[%I]", walk->position[axis]);
    lua_concat(walk->L, 2);
  }
  return lua_tostring(walk->L, -1);
}

/* Values are popped in batches, as calls into Lua are most of the cost. */
__attribute__((flatten)) static void read_elements(struct walk *walk, int table,
                                                   lua_Integer extent) {
  lua_State *L = walk->L;
  size_t size = dtypes[walk->dtype].size;
  for (lua_Integer i = 1; i <= extent; i++, walk->element += size) {
    if (!convert_element(L, -1, lua_rawgeti(L, table, i), walk->dtype, walk->element)) {
      int value = lua_gettop(L);
      walk->position[walk->rank - 1] = i;
      raise_bad_element(L, value, walk->dtype, push_position(walk, walk->rank));
    }
    if (i % BATCH == 0)
      lua_settop(L, table);
  }
}

/* Reads the table on top of the stack. */
static void read_level(struct walk *walk, int depth) {
  lua_State *L = walk->L;
  int table = lua_gettop(L);
  lua_Integer extent = walk->extents[depth];
  if (!lua_istable(L, table))
    raise_error(L, "%s: the table is ragged: expected a list of %lld, got %s",
                push_position(walk, depth), extent, describe(L, table));
  const char *problem = push_list_problem(L, table);
  if (problem)
    raise_error(L, "%s: %s", push_position(walk, depth), problem);
  if ((lua_Integer)lua_rawlen(L, table) != extent)
    raise_error(L, "%s: the table is ragged: expected a list of %lld, got one of %llu",
                push_position(walk, depth), extent, lua_rawlen(L, table));
  if (depth + 1 == walk->rank) {
    read_elements(walk, table, extent);
    return;
  }
  for (lua_Integer i = 1; i <= extent; i++) {
    walk->position[depth] = i;
    lua_rawgeti(L, table, i);
    read_level(walk, depth + 1);
    lua_settop(L, table);
  }
}

void *push_table_bytes(lua_State *L, int index, enum dtype dtype, const struct shape *shape) {
  /* A table that repeats its rows can describe far more than it holds. */
  check_host_room(L, table_bytes(shape->rank - 1, shape->extents), "walking the values");
  char *bytes = push_scratch(L, (size_t)shape->length * dtypes[dtype].size);
  luaL_checkstack(L, shape->rank + BATCH + LUA_MINSTACK, NULL);
  int top = lua_gettop(L);
  lua_pushvalue(L, index);
  read_level(&(struct walk){L, dtype, shape->rank, shape->extents, bytes, {0}}, 0);
  lua_settop(L, top);
  return bytes;
}

/* Fills the table on top of the stack, which has room for its items. */
__attribute__((flatten)) static void fill_level(struct walk *walk, int depth) {
  lua_State *L = walk->L;
  lua_Integer extent = walk->extents[depth];
  size_t size = dtypes[walk->dtype].size;
  for (lua_Integer i = 1; i <= extent; i++) {
    if (depth + 1 < walk->rank) {
      lua_createtable(L, (int)walk->extents[depth + 1], 0);
      fill_level(walk, depth + 1);
    } else {
      push_element(L, walk->dtype, walk->element);
      walk->element += size;
    }
    lua_rawseti(L, -2, i);
  }
}

/* Filling one table with numbers allocates nothing, so a flat array that the host can reach needs
   no copy. */
static char *elements_of(lua_State *L, const struct array *array) {
  struct span origin = resolve_origin(L, array);
  if (array->rank == 1 && array->contiguous && !dtype_is_complex(array->dtype) &&
      span_is_at_hand(&origin, false))
    return span_address(&origin);
  char *bytes = push_scratch(L, array_bytes(array));
  read_array(L, array, bytes, NULL);
  return bytes;
}

static int array_to_table(lua_State *L) {
  const struct array *array = check_own_array(L);
  check_no_more(L, 1, "to_table");
  double complex_bytes = dtype_is_complex(array->dtype) ? BYTES_PER_COMPLEX : 0;
  check_host_room(L,
                  table_bytes(array->rank, array->extents) + complex_bytes * (double)array->length,
                  "to_table: the table");
  for (int axis = 0; axis < array->rank; axis++)
    if (array->extents[axis] > INT_MAX)
      raise_error(L, "to_table: a dimension of %lld is more than a Lua table can hold",
                  array->extents[axis]);
  luaL_checkstack(L, array->rank + 4, NULL);
  lua_createtable(L, array->rank > 0 ? (int)array->extents[0] : 0, 0);
  int table = lua_gettop(L);
  char *bytes = elements_of(L, array);
  lua_pushvalue(L, table);
  if (array->rank == 0)
    push_element(L, array->dtype, bytes);
  else
    fill_level(&(struct walk){L, array->dtype, array->rank, array->extents, bytes, {0}}, 0);
  return 1;
}

void tables_open(lua_State *L) {
  static const luaL_Reg methods[] = {{"to_table", array_to_table}, {NULL, NULL}};
  define_class(L, &(struct class){TYPE_ARRAY, .methods = methods});
}
