/* The Graph type, which Stream:capture makes. */
#include "binding/device.h"

static int launch_graph(lua_State *L) {
  const struct object *named = optional_stream(L, 2, "launch");
  struct graph *graph = resolve_self(L, TYPE_GRAPH);
  struct stream *stream =
      named ? resolve(L, named, TYPE_STREAM) : implicit_stream(L, graph->device);
  require_ok(L, runtime_of(L), "launch", graph_launch(graph, stream));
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
  define_class(L, &(struct class){TYPE_GRAPH, methods, fields, .close = object_close});
}
