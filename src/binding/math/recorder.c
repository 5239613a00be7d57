/* The plan of an operation in a fused function: it gives a pending array, and does no work. */
#include "binding/arrays/array.h"
#include "binding/arrays/dtype.h"
#include "binding/math/fusing.h"
#include "binding/streams/current.h"

/* What a recorder needs of a cuda.fusion.Step, which is its user value. */
struct step {
  int32_t id;
  int size, most_size;
  enum dtype dtype;
  struct shape shape;
  int operand_count;
  struct step_operand {
    bool is_array;
    enum dtype dtype;
  } operands[];
};

/* A recorder's upvalues, after the state. */
#define STEP_INDEX lua_upvalueindex(2)
#define DECLINE_INDEX lua_upvalueindex(3)

/* After this many new steps, those that no plan has any more are let go. */
enum { MOST_STEPS_IN_USE = 4096 };

/* Whether the array differs from the step's result only by axes of extent 1. */
static bool is_whole_result(const struct array *array, const struct step *step) {
  if (!array->contiguous || array->dtype != step->dtype || array->length != step->shape.length)
    return false;
  for (int own = 0, other = 0; own < array->rank; own++) {
    while (array->extents[own] > 1 && step->shape.extents[other] == 1)
      other++;
    if (array->extents[own] > 1 && array->extents[own] != step->shape.extents[other++])
      return false;
  }
  return true;
}

/* Computes the operands that cannot share the step's kernel. False if a number does not fit. */
static bool prepare_operands(lua_State *L, const struct step *step, lua_Integer tape) {
  for (int i = 0; i < step->operand_count; i++) {
    struct element number;
    if (!step->operands[i].is_array) {
      if (!to_element(L, i + 1, step->operands[i].dtype, &number))
        return false;
      continue;
    }
    const struct array *array = check_array(L, i + 1, "operand");
    struct allocation *memory = resolve_array(L, array);
    if (memory->work && memory->work->tape != tape)
      compute_result(L, memory, "another call reads a result");
    else if (memory->work && !is_whole_result(array, memory->work->step))
      compute_result(L, memory, "a view of a result is read");
  }
  return true;
}

static struct work *push_pending(lua_State *L, const struct step *step, lua_Integer tape) {
  struct array *result = push_array(L, step->dtype, &step->shape);
  join_scope(L);
  push_state_value(L, VALUE_STEPS_IN_USE);
  lua_pushvalue(L, STEP_INDEX);
  lua_rawseti(L, -2, step->id);
  lua_pop(L, 1);
  for (int i = 0; i < step->operand_count; i++) /* so that nothing raises with the work half made */
    if (step->operands[i].is_array)
      resolve_array(L, lua_touserdata(L, i + 1));
  struct allocation *pending =
      pending_new(current_device(L), array_bytes(result), step->operand_count);
  adopt(L, result, NULL, pending);
  struct work *work = pending->work;
  work->step = step;
  work->step_id = step->id;
  work->tape = tape;
  work->size = work->own_size = step->size;
  for (int i = 0; i < step->operand_count; i++) {
    const struct array *array = step->operands[i].is_array ? lua_touserdata(L, i + 1) : NULL;
    if (array)
      pending_read(work, i, (struct allocation *)array->object.resource, array->offset);
    else
      to_element(L, i + 1, step->operands[i].dtype, &work->operands[i].number);
  }
  return work;
}

static int record(lua_State *L) {
  const struct step *step = lua_touserdata(L, STEP_INDEX);
  lua_Integer tape = current_tape(L);
  if (!tape || lua_gettop(L) < step->operand_count || !prepare_operands(L, step, tape)) {
    lua_pushvalue(L, DECLINE_INDEX);
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
  }
  struct work *work = push_pending(L, step, tape);
  /* The size so far counts shared operands twice, so it is measured before the kernel is cut. */
  if (work->size > step->most_size)
    work_measure(work);
  if (work->size > step->most_size) {
    work->size = step->size;
    const struct allocation *result = work->result;
    const char *format = "a kernel takes at most %d operations, or fewer costly ones";
    compute_operands(L, result, lua_pushfstring(L, format, step->most_size));
    lua_pop(L, 1);
  }
  return 1;
}

static int core_recorder(lua_State *L) {
  enum { STEP = 1, MOST_SIZE, DECLINE, OPERANDS, MADE };
  lua_settop(L, DECLINE);
  lua_getfield(L, STEP, "operands");
  int count = (int)lua_rawlen(L, OPERANDS);
  struct step *step =
      lua_newuserdatauv(L, sizeof *step + (size_t)count * sizeof *step->operands, 1);
  step->operand_count = count;
  step->id = ++state_of(L)->last_step_id;
  lua_getfield(L, STEP, "size");
  step->size = (int)check_integer(L, -1, "size", 1, INT16_MAX);
  step->most_size = (int)check_integer(L, MOST_SIZE, "size", 1, 1000);
  step->dtype = dtype_field(L, STEP, "dtype");
  lua_getfield(L, STEP, "shape");
  check_shape_list(L, lua_gettop(L), &step->shape, 0);
  finish_shape(L, &step->shape, step->dtype);
  for (int i = 0; i < count; i++) {
    lua_settop(L, MADE);
    lua_rawgeti(L, OPERANDS, i + 1);
    step->operands[i].is_array = lua_getfield(L, MADE + 1, "strides") != LUA_TNIL;
    step->operands[i].dtype = dtype_field(L, MADE + 1, "dtype");
  }
  lua_pushvalue(L, STEP);
  lua_setiuservalue(L, MADE, 1);
  lua_pushvalue(L, STATE_INDEX);
  lua_pushvalue(L, MADE);
  lua_pushvalue(L, DECLINE);
  lua_pushcclosure(L, record, 3);
  return 1;
}

static int core_step(lua_State *L) {
  push_state_value(L, VALUE_STEPS_IN_USE);
  if (lua_rawgeti(L, -1, luaL_checkinteger(L, 1)) == LUA_TUSERDATA)
    lua_getiuservalue(L, -1, 1);
  return 1;
}

/* Pending work points into its step, so the table of steps in use anchors them. It can start afresh
   only when nothing is pending, and making the new table may run a finalizer that adds work. */
static void forget_steps(lua_State *L) {
  lua_newtable(L);
  if (list_empty(&runtime_of(L)->pending)) {
    lua_setiuservalue(L, STATE_INDEX, VALUE_STEPS_IN_USE);
    state_of(L)->steps_cleared_at = state_of(L)->last_step_id;
  } else {
    lua_pop(L, 1);
  }
}

static int core_start_tape(lua_State *L) {
  struct state *state = state_of(L);
  if (state->last_step_id - state->steps_cleared_at > MOST_STEPS_IN_USE)
    forget_steps(L);
  lua_Integer tape = ++state->last_tape;
  lua_pushinteger(L, tape);
  swap_local(L, LOCAL_TAPE);
  lua_pushinteger(L, tape);
  return 1;
}

void recorder_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"recorder", core_recorder},
                                       {"step", core_step},
                                       {"start_tape", core_start_tape},
                                       {NULL, NULL}};
  set_functions(L, functions);
  forget_steps(L);
}
