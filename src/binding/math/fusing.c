#include "binding/math/fusing.h"

#include "binding/arrays/array.h"
#include "binding/streams/current.h"
#include "runtime/memory/pending.h"

void join_node(lua_State *L, lua_Integer number) {
  int view = lua_gettop(L);
  luaL_checkstack(L, 5, NULL);
  push_state_value(L, VALUE_PENDING_NODES);
  if (lua_rawgeti(L, -1, number) == LUA_TTABLE) {
    luaL_getsubtable(L, -1, "views");
    lua_pushvalue(L, view);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
    lua_pop(L, 1);
    lua_setiuservalue(L, view, 1);
  }
  lua_settop(L, view);
}

void run_pending(lua_State *L, struct allocation *obstacle) {
  lua_Integer number = obstacle->pending_number;
  runtime_of(L)->obstacle = NULL;
  runtime_leave(runtime_of(L));
  luaL_checkstack(L, 2, NULL);
  push_hook(L, number ? "compute_pending" : "run_readers");
  if (number)
    lua_pushinteger(L, number);
  else
    lua_pushlightuserdata(L, obstacle);
  lua_call(L, 1, 0);
}

/* All such work has an input. */
void run_all_pending(lua_State *L) {
  if (list_empty(&runtime_of(L)->held))
    return;
  push_hook(L, "compute_all_pending");
  lua_call(L, 0, 0);
}

struct pending_type {
  enum dtype dtype;
  struct shape shape;
};

/* Takes the node and its number. */
static int make_pending(lua_State *L) {
  const struct pending_type *type = lua_touserdata(L, lua_upvalueindex(2));
  lua_Integer number = check_integer(L, 2, "number", 1, LUA_MAXINTEGER);
  luaL_checktype(L, 1, LUA_TTABLE);
  struct array *array = push_array_of_node(L, type->dtype, &type->shape, 1);
  join_scope(L);
  return adopt(L, array, NULL, pending_new(current_device(L), array_bytes(array), number));
}

static int core_pending_maker(lua_State *L) {
  lua_settop(L, 2);
  lua_pushvalue(L, STATE_INDEX);
  struct pending_type *type = lua_newuserdatauv(L, sizeof *type, 0);
  type->dtype = check_dtype(L, 1);
  check_shape_list(L, 2, &type->shape, 0);
  finish_shape(L, &type->shape, type->dtype);
  lua_pushcclosure(L, make_pending, 2);
  return 1;
}

static int core_node_of(lua_State *L) {
  const struct array *array = check_array(L, 1, NULL);
  const struct allocation *memory = (const struct allocation *)array->object.resource;
  if (!memory || !state_of(L)->runtime || !memory->pending_number)
    return 0;
  lua_getiuservalue(L, 1, 1);
  return 1;
}

static int core_fulfil(lua_State *L) {
  struct array *result = check_array(L, 2, "result");
  struct allocation *pending = resolve_array(L, check_array(L, 1, NULL));
  struct allocation *computed = resolve_array(L, result);
  luaL_argcheck(L,
                pending->pending_number && computed->block && computed->size == pending->size &&
                    computed->resource.references == 1,
                2, "not a new array for a pending one");
  pending_fulfil(pending, computed);
  release_object(L, &result->object);
  resource_retain(result->object.resource = &pending->resource);
  return 0;
}

static int core_hold(lua_State *L) {
  const struct array *input = check_own_array(L);
  struct layout layout;
  get_layout(input, &layout);
  struct array *hold = push_strided_array(L, input->dtype, &layout);
  struct allocation *memory = resolve_array(L, input);
  hold->offset = input->offset;
  hold->holds = true;
  resource_retain(hold->object.resource = &memory->resource);
  pending_hold(memory);
  lua_pushlightuserdata(L, memory);
  return 2;
}

static int core_swap_tape(lua_State *L) {
  lua_settop(L, 1);
  swap_local(L, LOCAL_TAPE);
  return 1;
}

static int core_tape(lua_State *L) { return push_local(L, LOCAL_TAPE); }

static int core_fits(lua_State *L) {
  struct element element;
  lua_pushboolean(L, to_element(L, 2, check_dtype(L, 1), &element));
  return 1;
}

void fusing_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"pending_maker", core_pending_maker},
                                       {"node_of", core_node_of},
                                       {"fulfil", core_fulfil},
                                       {"hold", core_hold},
                                       {"swap_tape", core_swap_tape},
                                       {"tape", core_tape},
                                       {"fits", core_fits},
                                       {NULL, NULL}};
  set_functions(L, functions);
  luaL_getsubtable(L, -1, "pending_nodes");
  lua_setiuservalue(L, STATE_INDEX, VALUE_PENDING_NODES);
}
