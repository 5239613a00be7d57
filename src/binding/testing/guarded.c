/* How cuda.testing gets from any view of a guarded array to the memory around it. */
#include "binding/arrays/array.h"

#include <limits.h>

static int core_set_label(lua_State *L) {
  unsigned label = (unsigned)check_integer(L, 2, "label", 1, INT_MAX);
  resolve_array(L, check_array(L, 1, "array"))->label = label;
  return 0;
}

/* Gives the label, and a view of all the memory as bytes; or nothing, if there is no label. */
static int core_labelled_memory(lua_State *L) {
  const struct array *array = test_object(L, 1, TYPE_ARRAY);
  if (!array || !resolve_array(L, array)->label)
    return 0;
  long long size = (long long)resolve_array(L, array)->size;
  struct layout layout;
  layout_row_major(&layout, &(struct shape){1, size, {size}});
  lua_pushinteger(L, resolve_array(L, array)->label);
  push_view(L, array, DTYPE_UINT8, &layout)->offset = 0;
  return 2;
}

/* (view, copy of all its memory) gives the same elements in the copy, each once. */
static int core_same_elements(lua_State *L) {
  const struct array *view = check_array(L, 1, "view"), *copy = check_array(L, 2, "copy");
  luaL_argcheck(L, resolve_array(L, view)->size == resolve_array(L, copy)->size, 2, "another size");
  struct layout layout;
  get_layout(view, &layout);
  layout_drop_repeats(&layout);
  push_view(L, copy, view->dtype, &layout)->offset = view->offset;
  return 1;
}

void guarded_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"set_label", core_set_label},
                                       {"labelled_memory", core_labelled_memory},
                                       {"same_elements", core_same_elements},
                                       {NULL, NULL}};
  set_functions(L, functions);
}
