/* A wait with a limit, for the REPL's echo of an array, which Ctrl-C cannot interrupt. */
#include "binding/arrays/array.h"
#include "runtime/streams/wait.h"

static int core_await_writers(lua_State *L) {
  const struct array *array = check_array(L, 1, "array");
  double timeout = check_timeout(L, 2);
  const struct resource *tracker = resolve_array(L, array)->resource.tracker;
  bool done = true;
  require_ok(L, runtime_of(L), NULL,
             array->unsynchronized || wait_for_writers(tracker, timeout, &done));
  lua_pushboolean(L, done);
  return 1;
}

void echo_open(lua_State *L) {
  set_functions(L, (luaL_Reg[]){{"await_writers", core_await_writers}, {NULL, NULL}});
}
