#include "binding/arrays/selection.h"

#include "binding/support/lists.h"

/* One axis of the array, and the same axis in what is selected so far. */
struct axis {
  const struct array *array;
  int number; /* from 1, for messages */
  struct layout *layout;
  int place;
};

/* This pushes the shape's text, in any order with its arguments. So a stack index among those must
   be absolute. */
#define REFUSE(L, axis, format, ...)                                                               \
  raise_error(L, "array index: " format " for axis %d of shape %s", __VA_ARGS__, (axis)->number,   \
              push_shape_text(L, (axis)->array->rank, (axis)->array->extents))

static lua_Integer from_start(lua_Integer position, lua_Integer extent) {
  return position < 0 ? position + extent + 1 : position;
}

static void select_position(lua_State *L, const struct axis *axis) {
  lua_Integer given = 0, extent = axis->layout->shape.extents[axis->place];
  int entry = lua_gettop(L);
  if (!to_integer(L, entry, &given))
    REFUSE(L, axis, "expected an integer or { first, last, step }, got %s", describe(L, entry));
  lua_Integer position = from_start(given, extent);
  if (position < 1 || position > extent)
    REFUSE(L, axis, "%lld is out of range%s", given, given == 0 ? ", as indices start at 1," : "");
  layout_select(axis->layout, axis->place, position - 1);
}

enum { FIRST, LAST, STEP, RANGE_PARTS };

/* Any part may be left out. As in `slice`, a range may be empty, but may not run backwards. */
static void select_range(lua_State *L, const struct axis *axis) {
  lua_Integer parts[RANGE_PARTS] = {[STEP] = 1}, key = 0;
  bool given[RANGE_PARTS] = {false};
  int range = lua_gettop(L);
  check_no_proxy(L, range, "array index");
  for (lua_pushnil(L); lua_next(L, range); lua_pop(L, 1)) {
    if (!to_integer(L, -2, &key) || key < 1 || key > RANGE_PARTS)
      REFUSE(L, axis, "expected { first, last, step }, got a table with the key %s",
             describe(L, range + 1));
    if (!to_integer(L, -1, &parts[key - 1]))
      REFUSE(L, axis, "expected integers in { first, last, step }, got %s", describe(L, range + 2));
    given[key - 1] = true;
  }
  lua_Integer extent = axis->layout->shape.extents[axis->place], step = parts[STEP];
  if (step == 0)
    REFUSE(L, axis, "the step is %lld", step);
  lua_Integer first = step > 0 ? 1 : extent, last = step > 0 ? extent : 1;
  first = given[FIRST] ? from_start(parts[FIRST], extent) : first;
  last = given[LAST] ? from_start(parts[LAST], extent) : last;
  lua_Integer low = step > 0 ? first : last, high = step > 0 ? last : first;
  if (low < 1 || high > extent || high < low - 1)
    REFUSE(L, axis, "%lld to %lld with step %lld is out of range", first, last, step);
  lua_Integer count = high < low ? 0 : (last - first) / step + 1;
  layout_narrow(axis->layout, axis->place, first - 1, count, step);
}

static int count_entries(lua_State *L, int index, const struct array *array) {
  const char *problem = push_list_problem(L, index);
  if (problem)
    raise_error(L, "array index: %s (give an entry for each axis, and {} for a whole one)",
                problem);
  lua_Integer count = (lua_Integer)lua_rawlen(L, index);
  if (count > array->rank)
    raise_error(L, "array index: got %lld entries, and shape %s has %d %s", count,
                push_shape_text(L, array->rank, array->extents), array->rank,
                array->rank == 1 ? "axis" : "axes");
  return (int)count;
}

void check_selection(lua_State *L, int index, const struct array *array, struct layout *layout) {
  get_layout(array, layout);
  int count = count_entries(L, index, array);
  for (struct axis axis = {array, 1, layout, 0}; axis.number <= count; axis.number++) {
    if (lua_rawgeti(L, index, axis.number) == LUA_TTABLE) {
      select_range(L, &axis);
      axis.place++;
    } else {
      select_position(L, &axis);
    }
    lua_pop(L, 1);
  }
}
