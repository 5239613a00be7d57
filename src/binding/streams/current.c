#include "binding/streams/current.h"

#include "binding/support/locals.h"

static inline struct stream *coroutine_stream(lua_State *L) {
  if (!push_local(L, LOCAL_STREAM))
    return NULL;
  struct stream *stream = resolve(L, lua_touserdata(L, -1), TYPE_STREAM);
  lua_pop(L, 1);
  return stream;
}

int current_ordinal(lua_State *L) {
  const struct stream *stream = coroutine_stream(L);
  return stream ? stream->device->ordinal : state_of(L)->current_ordinal;
}

static inline struct device *device_at(lua_State *L, int ordinal) {
  struct runtime *runtime = runtime_of(L);
  if (runtime->devices && runtime->devices[ordinal] && !driver_lost_to_fork)
    return runtime->devices[ordinal];
  struct device *device = runtime_device(runtime, ordinal);
  require_ok(L, runtime, NULL, device != NULL);
  return device;
}

struct device *current_device(lua_State *L) {
  return device_at(L, current_ordinal(L));
}

/* Choosing another device leaves the current stream, for the rest of its `run`. */
void set_current_ordinal(lua_State *L, int ordinal) {
  if (current_ordinal(L) != ordinal) {
    lua_pushnil(L);
    swap_local(L, LOCAL_STREAM);
    lua_pop(L, 1);
  }
  state_of(L)->current_ordinal = ordinal;
}

struct stream *implicit_stream(lua_State *L, struct device *device) {
  struct stream *own = coroutine_stream(L);
  const struct capture *capture = runtime_of(L)->capture;
  if (capture)
    return own && own->capture_bit ? own : capture->origin;
  if (own && (!device || own->device == device))
    return own;
  return device_default_stream(device ? device : device_at(L, state_of(L)->current_ordinal));
}

static struct stream *retained(struct stream *stream) {
  if (stream)
    resource_retain(&stream->resource);
  return stream;
}

void push_default_stream(lua_State *L, int ordinal) {
  push_state_value(L, VALUE_DEFAULT_STREAMS);
  if (lua_rawgeti(L, -1, ordinal) == LUA_TNIL) {
    lua_pop(L, 1);
    struct object *object = push_object(L, TYPE_STREAM, sizeof *object, 0);
    ADOPT_WITH_RETRY(L, object, NULL, retained(device_default_stream(device_at(L, ordinal))));
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, ordinal);
  }
  lua_remove(L, -2);
}

void push_implicit_stream(lua_State *L) {
  const struct capture *capture = runtime_of(L)->capture;
  const struct stream *own = coroutine_stream(L);
  if (own && (!capture || own->capture_bit)) {
    push_local(L, LOCAL_STREAM);
  } else if (capture) {
    struct object *object = push_object(L, TYPE_STREAM, sizeof *object, 0);
    adopt(L, object, NULL, retained(capture->origin));
  } else {
    push_default_stream(L, state_of(L)->current_ordinal);
  }
}

static int core_current_stream(lua_State *L) {
  push_implicit_stream(L);
  return 1;
}

static int core_chosen_stream(lua_State *L) { return push_local(L, LOCAL_STREAM); }

static int core_swap_current_stream(lua_State *L) {
  lua_settop(L, 1);
  if (!lua_isnil(L, 1))
    check_object(L, 1, TYPE_STREAM, NULL);
  swap_local(L, LOCAL_STREAM);
  return 1;
}

void current_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"current_stream", core_current_stream},
                                       {"chosen_stream", core_chosen_stream},
                                       {"swap_current_stream", core_swap_current_stream},
                                       {NULL, NULL}};
  set_functions(L, functions);
  lua_newtable(L);
  lua_setiuservalue(L, STATE_INDEX, VALUE_DEFAULT_STREAMS);
}
