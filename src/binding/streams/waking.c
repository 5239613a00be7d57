/* What event loops need: an event's descriptor, an array's event, and the tickets of cuda.luv. */
#include "binding/streams/waking.h"

#include "binding/arrays/array.h"
#include "runtime/memory/ready.h"

static int event_pollfd(lua_State *L) {
  int descriptor = -1;
  check_no_more(L, 1, "pollfd");
  bool opened = alarm_descriptor(resolve_self(L, TYPE_EVENT), &descriptor);
  if (!opened && runtime_of(L)->error_kind == ERROR_OTHER) {
    lua_gc(L, LUA_GCCOLLECT); /* garbage may hold descriptors */
    opened = alarm_descriptor(resolve_self(L, TYPE_EVENT), &descriptor);
  }
  require_ok(L, runtime_of(L), "pollfd", opened);
  lua_pushinteger(L, descriptor);
  return 1;
}

static int event_events(lua_State *L) {
  check_object(L, 1, TYPE_EVENT, NULL);
  check_no_more(L, 1, "events");
  lua_pushliteral(L, "r");
  return 1;
}

static int event_timeout(lua_State *L) {
  check_object(L, 1, TYPE_EVENT, NULL);
  check_no_more(L, 1, "timeout");
  lua_pushnil(L);
  return 1;
}

/* cqueues remembers a descriptor by its number. Unless it hears that one closes, it fails on that
   number or sleeps through its next owner. */
void withdraw_descriptor(lua_State *L, const struct object *object) {
  const struct event *event = state_of(L)->runtime ? (void *)object->resource : NULL;
  if (!event || !event->alarm.is_used || event->alarm.descriptor < 0)
    return;
  int descriptor = event->alarm.descriptor, top = lua_gettop(L);
  lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, "cqueues") == LUA_TTABLE) {
    lua_getfield(L, -1, "cancel");
    lua_pushinteger(L, descriptor);
    lua_pcall(L, 1, 0, 0);
  }
  lua_settop(L, top);
}

static int array_ready(lua_State *L) {
  const struct array *array = check_own_array(L);
  check_no_more(L, 1, "ready");
  struct object *event = push_object(L, TYPE_EVENT, sizeof *event, 0);
  ADOPT_WITH_RETRY(L, event, "ready", allocation_ready_event(resolve_array(L, array)));
  return 1;
}

static int core_issue_ticket(lua_State *L) {
  uint64_t ticket = 0;
  require_ok(L, runtime_of(L), "await", alarm_issue_ticket(resolve_self(L, TYPE_EVENT), &ticket));
  lua_pushinteger(L, (lua_Integer)ticket);
  return 1;
}

static int core_ticket_descriptor(lua_State *L) {
  int descriptor = -1;
  require_ok(L, runtime_of(L), "await", tickets_descriptor(runtime_of(L), &descriptor));
  lua_pushinteger(L, descriptor);
  return 1;
}

static int core_take_ticket(lua_State *L) {
  struct runtime *runtime = state_of(L)->runtime;
  lua_pushinteger(L, runtime ? (lua_Integer)tickets_take(runtime) : 0);
  return 1;
}

void waking_open(lua_State *L) {
  static const luaL_Reg event_methods[] = {
      {"pollfd", event_pollfd}, {"events", event_events}, {"timeout", event_timeout}, {NULL, NULL}};
  static const luaL_Reg array_methods[] = {{"ready", array_ready}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"issue_ticket", core_issue_ticket},
                                       {"ticket_descriptor", core_ticket_descriptor},
                                       {"take_ticket", core_take_ticket},
                                       {NULL, NULL}};
  set_functions(L, functions);
  define_class(L, &(struct class){TYPE_EVENT, .methods = event_methods});
  define_class(L, &(struct class){TYPE_ARRAY, .methods = array_methods});
}
