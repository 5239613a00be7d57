/* The Event type. */
#include "binding/device.h"
#include "binding/streams/current.h"
#include "binding/streams/waking.h"
#include "runtime/streams/wait.h"

static int core_event(lua_State *L) {
  bool timing = check_boolean(L, 1, "timing");
  struct object *object = push_object(L, TYPE_EVENT, sizeof *object, 0);
  ADOPT_WITH_RETRY(L, object, "Event", event_new(current_device(L), timing));
  return 1;
}

static int sync_within(lua_State *L, double timeout) {
  struct event *event = resolve_self(L, TYPE_EVENT);
  bool done = false;
  require_ok(L, runtime_of(L), NULL, wait_for_event(event, timeout, &done));
  lua_pushboolean(L, done);
  return 1;
}

static int event_sync(lua_State *L) { return sync_within(L, check_timeout(L, 2)); }

static int event_done(lua_State *L) { return sync_within(L, 0); }

static int event_subtract(lua_State *L) {
  const struct object *finish = check_object(L, 1, TYPE_EVENT, "finish - start");
  const struct object *start = check_object(L, 2, TYPE_EVENT, "finish - start");
  float milliseconds = 0;
  require_ok(
      L, runtime_of(L), NULL,
      event_elapsed(resolve(L, start, TYPE_EVENT), resolve(L, finish, TYPE_EVENT), &milliseconds));
  lua_pushnumber(L, milliseconds);
  return 1;
}

static int get_timing(lua_State *L) {
  lua_pushboolean(L, ((struct event *)resolve_self(L, TYPE_EVENT))->timing);
  return 1;
}

static int get_device(lua_State *L) {
  const struct device *device = ((struct event *)resolve_self(L, TYPE_EVENT))->device;
  if (device)
    push_device(L, device->ordinal);
  return device != NULL;
}

static int event_close(lua_State *L) {
  struct object *object = check_object(L, 1, TYPE_EVENT, NULL);
  withdraw_descriptor(L, object);
  return release_object(L, object);
}

void event_open(lua_State *L) {
  static const luaL_Reg methods[] = {{"sync", event_sync}, {"done", event_done}, {NULL, NULL}};
  static const luaL_Reg fields[] = {{"timing", get_timing}, {"device", get_device}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__sub", event_subtract}, {NULL, NULL}};
  set_functions(L, (luaL_Reg[]){{"event", core_event}, {NULL, NULL}});
  define_class(L, &(struct class){TYPE_EVENT, methods, fields, metamethods, .close = event_close});
}
