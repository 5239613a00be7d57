/* Checks collectives, and queues those whose arrays NCCL can take as they are. lua/cuda/collectives
   copies any others. A call is six values: see `enum part`. */
#include "binding/arrays/array.h"
#include "binding/streams/current.h"
#include "binding/support/scratch.h"
#include "runtime/collectives/collective.h"

/* A call that has only one array gives it twice. In a group, each call also has its stream. */
enum part { WORLD, NAME, SOURCE, TARGET, OPERATOR, PEER, STREAM, PART_COUNT };

static const char *const names[] = {[ALL_REDUCE] = "all_reduce",
                                    [REDUCE] = "reduce",
                                    [REDUCE_SCATTER] = "reduce_scatter",
                                    [BROADCAST] = "broadcast",
                                    [ALL_GATHER] = "all_gather",
                                    [SEND] = "send",
                                    [RECV] = "recv",
                                    NULL};

static const char *const operator_names[] = {
    [NCCL_SUM] = "sum", [NCCL_PROD] = "prod", [NCCL_MAX] = "max",
    [NCCL_MIN] = "min", [NCCL_MEAN] = "mean", NULL};

/* A checked call. It points to objects, so it stays valid while Lua runs. */
struct call {
  enum collective_kind kind;
  const struct object *world, *stream;
  const struct array *source, *target; /* NULL for one that this rank does not use */
  lua_Integer length;                  /* of the shorter */
  enum dtype dtype;
  enum nccl_operator op;
  int peer;
};

static bool reduces(enum collective_kind kind) {
  return kind == ALL_REDUCE || kind == REDUCE || kind == REDUCE_SCATTER;
}

/* What NCCL reduces the dtype as, or -1 if it must be widened first. */
static int reduced_type(enum dtype dtype) {
  switch (dtype_is_complex(dtype) ? dtypes[dtype].component : dtype) {
  case DTYPE_INT8:
    return NCCL_INT8;
  case DTYPE_BOOL:
  case DTYPE_UINT8:
    return NCCL_UINT8;
  case DTYPE_INT32:
    return NCCL_INT32;
  case DTYPE_UINT32:
    return NCCL_UINT32;
  case DTYPE_INT64:
    return NCCL_INT64;
  case DTYPE_UINT64:
    return NCCL_UINT64;
  case DTYPE_FLOAT16:
    return NCCL_FLOAT16;
  case DTYPE_BFLOAT16:
    return NCCL_BFLOAT16;
  case DTYPE_FLOAT32:
    return NCCL_FLOAT32;
  case DTYPE_FLOAT64:
    return NCCL_FLOAT64;
  default:
    return -1;
  }
}

/* What to do instead, if the dtype cannot be reduced that way. */
static const char *advice_on(enum dtype dtype, enum nccl_operator op) {
  if (dtype == DTYPE_BOOL)
    return op == NCCL_MAX || op == NCCL_MIN
               ? NULL
               : "use \"max\" for any and \"min\" for all, or convert it with astype";
  if (dtype_is_complex(dtype))
    return op == NCCL_SUM || op == NCCL_MEAN ? NULL : "use \"sum\" or \"mean\"";
  bool is_possible = dtype_is_float(dtype) ? dtypes[dtype].size > 1 : op != NCCL_MEAN;
  return is_possible ? NULL : "convert it first, as with a:astype(\"float32\")";
}

static void check_lengths(lua_State *L, const struct call *call, int size) {
  const char *name = names[call->kind];
  long long source = call->source->length, target = call->target->length;
  if (call->target->dtype != call->dtype)
    raise_error(L, "%s: the array is %s, and out is %s", name, dtype_names[call->dtype],
                dtype_names[call->target->dtype]);
  if (call->kind == ALL_GATHER && (target % size != 0 || target / size != source))
    raise_error(L, "%s: out has %lld elements, and must have %d x %lld, for all the ranks", name,
                target, size, source);
  if (call->kind == REDUCE_SCATTER && (source % size != 0 || source / size != target))
    raise_error(L, "%s: the array has %lld elements, and must have %d x %lld, for each rank's out",
                name, source, size, target);
  if (call->kind != ALL_GATHER && call->kind != REDUCE_SCATTER && source != target)
    raise_error(L, "%s: the array has %lld elements, and out has %lld", name, source, target);
}

