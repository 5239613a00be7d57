/* The Stream type. */
#include "binding/device.h"
#include "runtime/reclaim.h"
#include "runtime/streams/wait.h"

static int core_stream(lua_State *L) {
  int priority = (int)check_integer(L, 1, "priority", INT32_MIN, INT32_MAX);
  struct object *object = push_object(L, TYPE_STREAM, sizeof *object, 0);
  return adopt(L, object, "Stream", stream_new(current_device(L), priority));
}

static int sync_within(lua_State *L, double timeout) {
  struct stream *stream = resolve_self(L, TYPE_STREAM);
  struct runtime *runtime = stream->device->runtime;
  bool done = false;
  bool waited = wait_for_stream(stream, timeout, &done);
  if (waited && done)
    reclaim_sometimes(runtime);
  require_ok(L, runtime, NULL, waited);
  lua_pushboolean(L, done);
  return 1;
}

static int stream_sync(lua_State *L) { return sync_within(L, check_timeout(L, 2)); }

static int stream_done(lua_State *L) { return sync_within(L, 0); }

static int stream_record(lua_State *L) {
  check_object(L, 1, TYPE_STREAM, NULL);
  check_no_more(L, 2, "record");
  bool is_new = lua_isnoneornil(L, 2);
  lua_settop(L, 2);
  struct object *event = is_new ? push_object(L, TYPE_EVENT, sizeof *event, 0)
                                : check_object(L, 2, TYPE_EVENT, "record");
  struct stream *stream = resolve_self(L, TYPE_STREAM);
  if (is_new)
    adopt(L, event, "record", event_new(stream->device, true));
  require_ok(L, runtime_of(L), "record", event_record(resolve(L, event, TYPE_EVENT), stream));
  return 1;
}

static int stream_wait(lua_State *L) {
  struct stream *stream = resolve_self(L, TYPE_STREAM);
  const struct object *event = test_object(L, 2, TYPE_EVENT);
  const struct object *other = test_object(L, 2, TYPE_STREAM);
  if (!event && !other)
    raise_expected(L, 2, "wait", "a cuda.Event or a cuda.Stream");
  check_no_more(L, 2, "wait");
  require_ok(L, runtime_of(L), "wait",
             event ? event_precede(resolve(L, event, TYPE_EVENT), stream)
                   : stream_follow(stream, resolve(L, other, TYPE_STREAM)));
  return 0;
}

/* A message handler: if coroutine.yield raised the error, it gives its own address instead. */
static int explain_yield(lua_State *L) {
  lua_Debug raiser;
  if (!lua_getstack(L, 1, &raiser) || !lua_getinfo(L, "f", &raiser) ||
      lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) != LUA_TTABLE ||
      lua_getfield(L, -1, "coroutine") != LUA_TTABLE ||
      lua_getfield(L, -1, "yield") != LUA_TFUNCTION || !lua_rawequal(L, 2, -1))
    lua_settop(L, 1);
  else
    lua_pushlightuserdata(L, (void *)explain_yield);
  return 1;
}

/* lua_pcall has no continuation, which is what keeps the function from yielding. */
static int stream_capture(lua_State *L) {
  check_object(L, 1, TYPE_STREAM, NULL);
  if (!lua_isfunction(L, 2))
    raise_expected(L, 2, "capture", "a function");
  check_no_more(L, 2, "capture");
  struct object *graph = push_object(L, TYPE_GRAPH, sizeof *graph, 0);
  lua_pushcfunction(L, explain_yield);
  int handler = lua_gettop(L);
  struct runtime *runtime = runtime_of(L);
  require_ok(L, runtime, "capture", capture_begin(resolve_self(L, TYPE_STREAM)));
  lua_pushvalue(L, 2);
  lua_pushvalue(L, 1);
  if (lua_pcall(L, 1, 0, handler) == LUA_OK) {
    lua_pop(L, 1);
    return adopt(L, graph, "capture", capture_end(runtime));
  }
  capture_abandon(runtime);
  runtime_leave(runtime);
  if (lua_touserdata(L, -1) == (void *)explain_yield)
    raise_error(L, "capture: cannot yield during a graph capture");
  return lua_error(L);
}

static int get_handle(lua_State *L) {
  lua_pushlightuserdata(L, ((struct stream *)resolve_self(L, TYPE_STREAM))->handle);
  return 1;
}

static int get_device(lua_State *L) {
  push_device(L, ((struct stream *)resolve_self(L, TYPE_STREAM))->device->ordinal);
  return 1;
}

void stream_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"stream", core_stream}, {NULL, NULL}};
  static const luaL_Reg methods[] = {{"sync", stream_sync},       {"done", stream_done},
                                     {"record", stream_record},   {"wait", stream_wait},
                                     {"capture", stream_capture}, {NULL, NULL}};
  static const luaL_Reg fields[] = {{"handle", get_handle}, {"device", get_device}, {NULL, NULL}};
  set_functions(L, functions);
  define_class(L, &(struct class){TYPE_STREAM, methods, fields, .close = object_close});
}
