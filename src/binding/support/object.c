#include "binding/support/object.h"

#include "binding/support/suggest.h"

#include <string.h>

#define METHODS_INDEX lua_upvalueindex(2)
#define FIELDS_INDEX lua_upvalueindex(3)
#define TYPE_INDEX lua_upvalueindex(4)

static enum type own_type(lua_State *L) { return (enum type)lua_tointeger(L, TYPE_INDEX); }

void raise_wrong_object(lua_State *L, int index, enum type type, const char *what) {
  const char *got = describe(L, index);
  if (what)
    raise_error(L, "%s: expected a cuda.%s, got %s", what, type_names[type], got);
  raise_error(L, "expected a cuda.%s, got %s (call methods with ':')", type_names[type], got);
}

void raise_closed(lua_State *L, enum type type) {
  raise_error(L, "this cuda.%s is closed", type_names[type]);
}

void *push_object(lua_State *L, enum type type, size_t size, int user_values) {
  pace_collector(L);
  void *object = lua_newuserdatauv(L, size, user_values);
  memset(object, 0, size);
  push_state_value(L, VALUE_METATABLES + type);
  lua_setmetatable(L, -2);
  return object;
}

int release_object(lua_State *L, struct object *object) {
  struct resource *resource = object->resource;
  object->resource = NULL;
  if (resource && state_of(L)->runtime)
    resource_release(resource);
  return 0;
}

int object_close(lua_State *L) { return release_object(L, check_object(L, 1, own_type(L), NULL)); }

static int get_closed(lua_State *L) {
  const struct object *object = check_object(L, 1, own_type(L), NULL);
  lua_pushboolean(L, !object->resource || !state_of(L)->runtime);
  return 1;
}

static _Noreturn void raise_unknown_member(lua_State *L) {
  const char *name = type_names[own_type(L)];
  if (lua_type(L, 2) != LUA_TSTRING)
    raise_error(L, "cannot index a cuda.%s with %s", name, describe(L, 2));
  lua_settop(L, 2);
  lua_pushvalue(L, METHODS_INDEX);
  lua_pushvalue(L, FIELDS_INDEX);
  const char *advice = advise(L, name, lua_tostring(L, 2));
  raise_error(L, "cuda.%s has no field or method '%.64s'%s", name, lua_tostring(L, 2),
              advice ? advice : suggest_key(L, lua_tostring(L, 2), 3, 4));
}

static bool push_member(lua_State *L, int table) {
  lua_settop(L, 2);
  lua_pushvalue(L, 2);
  return lua_rawget(L, table) != LUA_TNIL;
}

/* The table of methods may have an __index, which adds more when a name is missed. */
static int index_late_method(lua_State *L) {
  lua_settop(L, 2);
  lua_pushvalue(L, 2);
  if (lua_gettable(L, METHODS_INDEX) == LUA_TNIL)
    raise_unknown_member(L);
  return 1;
}

int object_index(lua_State *L) {
  if (push_member(L, METHODS_INDEX))
    return 1;
  if (!push_member(L, FIELDS_INDEX))
    return index_late_method(L);
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
  return 1;
}

int object_newindex(lua_State *L) {
  if (!push_member(L, FIELDS_INDEX))
    index_late_method(L);
  raise_error(L, "cannot set '%s': a cuda.%s is immutable", lua_tostring(L, 2),
              type_names[own_type(L)]);
}

/* With methods, fields and the metatable at `base` and after. */
static void add_members(lua_State *L, const struct class *class, int base, int target,
                        const luaL_Reg *functions) {
  if (!functions)
    return;
  lua_pushvalue(L, target);
  lua_pushvalue(L, STATE_INDEX);
  lua_pushvalue(L, base);
  lua_pushvalue(L, base + 1);
  lua_pushinteger(L, class->type);
  luaL_setfuncs(L, functions, 4);
  lua_pop(L, 1);
}

/* Pushes the class's methods, fields and metatable, and says whether it had them already. */
static bool push_class_tables(lua_State *L, enum type type) {
  static const char *const parts[] = {"methods", "fields", "metatable"};
  luaL_getsubtable(L, -1, "classes");
  bool existed = luaL_getsubtable(L, -1, type_names[type]);
  int entry = lua_gettop(L);
  for (int i = 0; i < 3; i++)
    luaL_getsubtable(L, entry, parts[i]);
  return existed;
}

static void start_class(lua_State *L, const struct class *class, int methods, int metatable) {
  const luaL_Reg indexing[] = {{"__index", object_index}, {"__newindex", object_newindex}, {0}};
  add_members(L, class, methods, metatable, indexing);
  lua_pushfstring(L, "cuda.%s", type_names[class->type]);
  lua_pushvalue(L, -1);
  lua_setfield(L, metatable, "__name");
  lua_setfield(L, metatable, "__metatable");
  state_of(L)->metatables[class->type] = lua_topointer(L, metatable);
  lua_pushvalue(L, metatable);
  lua_setiuservalue(L, STATE_INDEX, VALUE_METATABLES + (int)class->type);
}

void define_class(lua_State *L, const struct class *class) {
  int module = lua_gettop(L);
  bool existed = push_class_tables(L, class->type);
  int metatable = lua_gettop(L), fields = metatable - 1, methods = metatable - 2;
  if (!existed)
    start_class(L, class, methods, metatable);
  if (class->close) {
    lua_CFunction collect = class->collect ? class->collect : class->close;
    const luaL_Reg closing[] = {{"__close", class->close}, {"__gc", collect}, {0}};
    add_members(L, class, methods, metatable, closing);
    add_members(L, class, methods, methods, (luaL_Reg[]){{"close", class->close}, {0}});
    add_members(L, class, methods, fields, (luaL_Reg[]){{"closed", get_closed}, {0}});
  }
  add_members(L, class, methods, methods, class->methods);
  add_members(L, class, methods, fields, class->fields);
  add_members(L, class, methods, metatable, class->metamethods);
  if (class->describe)
    state_of(L)->describers[class->type] = class->describe;
  lua_settop(L, module);
}