static void check_place(lua_State *L, const struct call *call, const struct array *array) {
  const struct communicator *world = resolve(L, call->world, TYPE_COMMUNICATOR);
  const struct allocation *memory = resolve_array(L, array);
  if (memory->kind == MEMORY_HOST)
    raise_error(L, "%s: a host array is out of the GPU's reach: copy it with cuda.device_array(a)",
                names[call->kind]);
  if (memory->kind == MEMORY_DEVICE && memory->device != world->device)
    raise_error(L, "%s: the array is on device %d, and rank %d on device %d", names[call->kind],
                memory->device->ordinal, world->rank, world->device->ordinal);
}

static int check_peer(lua_State *L, int index, enum collective_kind kind, int size) {
  static const char *const whats[] = {[REDUCE] = "reduce: root",
                                      [BROADCAST] = "broadcast: root",
                                      [SEND] = "send: rank",
                                      [RECV] = "recv: rank"};
  return whats[kind] ? (int)check_integer(L, index, whats[kind], 0, size - 1) : 0;
}

/* Its parts are on the stack from `base` on. */
static void check_call(lua_State *L, int base, struct call *call) {
  call->world = check_object(L, base + WORLD, TYPE_COMMUNICATOR, NULL);
  call->kind = check_name(L, base + NAME, "collective", names);
  const char *name = names[call->kind];
  const struct communicator *world = resolve(L, call->world, TYPE_COMMUNICATOR);
  int rank = world->rank, size = world->keeper->size;
  call->stream = NULL;
  call->source = check_array(L, base + SOURCE, name);
  call->target = check_array(L, base + TARGET, name);
  call->dtype = call->source->dtype;
  call->op = lua_isnil(L, base + OPERATOR) ? NCCL_SUM
                                           : check_name(L, base + OPERATOR, name, operator_names);
  call->peer = check_peer(L, base + PEER, call->kind, size);
  call->length = call->kind == ALL_GATHER ? call->source->length : call->target->length;
  const char *advice = reduces(call->kind) ? advice_on(call->dtype, call->op) : NULL;
  if (advice)
    raise_error(L, "%s: cannot take the %s of %s array: %s", name, operator_names[call->op],
                dtypes[call->dtype].with_article, advice);
  check_lengths(L, call, size);
  check_place(L, call, call->source);
  check_place(L, call, call->target);
  bool is_root = call->peer == rank;
  if (call->kind == RECV || (call->kind == BROADCAST && !is_root))
    call->source = NULL;
  else if (call->kind == SEND || call->kind == BROADCAST || (call->kind == REDUCE && !is_root))
    call->target = NULL;
  if (call->target)
    check_writable(L, call->target, name);
}

static struct span span_of(lua_State *L, const struct array *array) {
  return array ? resolve_contiguous(L, array, "a collective") : (struct span){0};
}

/* Whatever is only moved goes as bytes, so it may have any dtype. */
static struct collective resolve_call(lua_State *L, const struct call *call) {
  size_t parts = dtype_is_complex(call->dtype) ? 2 : 1;
  bool is_typed = reduces(call->kind);
  return (struct collective){
      .kind = call->kind,
      .communicator = resolve(L, call->world, TYPE_COMMUNICATOR),
      .source = span_of(L, call->source),
      .target = span_of(L, call->target),
      .count = (size_t)call->length * (is_typed ? parts : dtypes[call->dtype].size),
      .type = is_typed ? (enum nccl_type)reduced_type(call->dtype) : NCCL_UINT8,
      .op = call->op,
      .peer = call->peer};
}

static bool needs_copy(lua_State *L, const struct call *call, const struct array *array) {
  return array && (!array->contiguous || resolve_array(L, array)->kind != MEMORY_DEVICE ||
                   (reduces(call->kind) && reduced_type(call->dtype) < 0));
}

