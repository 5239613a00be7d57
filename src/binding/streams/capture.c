/* Runs the Lua functions whose work is captured: for a graph, an update, or a body. */
#include "binding/math/fusing.h"
#include "binding/streams/current.h"
#include "binding/support/object.h"
#include "include/lua_cuda/internal/condition.h"
#include "runtime/streams/conditional.h"
#include "runtime/streams/report.h"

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

/* Calls `function` with the `count` values on top of the stack, which it replaces with nothing, or
   with the error. lua_pcall has no continuation, which keeps the function from yielding. */
static bool call_unyielding(lua_State *L, int function, int count) {
  int handler = function + 1;
  lua_pushvalue(L, function);
  lua_insert(L, -count - 1);
  return lua_pcall(L, count, 0, handler) == LUA_OK;
}

/* Pushes the function and the handler for call_unyielding. That allocates, so it comes before the
   capture begins, which a raised error would leave open. */
static void push_unyielding(lua_State *L, lua_CFunction function) {
  push_function(L, function);
  lua_pushcfunction(L, explain_yield);
}

static int raise_again(lua_State *L, const char *what) {
  if (lua_touserdata(L, -1) == (void *)explain_yield)
    raise_error(L, "%s: cannot yield during a graph capture", what);
  return lua_error(L);
}

/* Work that is put off must not pass into the graph from before it, nor out of it. */
static int call_captured(lua_State *L) {
  lua_call(L, 1, 0);
  compute_all_pending(L, "a capture ends");
  return 0;
}

enum { STREAM = 1, FUNCTION, WHAT, GRAPH, CALLER };

/* Gives a graph that has no executable yet. */
static int run_captured(lua_State *L) {
  const char *what = lua_tostring(L, WHAT);
  struct object *graph = push_object(L, TYPE_GRAPH, sizeof *graph, 0);
  struct runtime *runtime = runtime_of(L);
  push_unyielding(L, call_captured);
  compute_all_pending(L, "a capture begins");
  require_ok(L, runtime, what, WITH_RETRY(L, capture_begin(resolve_self(L, TYPE_STREAM))));
  lua_pushvalue(L, FUNCTION);
  lua_pushvalue(L, STREAM);
  if (!call_unyielding(L, CALLER, 2)) {
    capture_abandon(runtime);
    runtime_leave(runtime);
    return raise_again(L, what);
  }
  lua_settop(L, GRAPH);
  return adopt(L, graph, what, capture_end(runtime));
}

/* Meanwhile the coroutine has no current stream, so its work goes to the stream that captures, and
   no tape, so a fused function around the capture puts none of that work off. */
static struct object *push_captured(lua_State *L, int stream, int function, const char *what) {
  push_function(L, run_captured);
  lua_pushvalue(L, stream);
  lua_pushvalue(L, function);
  lua_pushstring(L, what);
  int base = lua_gettop(L) - 3;
  lua_pushnil(L);
  swap_local(L, LOCAL_STREAM);
  lua_insert(L, base);
  lua_pushnil(L);
  swap_local(L, LOCAL_TAPE);
  lua_insert(L, base + 1);
  int status = lua_pcall(L, 3, 1, 0);
  lua_insert(L, base);
  swap_local(L, LOCAL_TAPE);
  lua_pop(L, 1);
  swap_local(L, LOCAL_STREAM);
  lua_settop(L, base);
  if (status != LUA_OK)
    lua_error(L);
  return lua_touserdata(L, base);
}

static void check_work(lua_State *L, enum type type, const char *what) {
  check_object(L, 1, type, NULL);
  if (!lua_isfunction(L, FUNCTION))
    raise_expected(L, FUNCTION, what, "a function");
  check_no_more(L, FUNCTION, what);
  lua_settop(L, FUNCTION);
}

static int stream_capture(lua_State *L) {
  check_work(L, TYPE_STREAM, "capture");
  const struct object *graph = push_captured(L, STREAM, FUNCTION, "capture");
  require_ok(L, runtime_of(L), "capture",
             WITH_RETRY(L, graph_instantiate(resolve(L, graph, TYPE_GRAPH))));
  return 1;
}

/* The object comes to hold the new graph. The old one lasts as long as its replays, and as the
   graphs that it is a part of. */
