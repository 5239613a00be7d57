/* Stream:capture, and the Graph type that it makes. */
#include "binding/device.h"
#include "binding/math/fusing.h"
#include "binding/streams/current.h"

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

enum { STREAM = 1, FUNCTION, GRAPH, CALLER, HANDLER };

/* Work that is put off must not pass into the graph from before it, nor out of it. */
static int call_captured(lua_State *L) {
  lua_call(L, 1, 0);
  compute_all_pending(L, "a capture ends");
  return 0;
}

/* lua_pcall has no continuation, which keeps the function from yielding. */
static int run_captured(lua_State *L) {
  lua_settop(L, FUNCTION);
  struct object *graph = push_object(L, TYPE_GRAPH, sizeof *graph, 0);
  struct runtime *runtime = runtime_of(L);
  push_function(L, call_captured);
  compute_all_pending(L, "a capture begins");
  require_ok(L, runtime, "capture", WITH_RETRY(L, capture_begin(resolve_self(L, TYPE_STREAM))));
  lua_pushcfunction(L, explain_yield);
  lua_pushvalue(L, CALLER);
  lua_pushvalue(L, FUNCTION);
  lua_pushvalue(L, STREAM);
  if (lua_pcall(L, 2, 0, HANDLER) != LUA_OK) {
    capture_abandon(runtime);
    runtime_leave(runtime);
    if (lua_touserdata(L, -1) == (void *)explain_yield)
      raise_error(L, "capture: cannot yield during a graph capture");
    return lua_error(L);
  }
  lua_settop(L, GRAPH);
  adopt(L, graph, "capture", capture_end(runtime));
  require_ok(L, runtime, "capture", WITH_RETRY(L, graph_instantiate((void *)graph->resource)));
  return 1;
}

static int stream_capture(lua_State *L) {
  check_object(L, STREAM, TYPE_STREAM, NULL);
  if (!lua_isfunction(L, FUNCTION))
    raise_expected(L, FUNCTION, "capture", "a function");
  check_no_more(L, FUNCTION, "capture");
  lua_settop(L, FUNCTION);
  push_function(L, run_captured);
  lua_insert(L, 1);
  /* With no current stream, work goes to the capture's origin. With no tape, it goes at once. */
  lua_pushnil(L);
  swap_local(L, LOCAL_STREAM);
  lua_insert(L, 1);
  lua_pushnil(L);
  swap_local(L, LOCAL_TAPE);
  lua_insert(L, 2);
  int status = lua_pcall(L, 2, 1, 0);
  lua_insert(L, 1);
  swap_local(L, LOCAL_TAPE);
  lua_pop(L, 1);
  swap_local(L, LOCAL_STREAM);
  lua_settop(L, 1);
  return status == LUA_OK ? 1 : lua_error(L);
}

static bool try_launch(lua_State *L, const struct object *named) {
  struct graph *graph = resolve_self(L, TYPE_GRAPH);
  struct stream *stream =
      named ? resolve(L, named, TYPE_STREAM) : implicit_stream(L, graph->device);
  return stream && graph_launch(graph, stream);
}

static int launch_graph(lua_State *L) {
  const struct object *named = optional_stream(L, 2, "launch");
  require_ok(L, runtime_of(L), "launch", WITH_RETRY(L, try_launch(L, named)));
  return 0;
}

static int get_operations(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)((struct graph *)resolve_self(L, TYPE_GRAPH))->operation_count);
  return 1;
}

static int get_device(lua_State *L) {
  push_device(L, ((struct graph *)resolve_self(L, TYPE_GRAPH))->device->ordinal);
  return 1;
}

void graph_open(lua_State *L) {
  static const luaL_Reg methods[] = {{"launch", launch_graph}, {NULL, NULL}};
  static const luaL_Reg fields[] = {
      {"operations", get_operations}, {"device", get_device}, {NULL, NULL}};
  static const luaL_Reg stream_methods[] = {{"capture", stream_capture}, {NULL, NULL}};
  define_class(L, &(struct class){TYPE_STREAM, .methods = stream_methods});
  define_class(L, &(struct class){TYPE_GRAPH, methods, fields, .close = object_close});
}