static bool source_needs_copy(lua_State *L, const struct call *call) {
  if (needs_copy(L, call, call->source))
    return true;
  if (call->source == call->target || needs_copy(L, call, call->target))
    return false;
  const struct collective collective = resolve_call(L, call);
  return !collective_overlaps_safely(&collective);
}

static bool is_direct(lua_State *L, const struct call *call) {
  return !source_needs_copy(L, call) && !needs_copy(L, call, call->target);
}

static bool try_calls(lua_State *L, const char *name, const struct call *calls, size_t count,
                      struct collective *list) {
  note_operation(L, name);
  size_t kept = 0;
  for (const struct call *call = calls; call < calls + count; call++) {
    struct collective *next = &list[kept];
    *next = resolve_call(L, call);
    next->stream = call->stream ? resolve(L, call->stream, TYPE_STREAM)
                                : implicit_stream(L, next->communicator->device);
    if (!next->stream)
      return false;
    kept += call->length > 0;
  }
  return collectives_run(list, kept);
}

/* With no other thread to make the matching call, one outside a group would wait for ever. */
static void check_alone(lua_State *L, const struct call *call) {
  const struct communicator *world = resolve(L, call->world, TYPE_COMMUNICATOR);
  if (world->keeper->seat_count > 1)
    raise_error(L, "%s: this process has %d ranks, whose calls must be together in a group",
                names[call->kind], world->keeper->seat_count);
  if ((call->kind == SEND || call->kind == RECV) && call->peer == world->rank)
    raise_error(L, "%s: rank %d is this one, so the send and the recv must be together in a group",
                names[call->kind], world->rank);
}

/* For a call outside a group. Gives false, and does nothing, if an array must be copied. */
static int core_try_collective(lua_State *L) {
  struct call call;
  struct collective collective;
  lua_settop(L, STREAM);
  check_call(L, 1, &call);
  check_alone(L, &call);
  bool runs = is_direct(L, &call);
  const char *name = names[call.kind];
  if (runs)
    require_ok(L, runtime_of(L), name, WITH_RETRY(L, try_calls(L, name, &call, 1, &collective)));
  lua_pushboolean(L, runs);
  return 1;
}

static void push_treatment(lua_State *L, const struct array *array, bool is_copied) {
  if (!array)
    lua_pushliteral(L, "unused");
  else
    lua_pushstring(L, is_copied ? "copied" : "direct");
}

/* Says how the source, and the target, are to be treated. */
static int core_check_collective(lua_State *L) {
  struct call call;
  lua_settop(L, STREAM);
  check_call(L, 1, &call);
  push_treatment(L, call.source, source_needs_copy(L, &call));
  push_treatment(L, call.target, needs_copy(L, &call, call.target));
  return 2;
}

/* (name, a list of calls that need no copies), which keeps their objects alive. */
static int core_run_collectives(lua_State *L) {
  const char *name = check_text(L, 1, "name");
  luaL_checktype(L, 2, LUA_TTABLE);
  size_t count = lua_rawlen(L, 2);
  struct call *calls = push_scratch(L, count * sizeof *calls);
  struct collective *list = push_scratch(L, count * sizeof *list);
  int top = lua_gettop(L), base = top + 2;
  for (size_t i = 0; i < count; i++, lua_settop(L, top)) {
    luaL_argcheck(L, lua_rawgeti(L, 2, (lua_Integer)i + 1) == LUA_TTABLE, 2, "not a call");
    for (int part = 0; part < PART_COUNT; part++)
      lua_rawgeti(L, top + 1, part + 1);
    check_call(L, base, &calls[i]);
    calls[i].stream = check_object(L, base + STREAM, TYPE_STREAM, name);
    luaL_argcheck(L, is_direct(L, &calls[i]), 2, "an array must be copied");
  }
  require_ok(L, runtime_of(L), name, WITH_RETRY(L, try_calls(L, name, calls, count, list)));
  return 0;
}

void collectives_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"try_collective", core_try_collective},
                                       {"check_collective", core_check_collective},
                                       {"run_collectives", core_run_collectives},
                                       {NULL, NULL}};
  set_functions(L, functions);
}
