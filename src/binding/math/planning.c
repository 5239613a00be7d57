/* What array math needs at every call. It is planned in Lua, once for each signature: see
   lua/cuda/math/operation.lua. */
#include "binding/arrays/constructors.h"
#include "binding/math/fusing.h"
#include "binding/streams/partition.h"

enum { WIDEST_ACCESS = 16, LONGEST_SIGNATURE = 1024, DEEPEST_TABLE = 2 };

/* All that a plan depends on, as bytes. Most are short enough for Lua to intern, so a steady loop
   allocates nothing for them. */
struct signature {
  size_t size;
  bool is_incomplete;
  char bytes[LONGEST_SIGNATURE];
};

static void add_bytes(struct signature *signature, const void *bytes, size_t size) {
  if (size > LONGEST_SIGNATURE - signature->size) {
    signature->is_incomplete = true;
    return;
  }
  memcpy(signature->bytes + signature->size, bytes, size);
  signature->size += size;
}

static void add_byte(struct signature *signature, int byte) {
  add_bytes(signature, &(char){(char)byte}, 1);
}

/* Seven bits to a byte. */
static void add_integer(struct signature *signature, lua_Integer integer) {
  lua_Unsigned rest = (lua_Unsigned)integer;
  for (; rest > 0x7f; rest >>= 7)
    add_byte(signature, (int)(rest & 0x7f) | 0x80);
  add_byte(signature, (int)rest);
}

/* An array may move to another block before its first use, but every block is aligned. */
static int misalignment(const struct allocation *memory, const struct array *array) {
  return (int)(((uintptr_t)memory->address + array->offset) % WIDEST_ACCESS);
}

static void add_array(lua_State *L, struct signature *signature, const struct array *array) {
  const struct allocation *memory = resolve_array(L, array);
  const char header[] = {
      (char)(array->dtype | memory->kind << 5),
      (char)(memory->kind == MEMORY_DEVICE ? memory->device->ordinal : 0),
      (char)(misalignment(memory, array) | array->read_only << 4 | array->contiguous << 5),
      (char)array->rank};
  add_bytes(signature, header, sizeof header);
  for (int i = 0; i < (array->contiguous ? 1 : 2) * array->rank; i++)
    add_integer(signature, array->extents[i]);
}