static int graph_update(lua_State *L) {
  check_work(L, TYPE_GRAPH, "update");
  struct object *stream = push_object(L, TYPE_STREAM, sizeof *stream, 0);
  stream->resource = &((struct graph *)resolve_self(L, TYPE_GRAPH))->origin->resource;
  resource_retain(stream->resource);
  struct object *self = lua_touserdata(L, 1);
  struct object *other = push_captured(L, lua_gettop(L), FUNCTION, "update");
  lua_toclose(L, -1);
  require_ok(
      L, runtime_of(L), "update",
      WITH_RETRY(L, graph_take_over(resolve(L, other, TYPE_GRAPH), resolve(L, self, TYPE_GRAPH))));
  struct resource *old = self->resource;
  self->resource = other->resource;
  other->resource = old;
  lua_pushvalue(L, 1);
  return 1;
}

enum { NAME = 1, REPEATS, TEST, FIRST_BODY, MOST_BODIES = 2 };

static int run_conditional(lua_State *L) {
  const char *what = lua_tostring(L, NAME);
  struct runtime *runtime = runtime_of(L);
  struct conditional conditionals[MOST_BODIES];
  int count = lua_isnil(L, FIRST_BODY + 1) ? 1 : MOST_BODIES;
  compute_all_pending(L, "a loop or a branch begins");
  lua_pushvalue(L, TEST);
  for (int i = 0; i < count; i++) {
    require_ok(L, runtime, what,
               WITH_RETRY(L, conditional_prepare(&conditionals[i], implicit_stream(L, NULL))));
    lua_pushinteger(L, (lua_Integer)conditionals[i].handle);
  }
  lua_call(L, count, 0);
  for (int i = 0; i < count; i++) {
    require_ok(L, runtime, what,
               conditional_enter(&conditionals[i], runtime->capture, lua_toboolean(L, REPEATS)));
    lua_pushvalue(L, FIRST_BODY + i);
    lua_call(L, 0, 0);
    compute_all_pending(L, "a loop or a branch ends");
    require_ok(L, runtime, what, conditional_leave(&conditionals[i], runtime->capture));
  }
  return 0;
}

static struct capture *require_capture(lua_State *L, const char *what) {
  if (!runtime_of(L)->capture)
    raise_error(L, "%s: only a graph can do this: call it in the function of stream:capture", what);
  return runtime_of(L)->capture;
}

static int core_capture_conditional(lua_State *L) {
  enum { COUNT = FIRST_BODY + MOST_BODIES - 1 };
  const char *what = luaL_checkstring(L, NAME);
  struct capture *capture = require_capture(L, what);
  lua_settop(L, COUNT);
  push_unyielding(L, run_conditional);
  for (int i = 1; i <= COUNT; i++)
    lua_pushvalue(L, i);
  if (call_unyielding(L, COUNT + 1, COUNT))
    return 0;
  capture->is_spoiled = true;
  return raise_again(L, what);
}

static int core_captured_so_far(lua_State *L) {
  const struct graph *graph = require_capture(L, luaL_checkstring(L, 1))->graph;
  const unsigned *claims[CONDITION_MOST_CLAIMS] = {0};
  size_t count = graph->inner_report_count;
  for (size_t i = 0; i < count && i < CONDITION_MOST_CLAIMS; i++)
    claims[i] = report_reporter(graph->inner_reports[count - 1 - i], 0).claimed;
  lua_pushinteger(L, (lua_Integer)graph->operation_count);
  lua_pushlstring(L, (const char *)claims, sizeof claims);
  return 2;
}

/* Tells one capture from another; 0 outside any. */
static int core_capture_number(lua_State *L) {
  const struct runtime *runtime = runtime_of(L);
  lua_pushinteger(L, runtime->capture ? (lua_Integer)runtime->capture_count : 0);
  return 1;
}

static int core_refuse_capture(lua_State *L) {
  const char *name = luaL_checkstring(L, 1), *action = luaL_checkstring(L, 2);
  require_ok(L, runtime_of(L), name, runtime_outside_capture(runtime_of(L), action));
  return 0;
}

void capture_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"capture_conditional", core_capture_conditional},
                                       {"captured_so_far", core_captured_so_far},
                                       {"capture_number", core_capture_number},
                                       {"refuse_capture", core_refuse_capture},
                                       {NULL, NULL}};
  static const luaL_Reg stream_methods[] = {{"capture", stream_capture}, {NULL, NULL}};
  static const luaL_Reg graph_methods[] = {{"update", graph_update}, {NULL, NULL}};
  set_functions(L, functions);
  define_class(L, &(struct class){TYPE_STREAM, .methods = stream_methods});
  define_class(L, &(struct class){TYPE_GRAPH, .methods = graph_methods});
}
