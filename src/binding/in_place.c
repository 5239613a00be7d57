/* Checks in_place.h against the running Lua, by reading back values that the API made. Each step
   follows only pointers that the steps before it have vouched for. */
#include "binding/in_place.h"

#include <stdlib.h>
#include <string.h>

atomic_bool reads_in_place;

static const struct slot *top_slot(lua_State *L) {
  return ((const struct thread_layout *)L)->top - 1;
}

static bool stack_matches(lua_State *L) {
  const struct thread_layout *thread = (const struct thread_layout *)L;
  lua_Debug running;
  if (!lua_getstack(L, 0, &running) || (const void *)thread->call != running.i_ci)
    return false;
  lua_getinfo(L, "f", &running);
  const struct slot *slots = *thread->call;
  return slot_count(L, slots) == lua_gettop(L) && slots[0].as.object == lua_topointer(L, -1) &&
         state_in_place(slots) == state_of(L);
}

static bool numbers_match(lua_State *L) {
  lua_pushinteger(L, LUA_MININTEGER + 1);
  if (top_slot(L)->tag != TAG_INTEGER || top_slot(L)->as.integer != LUA_MININTEGER + 1)
    return false;
  lua_pushnumber(L, 1.5);
  return top_slot(L)->tag == TAG_FLOAT && top_slot(L)->as.number == 1.5;
}

static const void *give_metatable(lua_State *L) {
  lua_newtable(L);
  const void *metatable = lua_topointer(L, -1);
  lua_setmetatable(L, -2);
  return metatable;
}

static bool userdata_matches(lua_State *L, int user_value_count) {
  const void *body = lua_newuserdatauv(L, sizeof(struct userdata_layout), user_value_count);
  const void *metatable = give_metatable(L);
  return slot_userdata(top_slot(L), metatable, user_value_count) == body;
}

/* Room for more entries than are used, so that some are empty. */
static const struct table_layout *push_record(lua_State *L) {
  lua_createtable(L, 0, 4);
  const struct table_layout *table = slot_record(top_slot(L));
  return table == lua_topointer(L, -1) && table->log2_entry_count == 2 ? table : NULL;
}

static bool table_matches(lua_State *L) {
  const struct table_layout *table = push_record(L);
  if (!table || give_metatable(L) != table->metatable)
    return false;
  lua_createtable(L, 1, 0);
  return !slot_record(top_slot(L));
}

static bool entries_match(lua_State *L) {
  static const char *const keys[] = {"grid", "cluster", "block"};
  const void *interned[3];
  const struct table_layout *table = push_record(L);
  const struct table_entry *entries = table ? table->entries : NULL;
  for (int i = 0; i < 3; i++) {
    lua_pushstring(L, keys[i]);
    interned[i] = lua_topointer(L, -1);
    lua_pushinteger(L, i);
    lua_rawset(L, -3);
  }
  if (!entries || table->entries != entries)
    return false;
  unsigned found = 0;
  for (const struct table_entry *entry = entries; entry < entries_end(table); entry++) {
    if (!entry_in_use(entry))
      continue;
    lua_Unsigned i = (lua_Unsigned)entry->value.integer;
    if (entry->value_tag != TAG_INTEGER || entry->key_tag != TAG_SHORT_STRING || i >= 3 ||
        entry->key.object != interned[i])
      return false;
    found |= 1u << i;
  }
  return found == 7;
}

void in_place_open(lua_State *L) {
  const char *setting = getenv("LUA_CUDA_IN_PLACE");
  int module = lua_gettop(L);
  bool usable = !(setting && strcmp(setting, "off") == 0) && LUA_VERSION_NUM <= 505 &&
                stack_matches(L) && numbers_match(L) && userdata_matches(L, 0) &&
                userdata_matches(L, 1) && table_matches(L) && entries_match(L);
  lua_settop(L, module);
  atomic_store_explicit(&reads_in_place, usable, memory_order_relaxed);
  lua_pushboolean(L, usable);
  lua_setfield(L, module, "reads_in_place");
}