static void add_value(lua_State *L, struct signature *signature, int index, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_TABLE bounds it */
static void add_table(lua_State *L, struct signature *signature, int index, int depth) {
  int top = lua_gettop(L);
  if (depth > DEEPEST_TABLE || (!is_shape_table(L, index) && lua_getmetatable(L, index)))
    signature->is_incomplete = true;
  for (lua_pushnil(L); !signature->is_incomplete && lua_next(L, index); lua_pop(L, 1)) {
    add_value(L, signature, top + 1, depth + 1);
    add_value(L, signature, top + 2, depth + 1);
  }
  lua_settop(L, top);
  add_byte(signature, LUA_TNONE);
}

/* At depth 0 it is an operand, whose value a plan takes as it runs. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_value(lua_State *L, struct signature *signature, int index, int depth) {
  int type = lua_type(L, index);
  bool is_integer = type == LUA_TNUMBER && lua_isinteger(L, index);
  add_byte(signature, is_integer ? LUA_NUMTYPES : type);
  const struct array *array = type == LUA_TUSERDATA ? test_object(L, index, TYPE_ARRAY) : NULL;
  if (array) {
    add_array(L, signature, array);
  } else if (type == LUA_TNIL || (depth == 0 && type != LUA_TUSERDATA)) {
    return;
  } else if (is_integer || type == LUA_TBOOLEAN) {
    add_integer(signature, is_integer ? lua_tointeger(L, index) : lua_toboolean(L, index));
  } else if (type == LUA_TNUMBER) {
    add_bytes(signature, &(lua_Number){lua_tonumber(L, index)}, sizeof(lua_Number));
  } else if (type == LUA_TSTRING) {
    add_integer(signature, (lua_Integer)lua_rawlen(L, index));
    add_bytes(signature, lua_tostring(L, index), lua_rawlen(L, index));
  } else if (type == LUA_TTABLE) {
    add_table(L, signature, index, depth);
  } else {
    signature->is_incomplete = true;
  }
}

/* Pushes false if an argument cannot be told from others. */
static void push_signature(lua_State *L, lua_Integer operand_count) {
  struct signature signature;
  signature.size = 0;
  signature.is_incomplete = false;
  add_integer(&signature, 2 * current_ordinal(L) + (current_tape(L) != 0));
  add_integer(&signature, partition_number(confined_stream(L)));
  for (int index = 1, top = lua_gettop(L); index <= top; index++)
    add_value(L, &signature, index, index > operand_count);
  if (signature.is_incomplete)
    lua_pushboolean(L, false);
  else
    lua_pushlstring(L, signature.bytes, signature.size);
}

/* The upvalues of an operation, after the state. */
#define OPERAND_COUNT_INDEX lua_upvalueindex(2)
#define PLANS_INDEX lua_upvalueindex(3)
#define PLANNER_INDEX lua_upvalueindex(4)

static int run_operation(lua_State *L) {
  int count = lua_gettop(L);
  push_signature(L, lua_tointeger(L, OPERAND_COUNT_INDEX));
  lua_pushvalue(L, -1);
  if (lua_rawget(L, PLANS_INDEX) == LUA_TNIL) {
    luaL_checkstack(L, count + 2, NULL);
    lua_pushvalue(L, PLANNER_INDEX);
    for (int index = 0; index <= count; index++)
      lua_pushvalue(L, index > 0 ? index : count + 1);
    lua_call(L, count + 1, 1);
  }
  lua_insert(L, 1);
  lua_settop(L, count + 1);
  lua_call(L, count, LUA_MULTRET);
  return lua_gettop(L);
}

static int core_operation(lua_State *L) {
  lua_settop(L, 3);
  luaL_checktype(L, 2, LUA_TTABLE);
  lua_pushvalue(L, STATE_INDEX);
  lua_insert(L, 1);
  lua_pushcclosure(L, run_operation, 4);
  return 1;
}

static int core_misalignment(lua_State *L) {
  const struct array *array = check_own_array(L);
  lua_pushinteger(L, misalignment(resolve_array(L, array), array));
  return 1;
}

static struct span bounds_of(lua_State *L, const struct array *array) {
  struct view view;
  resolve_view(L, array, &view);
  return view_bounds(&view);
}

static bool are_same_elements(lua_State *L, const struct array *a, const struct array *b) {
  struct span first = resolve_origin(L, a), second = resolve_origin(L, b);
  return span_address(&first) == span_address(&second) && first.size == second.size &&
         a->rank == b->rank &&
         memcmp(a->extents, b->extents, 2 * (size_t)a->rank * sizeof *a->extents) == 0;
}

/* Whether writing an element of the first array can change another position of the second. An array
   is not entangled with itself, so an elementwise loop may work in place. */
static int core_is_entangled(lua_State *L) {
  const struct array *target = check_own_array(L), *source = test_object(L, 2, TYPE_ARRAY);
  if (!source || are_same_elements(L, target, source))
    return 0;
  struct span written = bounds_of(L, target), read = bounds_of(L, source);
  lua_pushboolean(L, spans_overlap(&written, &read));
  return 1;
}

/* Whether the first array may share memory with any array among the other arguments. */
static int core_overlaps(lua_State *L) {
  struct span written = bounds_of(L, check_own_array(L));
  bool overlaps = false;
  for (int index = 2, top = lua_gettop(L); index <= top && !overlaps; index++) {
    const struct array *other = test_object(L, index, TYPE_ARRAY);
    if (other) {
      struct span read = bounds_of(L, other);
      overlaps = spans_overlap(&written, &read);
    }
  }
  lua_pushboolean(L, overlaps);
  return 1;
}

struct result_type {
  enum memory_kind kind;
  enum dtype dtype;
  struct shape shape;
};

static int make_array(lua_State *L) {
  const struct result_type *type = lua_touserdata(L, lua_upvalueindex(2));
  push_new_array(L, type->kind, type->dtype, &type->shape, false);
  return 1;
}

static int core_array_maker(lua_State *L) {
  lua_settop(L, 3);
  lua_pushvalue(L, STATE_INDEX);
  struct result_type *type = lua_newuserdatauv(L, sizeof *type, 0);
  type->kind = check_name(L, 1, "kind", memory_kind_names);
  type->dtype = check_dtype(L, 2);
  check_shape_list(L, 3, &type->shape, 0);
  finish_shape(L, &type->shape, type->dtype);
  lua_pushcclosure(L, make_array, 2);
  return 1;
}

void planning_open(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"operation", core_operation},       {"misalignment", core_misalignment},
      {"is_entangled", core_is_entangled}, {"overlaps", core_overlaps},
      {"array_maker", core_array_maker},   {NULL, NULL}};
  set_functions(L, functions);
  lua_pushinteger(L, WIDEST_ACCESS);
  lua_setfield(L, -2, "WIDEST_ACCESS");
}
