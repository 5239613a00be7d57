#include "binding/math/fusing.h"

#include "binding/arrays/array.h"
#include "binding/arrays/dtype.h"
#include "binding/math/holder.h"
#include "binding/streams/current.h"
#include "runtime/memory/walk.h"

/* Among more results than this, most are likely to be a loop's garbage. */
enum { MOST_WITHOUT_COLLECTING = 8 };

/* A finalizer may have freed the subject, unless its caller retains it. */
typedef bool (*work_test)(const struct work *work, const void *subject);

/* Adds the work that passes the test, as far as it is of one tape and device. Gives the first. */
static const struct work *gather(lua_State *L, struct walk *walk, work_test test,
                                 const void *subject) {
  const struct work *first = NULL;
  LIST_EACH (at, &runtime_of(L)->pending) {
    struct work *work = CONTAINER(at, struct work, link);
    bool belongs =
        !first || (work->tape == first->tape && work->result->device == first->result->device);
    if (belongs && test(work, subject)) {
      require_ok(L, runtime_of(L), "fuse", walk_add(walk, work));
      first = first ? first : work;
    }
  }
  walk_end(walk);
  return first;
}

static int count_passing(lua_State *L, work_test test, const void *subject, int most) {
  int count = 0;
  for (struct link *all = &runtime_of(L)->pending, *at = all->next; at != all && count < most;
       at = at->next)
    count += test(CONTAINER(at, struct work, link), subject);
  return count;
}

/* With no reason, the work's function is returning, in this coroutine. */
static void compute_each(lua_State *L, work_test test, const void *subject, const char *reason) {
  while (count_passing(L, test, subject, 1) > 0) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    push_hook(L, "compute_pending");
    struct object *object = push_holder(L);
    adopt(L, object, "fuse", walk_new(runtime_of(L), reason != NULL));
    struct walk *walk = (struct walk *)object->resource;
    const struct work *first = gather(L, walk, test, subject);
    if (!first) { /* a finalizer came between */
      lua_pop(L, 2);
      return;
    }
    lua_Integer tape = first->tape;
    int ordinal = first->result->device->ordinal;
    lua_pushlstring(L, (const char *)walk->structure, (size_t)walk->word_count * sizeof(int32_t));
    lua_pushinteger(L, tape);
    lua_pushinteger(L, ordinal);
    lua_pushboolean(L, (!reason || current_tape(L) == tape) && current_ordinal(L) == ordinal);
    lua_pushstring(L, reason);
    lua_call(L, 6, 0);
  }
}

/* Work that nobody can use is a waste, and what failed once would fail an unrelated call. */
static void compute_but_garbage(lua_State *L, work_test test, const void *subject,
                                const char *reason) {
  struct state *state = state_of(L);
  int most = state->may_have_lost_results ? 0 : MOST_WITHOUT_COLLECTING;
  if (count_passing(L, test, subject, most + 1) > most && lua_gc(L, LUA_GCISRUNNING) > 0) {
    state->may_have_lost_results = false;
    lua_gc(L, LUA_GCCOLLECT);
  }
  compute_each(L, test, subject, reason);
}

static bool gives(const struct work *work, const void *memory) { return work->result == memory; }
static bool reads(const struct work *work, const void *memory) { return work_reads(work, memory); }

static bool feeds(const struct work *work, const void *retained) {
  const struct allocation *reader = retained;
  return reader->work && work_reads(reader->work, work->result);
}

static bool is_wanted(const struct work *work, const void *tape) {
  return work_is_wanted(work) && (!tape || work->tape == *(const lua_Integer *)tape);
}

void compute_result(lua_State *L, const struct allocation *pending, const char *reason) {
  compute_each(L, gives, pending, reason);
}

void compute_operands(lua_State *L, const struct allocation *retained, const char *reason) {
  compute_each(L, feeds, retained, reason);
}

void compute_all_pending(lua_State *L, const char *reason) {
  compute_but_garbage(L, is_wanted, NULL, reason);
}

/* Whatever depends on an input does so through work that reads it directly. */
void clear_obstacle(lua_State *L, const struct allocation *obstacle) {
  runtime_of(L)->obstacle = NULL;
  runtime_leave(runtime_of(L));
  if (obstacle->work)
    compute_result(L, obstacle, "values are needed");
  else
    compute_but_garbage(L, reads, obstacle, "an input may be written");
}

static int core_compute(lua_State *L) {
  const char *reason = luaL_checkstring(L, 2);
  compute_result(L, resolve_array(L, check_array(L, 1, NULL)), reason);
  return 0;
}

static int core_compute_results(lua_State *L) {
  lua_Integer tape = luaL_checkinteger(L, 1);
  struct state *state = state_of(L);
  bool had_lost = state->may_have_lost_results;
  state->may_have_lost_results = true; /* which stays if this raises */
  compute_each(L, is_wanted, &tape, NULL);
  state->may_have_lost_results = had_lost;
  return 0;
}

static struct walk *check_walk(lua_State *L) {
  struct walk *walk = (struct walk *)check_holder(L, "walk")->resource;
  luaL_argcheck(L, walk && runtime_of(L), 1, "it is closed");
  return walk;
}

/* The first two arguments are a walk and one of its slots. */
static const struct slot *check_slot(lua_State *L) {
  const struct walk *walk = check_walk(L);
  return &walk->slots[check_integer(L, 2, "slot", 1, walk->slot_count) - 1];
}

static int core_slot_array(lua_State *L) {
  struct array *array = push_array(L, check_dtype(L, 3), &(struct shape){.length = 1});
  const struct slot *slot = check_slot(L);
  array->offset = slot->offset;
  resource_retain(array->object.resource = &slot->memory->resource);
  return 1;
}

static int core_slot_number(lua_State *L) {
  enum dtype dtype = check_dtype(L, 3);
  const struct work *work = check_slot(L)->memory->work;
  if (!work)
    return 0;
  push_element(L, dtype,
               &work->operands[check_integer(L, 4, "position", 1, work->operand_count) - 1].number);
  return 1;
}

static int core_fulfil(lua_State *L) {
  struct array *array = check_array(L, 3, "result");
  struct walk *walk = check_walk(L);
  const struct slot *slot = check_slot(L);
  struct allocation *pending = slot->memory, *result = resolve_array(L, array);
  luaL_argcheck(L,
                result->block && result->size == pending->size && result->resource.references == 1,
                3, "not a new array of that size");
  if (pending->work && !walk_is_overtaken(walk))
    walk_fulfil(walk, slot, result);
  return release_object(L, &array->object);
}

static int core_is_overtaken(lua_State *L) {
  lua_pushboolean(L, walk_is_overtaken(check_walk(L)));
  return 1;
}

static int core_swap_tape(lua_State *L) {
  lua_settop(L, 1);
  swap_local(L, LOCAL_TAPE);
  return 1;
}

static int core_tape(lua_State *L) { return push_local(L, LOCAL_TAPE); }

void fusing_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"compute", core_compute},
                                       {"compute_results", core_compute_results},
                                       {"slot_array", core_slot_array},
                                       {"slot_number", core_slot_number},
                                       {"fulfil", core_fulfil},
                                       {"is_overtaken", core_is_overtaken},
                                       {"swap_tape", core_swap_tape},
                                       {"tape", core_tape},
                                       {NULL, NULL}};
  set_functions(L, functions);
}
