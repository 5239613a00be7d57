#include "binding/kernels/parts.h"

#include "binding/support/fields.h"

#define MOST_BITS (8LL * MOST_PARAMETER_BYTES)

static void *new_anchored(lua_State *L, int anchors, size_t size) {
  void *memory = memset(lua_newuserdatauv(L, size, 0), 0, size);
  lua_rawseti(L, anchors, (lua_Integer)lua_rawlen(L, anchors) + 1);
  return memory;
}

static const struct mdspan *build_mdspan(lua_State *L, int anchors) {
  static const char *const orders[] = {"right", "left", "stride", NULL};
  int description = lua_gettop(L), rank = (int)luaL_len(L, description);
  struct mdspan *mdspan =
      new_anchored(L, anchors, sizeof *mdspan + (size_t)rank * sizeof *mdspan->axes);
  mdspan->rank = rank;
  mdspan->element_size = integer_field(L, "element_size", 1, INT32_MAX);
  for (int axis = 0; axis < rank; axis++) {
    lua_geti(L, description, axis + 1);
    mdspan->axes[axis] =
        (struct mdspan_axis){integer_field(L, "fixed_extent", 0, LUA_MAXINTEGER),
                             (int)integer_field(L, "extent_at", -1, MOST_PARAMETER_BYTES),
                             (int)integer_field(L, "stride_at", -1, MOST_PARAMETER_BYTES)};
    lua_pop(L, 1);
  }
  mdspan->order = choice_field(L, "order", orders);
  mdspan->index = dtype_field(L, description, "index");
  return mdspan;
}

const struct parts *build_parts(lua_State *L, int anchors) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  int layout = lua_gettop(L), list = layout + 1;
  if (lua_getfield(L, layout, "members") != LUA_TTABLE) {
    lua_pop(L, 1);
    return NULL;
  }
  int count = (int)luaL_len(L, list);
  struct parts *parts =
      new_anchored(L, anchors, sizeof *parts + (size_t)count * sizeof *parts->members);
  parts->count = count;
  lua_pushvalue(L, layout);
  parts->is_list = strcmp(text_field(L, "kind"), "list") == 0;
  lua_pop(L, 1);
  for (int i = 0; i < count; i++) {
    struct member *member = &parts->members[i];
    lua_geti(L, list, i + 1);
    member->name = text_field(L, "name");
    member->name_length = strlen(member->name);
    member->first_bit = (unsigned)integer_field(L, "first_bit", 0, MOST_BITS);
    member->bit_count = (unsigned)integer_field(L, "bit_count", 0, MOST_BITS);
    member->is_bit_field = boolean_field(L, "is_bit_field");
    if (lua_getfield(L, -1, "in_union") == LUA_TTABLE) {
      member->union_number = (int)integer_field(L, "number", 1, INT32_MAX);
      member->choice = (int)integer_field(L, "choice", 1, INT32_MAX);
    }
    lua_pop(L, 1);
    lua_getfield(L, -1, "layout");
    member->type = text_field(L, "type");
    member->parameter = read_parameter(L);
    member->parameter.parts = build_parts(L, anchors);
    lua_settop(L, list);
  }
  if (lua_getfield(L, layout, "mdspan") == LUA_TTABLE)
    parts->mdspan = build_mdspan(L, anchors);
  lua_settop(L, layout);
  return parts;
}
