/* A wait with a limit, for the REPL's echo of an array, which Ctrl-C cannot interrupt. */
#include "binding/arrays/array.h"

/* A borrowed stream cannot be polled, so unfinished work on one counts as late at once. */
static int core_await_writers(lua_State *L) {
  const struct array *array = check_array(L, 1, "array");
  double timeout = check_timeout(L, 2);
  const struct resource *tracker = resolve_array(L, array)->resource.tracker;
  bool ok = true, done = true;
  for (unsigned i = 0; ok && done && !array->unsynchronized && i < tracker->stamp_count; i++) {
    struct stream *stream = tracker->stamps[i].stream;
    done = tracker->stamps[i].any.written <= stream->completed;
    ok = done || stream->borrowed || wait_for_stream(stream, timeout, &done);
  }
  require_ok(L, runtime_of(L), NULL, ok);
  lua_pushboolean(L, done);
  return 1;
}

void echo_open(lua_State *L) {
  set_functions(L, (luaL_Reg[]){{"await_writers", core_await_writers}, {NULL, NULL}});
}
