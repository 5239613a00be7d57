/* The Communicator type, and NCCL's ids. lua/cuda/collectives decides who meets, and adds the
   collectives as methods. */
#include "runtime/collectives/communicator.h"
#include "binding/device.h"
#include "cuda/library.h"

#include <math.h>
#include <string.h>
#include <time.h>

static int core_open_nccl(lua_State *L) {
  struct library library;
  if (!nccl_open(check_text(L, 1, "path"), &library))
    raise_as(L, ERROR_OTHER, "%s", library.problem);
  lua_pushinteger(L, nccl_version());
  return 1;
}

static void require_nccl(lua_State *L) {
  if (driver_lost_to_fork)
    raise_as(L, ERROR_DEVICE_LOST, "%s", driver_fork_problem);
  if (!nccl_version())
    raise_as(L, ERROR_OTHER, "NCCL is not open");
}

static int core_nccl_id(lua_State *L) {
  struct nccl_id id;
  require_nccl(L);
  int status = nccl.GetUniqueId(&id);
  if (status != 0)
    raise_as(L, ERROR_OTHER, "NCCL could not make an id: %s", nccl_explain(status).text);
  lua_pushlstring(L, id.bytes, sizeof id.bytes);
  return 1;
}

static double check_positive_seconds(lua_State *L, int index, const char *what) {
  if (lua_type(L, index) != LUA_TNUMBER || !(lua_tonumber(L, index) > 0))
    raise_expected(L, index, what, "a number of seconds above 0");
  return lua_tonumber(L, index);
}

enum { ID = 1, FIRST_RANK, SIZE, TIMEOUT, FIRST_ORDINAL };

static void check_meeting(lua_State *L, struct meeting *meeting) {
  size_t id_size = 0;
  const char *id = luaL_checklstring(L, ID, &id_size);
  int count = meeting->device_count = lua_gettop(L) - TIMEOUT;
  luaL_argcheck(L, id_size == sizeof meeting->id, ID, "not an id");
  luaL_argcheck(L, count >= 1 && count <= MAX_DEVICES, FIRST_ORDINAL, "too few or many devices");
  memcpy(&meeting->id, id, id_size);
  meeting->size = (int)check_integer(L, SIZE, "size", count, INT32_MAX);
  meeting->first_rank = (int)check_integer(L, FIRST_RANK, "rank", 0, meeting->size - count);
  meeting->timeout = check_positive_seconds(L, TIMEOUT, "timeout_seconds");
  for (int i = 0; i < count; i++) {
    meeting->devices[i] = runtime_device(runtime_of(L), luaL_checkinteger(L, FIRST_ORDINAL + i));
    require_ok(L, runtime_of(L), "Communicator", meeting->devices[i] != NULL);
  }
}

/* (id, first rank, size, timeout, ordinal...) gives a communicator for each ordinal. */
static int core_communicators(lua_State *L) {
  struct meeting meeting;
  struct object *objects[MAX_DEVICES];
  struct communicator *made[MAX_DEVICES];
  require_nccl(L);
  check_meeting(L, &meeting);
  int count = meeting.device_count;
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  for (int i = 0; i < count; i++)
    objects[i] = push_object(L, TYPE_COMMUNICATOR, sizeof(struct object), 0);
  require_ok(L, runtime_of(L), "Communicator", WITH_RETRY(L, communicators_new(&meeting, made)));
  for (int i = 0; i < count; i++)
    objects[i]->resource = &made[i]->resource;
  return count;
}

/* A signal ends it early, so that Ctrl-C is seen. */
static int core_sleep(lua_State *L) {
  double whole = 0, fraction = modf(fmin(check_positive_seconds(L, 1, "sleep"), 1), &whole);
  nanosleep(&(struct timespec){(time_t)whole, (long)(fraction * 1e9)}, NULL);
  return 0;
}

static struct communicator *self(lua_State *L) { return resolve_self(L, TYPE_COMMUNICATOR); }

static int set_timeout(lua_State *L) {
  check_object(L, 1, TYPE_COMMUNICATOR, NULL);
  double seconds = check_positive_seconds(L, 2, "set_timeout");
  check_no_more(L, 2, "set_timeout");
  self(L)->keeper->timeout = seconds;
  return 0;
}

static int get_rank(lua_State *L) {
  lua_pushinteger(L, self(L)->rank);
  return 1;
}

static int get_size(lua_State *L) {
  lua_pushinteger(L, self(L)->keeper->size);
  return 1;
}

static int get_timeout(lua_State *L) {
  lua_pushnumber(L, self(L)->keeper->timeout);
  return 1;
}

static int get_device(lua_State *L) {
  push_device(L, self(L)->device->ordinal);
  return 1;
}

/* Pushing a string can run a finalizer that frees the keeper, so the text is copied first. */
static int get_failure(lua_State *L) {
  const struct keeper *keeper = self(L)->keeper;
  char text[sizeof keeper->failure_text];
  if (!keeper->failure)
    return 0;
  lua_pushstring(L, memcpy(text, keeper->failure_text, sizeof text));
  return 1;
}

static int core_ranks_in_process(lua_State *L) {
  lua_pushinteger(L, self(L)->keeper->seat_count);
  return 1;
}

void communicator_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"open_nccl", core_open_nccl},
                                       {"nccl_id", core_nccl_id},
                                       {"communicators", core_communicators},
                                       {"ranks_in_process", core_ranks_in_process},
                                       {"sleep", core_sleep},
                                       {NULL, NULL}};
  static const luaL_Reg methods[] = {{"set_timeout", set_timeout}, {NULL, NULL}};
  static const luaL_Reg fields[] = {{"rank", get_rank},       {"size", get_size},
                                    {"device", get_device},   {"timeout_seconds", get_timeout},
                                    {"failure", get_failure}, {NULL, NULL}};
  set_functions(L, functions);
  define_class(L, &(struct class){TYPE_COMMUNICATOR, methods, fields, .close = object_close});
}
