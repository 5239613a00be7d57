#include "binding/lua_kernels/lua_kernel.h"

#include "binding/kernels/launch.h"
#include "binding/lua_kernels/call.h"
#include "binding/support/fields.h"

/* The user values. KERNELS maps a variant's key to its Kernel, and is nil once closed. */
enum { RECORD = 1, KERNELS };

struct lua_kernel {
  const char *name; /* kept alive by the record */
  int parameter_count;
};

static int core_lua_kernel(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  int parameter_count = (int)integer_field(L, "parameter_count", 0, MOST_ITEMS);
  const char *name = text_field(L, "name");
  struct lua_kernel *self = push_object(L, TYPE_LUA_KERNEL, sizeof *self, KERNELS);
  *self = (struct lua_kernel){name, parameter_count};
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, RECORD);
  lua_newtable(L);
  lua_setiuservalue(L, -2, KERNELS);
  return 1;
}

static bool is_closed(lua_State *L, int index) {
  bool closed = lua_getiuservalue(L, index, KERNELS) != LUA_TTABLE;
  lua_pop(L, 1);
  return closed;
}

static const struct lua_kernel *check_open(lua_State *L, int index) {
  const struct lua_kernel *self = check_object(L, index, TYPE_LUA_KERNEL, NULL);
  if (is_closed(L, index))
    raise_closed(L, TYPE_LUA_KERNEL);
  return self;
}

static int core_lua_kernel_record(lua_State *L) {
  check_open(L, 1);
  lua_getiuservalue(L, 1, RECORD);
  return 1;
}

static void read_own_call(lua_State *L, int index, struct call *call) {
  const struct lua_kernel *self = check_open(L, index);
  call->kernel_name = self->name;
  read_call(L, call, first_argument_after(index), self->parameter_count);
}

/* For `compile` and `simulate`, which check a call as a launch does. */
static int core_lua_kernel_call(lua_State *L) {
  struct call call;
  read_own_call(L, 1, &call);
  push_variant(L, &call);
  push_variant_key(L, &call, 0);
  return 2 + push_spread_arguments(L, &call);
}

/* Has the Lua layer make the variant's Kernel, and pushes it. */
static void push_new_kernel(lua_State *L, int index, const struct call *call, int ordinal) {
  lua_getiuservalue(L, index, RECORD);
  lua_getfield(L, -1, "make_kernel");
  lua_insert(L, -2);
  push_variant(L, call);
  lua_pushinteger(L, ordinal);
  lua_call(L, 3, 1);
  check_open(L, index); /* a finalizer may have closed it */
}

static struct kernel *push_kernel_for(lua_State *L, int index, const struct call *call,
                                      int ordinal) {
  lua_getiuservalue(L, index, KERNELS);
  int kernels = lua_gettop(L), key = kernels + 1;
  if (!lua_istable(L, kernels))
    raise_closed(L, TYPE_LUA_KERNEL);
  push_variant_key(L, call, ordinal);
  lua_pushvalue(L, key);
  if (lua_rawget(L, kernels) == LUA_TNIL) {
    push_new_kernel(L, index, call, ordinal);
    lua_pushvalue(L, key);
    lua_pushvalue(L, -2);
    lua_rawset(L, kernels);
  }
  return check_object(L, -1, TYPE_KERNEL, "make_kernel");
}

int launch_lua_kernel(lua_State *L, const struct object *named_stream, int kernel_index) {
  struct call call;
  read_own_call(L, kernel_index, &call);
  const struct stream *stream = stream_of_launch(L, named_stream);
  require_ok(L, runtime_of(L), call.kernel_name, stream != NULL);
  struct kernel *kernel = push_kernel_for(L, kernel_index, &call, stream->device->ordinal);
  int top = lua_gettop(L), count = push_spread_arguments(L, &call);
  launch_kernel(L, &(struct launch_call){kernel, call.config, top, top + 1}, count, named_stream);
  return 0;
}

static int lua_kernel_call(lua_State *L) { return launch_lua_kernel(L, NULL, 1); }

static int lua_kernel_close(lua_State *L) {
  check_object(L, 1, TYPE_LUA_KERNEL, NULL);
  lua_settop(L, 1);
  if (lua_getiuservalue(L, 1, KERNELS) != LUA_TTABLE)
    return 0;
  lua_pushnil(L);
  lua_setiuservalue(L, 1, KERNELS);
  for (lua_pushnil(L); lua_next(L, 2); lua_pop(L, 1))
    release_object(L, check_object(L, -1, TYPE_KERNEL, "close"));
  return 0;
}

static int get_closed(lua_State *L) {
  check_object(L, 1, TYPE_LUA_KERNEL, NULL);
  lua_pushboolean(L, is_closed(L, 1));
  return 1;
}

void lua_kernel_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"lua_kernel", core_lua_kernel},
                                       {"lua_kernel_record", core_lua_kernel_record},
                                       {"lua_kernel_call", core_lua_kernel_call},
                                       {NULL, NULL}};
  static const luaL_Reg fields[] = {{"closed", get_closed}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__call", lua_kernel_call}, {NULL, NULL}};
  set_functions(L, functions);
  define_class(L, &(struct class){TYPE_LUA_KERNEL, .fields = fields, .metamethods = metamethods,
                                  .close = lua_kernel_close});
}
