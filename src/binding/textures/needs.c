#include "binding/textures/needs.h"

#include "binding/kernels/kernel.h"
#include "binding/support/fields.h"

static uint8_t count_field(lua_State *L, const char *name) {
  return boolean_field(L, name) ? (uint8_t)integer_field(L, name, 1, UINT8_MAX) : 0;
}

struct texture_need read_texture_need(lua_State *L) {
  static const char *const role_names[] = {"none", "texture", "surface", "either", NULL};
  struct texture_need need = {.rank = count_field(L, "rank"),
                              .channels = count_field(L, "channels")};
  need.roles = (uint8_t)choice_field(L, "role", role_names);
  need.text = text_field(L, "text");
  int description = lua_gettop(L);
  if (lua_getfield(L, description, "dtypes") == LUA_TNIL)
    need.accepted = ~0u;
  else
    for (int i = 1; lua_geti(L, -1, i) != LUA_TNIL; i++, lua_pop(L, 1))
      need.accepted |= 1u << check_dtype(L, -1);
  lua_settop(L, description);
  return need;
}

const struct handle_uses *read_handle_uses(lua_State *L) {
  int record = lua_gettop(L), list = record + 1;
  if (lua_getfield(L, record, "handle_uses") == LUA_TNIL) {
    lua_pop(L, 1);
    return NULL;
  }
  int count = (int)luaL_len(L, list);
  struct handle_uses *all =
      lua_newuserdatauv(L, sizeof *all + (size_t)count * sizeof *all->uses, 0);
  lua_setfield(L, list, "memory");
  all->count = count;
  for (int i = 0; i < count; i++) {
    lua_geti(L, list, i + 1);
    all->uses[i].position = (int)integer_field(L, "position", 1, INT32_MAX) - 1;
    all->uses[i].offset = (int)integer_field(L, "offset", 0, MOST_PARAMETER_BYTES);
    lua_getfield(L, -1, "need");
    all->uses[i].need = read_texture_need(L);
    lua_settop(L, list);
  }
  lua_settop(L, record);
  return all;
}
