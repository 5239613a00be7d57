#include "binding/math/fusing.h"

#include "binding/arrays/array.h"
#include "binding/arrays/dtype.h"
#include "binding/math/holder.h"
#include "binding/streams/current.h"
#include "runtime/memory/walk.h"

/* Among more results than this, most are likely to be a loop's garbage. */
enum { MOST_WITHOUT_COLLECTING = 8 };

/* Work that is being counted, or added to a walk. */
struct selection {
  struct walk *walk; /* NULL while counting */
  const struct work *first, *latest;
  int count;
};

/* Calls `take` on each work that it selects. */
typedef void (*selector)(lua_State *L, struct selection *selection, const void *subject);

/* A walk takes only work of one tape and device. */
static void take(lua_State *L, struct selection *selection, struct work *work) {
  const struct work *first = selection->first ? selection->first : work;
  bool belongs = work->tape == first->tape && work->result->device == first->result->device;
  if (work == selection->latest || (selection->walk && !belongs))
    return;
  if (selection->walk)
    require_ok(L, runtime_of(L), "fuse", walk_add(selection->walk, work));
  *selection = (struct selection){selection->walk, first, work, selection->count + 1};
}

static void select_result(lua_State *L, struct selection *selection, const void *memory) {
  const struct allocation *result = memory;
  if (result->work)
    take(L, selection, result->work);
}

static void select_operands(lua_State *L, struct selection *selection, const void *memory) {
  const struct work *work = ((const struct allocation *)memory)->work;
  for (int i = 0; work && i < work->operand_count; i++)
    if (work->operands[i].memory)
      select_result(L, selection, work->operands[i].memory);
}

static void select_readers(lua_State *L, struct selection *selection, const void *memory) {
  const struct allocation *input = memory;
  LIST_EACH (at, &input->readers)
    take(L, selection, CONTAINER(at, struct work_operand, in_readers)->reader);
}

/* With no tape, that of all. */
static void select_wanted(lua_State *L, struct selection *selection, const void *tape) {
  LIST_EACH (at, &runtime_of(L)->pending) {
    struct work *work = CONTAINER(at, struct work, link);
    if (work_is_wanted(work) && (!tape || work->tape == *(const lua_Integer *)tape))
      take(L, selection, work);
  }
}

static int count_selected(lua_State *L, selector select, const void *subject) {
  struct selection counted = {0};
  select(L, &counted, subject);
  return counted.count;
}

/* With no reason, the work's function is returning, in this coroutine. */
static void compute_each(lua_State *L, selector select, const void *subject, const char *reason) {
  while (count_selected(L, select, subject) > 0) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    push_hook(L, "compute_pending");
    struct object *object = push_holder(L);
    adopt(L, object, "fuse", walk_new(runtime_of(L), reason != NULL));
    struct walk *walk = (struct walk *)object->resource;
    struct selection gathered = {.walk = walk};
    select(L, &gathered, subject);
    walk_end(walk);
    if (!gathered.first) { /* a finalizer has done the work meanwhile */
      lua_pop(L, 2);
      return;
    }
    lua_Integer tape = gathered.first->tape;
    int ordinal = gathered.first->result->device->ordinal;
    lua_pushlstring(L, (const char *)walk->structure, (size_t)walk->word_count * sizeof(int32_t));
    lua_pushinteger(L, tape);
    lua_pushinteger(L, ordinal);
    lua_pushboolean(L, (!reason || current_tape(L) == tape) && current_ordinal(L) == ordinal);
    lua_pushstring(L, reason);
    lua_call(L, 6, 0);
  }
}

/* Collects first if some of the work may be garbage: computing that is a waste, and work that has
   failed once would fail this unrelated call too. */
static void compute_but_garbage(lua_State *L, selector select, const void *subject,
                                const char *reason) {
  struct state *state = state_of(L);
  int most = state->may_have_lost_results ? 0 : MOST_WITHOUT_COLLECTING;
  if (count_selected(L, select, subject) > most && lua_gc(L, LUA_GCISRUNNING) > 0) {
    state->may_have_lost_results = false;
    lua_gc(L, LUA_GCCOLLECT);
  }
  compute_each(L, select, subject, reason);
}

struct demand {
  struct allocation *memory;
  const char *reason;
};

static int meet_demand(lua_State *L) {
  const struct demand *demand = lua_touserdata(L, 1);
  if (demand->memory->work)
    compute_each(L, select_result, demand->memory, demand->reason);
  else
    compute_but_garbage(L, select_readers, demand->memory, demand->reason);
  return 0;
}

/* Takes a demand and the state. Making the closure can fail too, so it is done under protection. */
static int call_meet_demand(lua_State *L) {
  lua_pushcclosure(L, meet_demand, 1);
  lua_insert(L, 1);
  lua_call(L, 1, 0);
  return 0;
}

/* Computes the memory if it is pending, and otherwise all that reads it. A finalizer may close its
   last array meanwhile, hence the reference. */
static void compute_around(lua_State *L, struct allocation *memory, const char *reason) {
  luaL_checkstack(L, 3, NULL);
  lua_pushcfunction(L, call_meet_demand);
  lua_pushlightuserdata(L, &(struct demand){memory, reason});
  lua_pushvalue(L, STATE_INDEX);
  resource_retain(&memory->resource);
  int status = lua_pcall(L, 2, 0, 0);
  resource_release(&memory->resource);
  if (status != LUA_OK)
    lua_error(L);
}

void compute_result(lua_State *L, struct allocation *pending, const char *reason) {
  if (pending->work)
    compute_around(L, pending, reason);
}

void compute_operands(lua_State *L, const struct allocation *retained, const char *reason) {
  compute_each(L, select_operands, retained, reason);
}

void compute_all_pending(lua_State *L, const char *reason) {
  compute_but_garbage(L, select_wanted, NULL, reason);
}

/* Whatever depends on an input does so through work that reads it directly. */
void clear_obstacle(lua_State *L, struct allocation *obstacle) {
  runtime_of(L)->obstacle = NULL;
  runtime_leave(runtime_of(L));
  if (obstacle->work || obstacle->reader_count > 0)
    compute_around(L, obstacle, obstacle->work ? "values are needed" : "an input may be written");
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
  state->may_have_lost_results = true; /* an error leaves it set, and the results uncomputed */
  compute_each(L, select_wanted, &tape, NULL);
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
