#include "binding/arrays/shape.h"

#include "binding/support/lists.h"

const char *push_shape_text(lua_State *L, int rank, const lua_Integer *extents) {
  lua_pushliteral(L, "{");
  for (int axis = 0; axis < rank; axis++) {
    lua_pushfstring(L, axis ? ", %I" : "%I", extents[axis]);
    lua_concat(L, 2);
  }
  lua_pushliteral(L, "}");
  lua_concat(L, 2);
  return lua_tostring(L, -1);
}

/* An extent of 0 counts as 1 in the check, or the strides of an empty array could overflow. */
void finish_shape(lua_State *L, struct shape *shape, enum dtype dtype) {
  lua_Integer bytes = (lua_Integer)dtypes[dtype].size;
  bool empty = false;
  for (int axis = 0; axis < shape->rank; axis++) {
    empty |= shape->extents[axis] == 0;
    if (shape->extents[axis] && __builtin_mul_overflow(bytes, shape->extents[axis], &bytes))
      raise_error(L, "%s array of shape %s is too large: its size overflows 64 bits",
                  dtypes[dtype].with_article, push_shape_text(L, shape->rank, shape->extents));
  }
  shape->length = empty ? 0 : bytes / (lua_Integer)dtypes[dtype].size;
}

static void set_rank(lua_State *L, struct shape *shape, size_t rank) {
  if (rank > MAX_RANK)
    raise_error(L, "shape: %zu dimensions, and the limit is %d", rank, MAX_RANK);
  shape->rank = (int)rank;
}

void check_shape_list(lua_State *L, int index, struct shape *shape, lua_Integer least) {
  index = lua_absindex(L, index);
  if (!lua_istable(L, index)) {
    shape->rank = 1;
    shape->extents[0] = check_integer(L, index, "shape", least, LUA_MAXINTEGER);
    return;
  }
  const char *problem = push_list_problem(L, index);
  if (problem)
    raise_error(L, "shape: %s (give a list such as { 2, 3 })", problem);
  set_rank(L, shape, lua_rawlen(L, index));
  for (int axis = 0; axis < shape->rank; axis++) {
    lua_rawgeti(L, index, axis + 1);
    shape->extents[axis] = check_integer(L, -1, "shape", least, LUA_MAXINTEGER);
    lua_pop(L, 1);
  }
}

void check_shape_arguments(lua_State *L, int first, struct shape *shape, lua_Integer least) {
  int top = lua_gettop(L);
  if (top <= first) {
    check_shape_list(L, first, shape, least);
    return;
  }
  set_rank(L, shape, (size_t)top - (size_t)first + 1);
  for (int axis = 0; axis < shape->rank; axis++)
    shape->extents[axis] = check_integer(L, first + axis, "shape", least, LUA_MAXINTEGER);
}

void check_broadcast(lua_State *L, struct layout *layout, const struct shape *shape,
                     const char *what) {
  if (layout_broadcast(layout, shape))
    return;
  const char *own = push_shape_text(L, layout->shape.rank, layout->shape.extents);
  raise_error(L,
              "%s: shape %s does not broadcast to %s: from the last axis back, each extent must "
              "be equal or 1",
              what, own, push_shape_text(L, shape->rank, shape->extents));
}

void push_shape(lua_State *L, int rank, const lua_Integer *extents) {
  push_integers(L, rank, extents, VALUE_SHAPE_METATABLE);
}

bool is_shape_table(lua_State *L, int index) {
  if (!lua_getmetatable(L, index))
    return false;
  push_state_value(L, VALUE_SHAPE_METATABLE);
  bool same = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return same;
}
