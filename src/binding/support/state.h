/* What the module keeps for one Lua state, and the rule that every binding follows.

   A finalizer can run inside any Lua allocation, and close an argument that was already checked.
   So a binding first does all that can allocate, raise or call Lua; then it resolves its handles
   and calls the runtime, which never calls Lua; then it hands the result to require_ok. */
#ifndef LUA_CUDA_STATE_H
#define LUA_CUDA_STATE_H

#include "runtime/runtime.h"

#include <lauxlib.h>
#include <lua.h>

#if LUA_VERSION_NUM < 504
#error "lua-cuda needs Lua 5.4 or later: pass --lua-version=5.4 to luarocks"
#endif

enum type {
  TYPE_DEVICE,
  TYPE_LAUNCH_CONFIG,
  TYPE_PROGRAM,
  TYPE_KERNEL,
  TYPE_ARRAY,
  TYPE_STREAM,
  TYPE_EVENT,
  TYPE_GRAPH,
  TYPE_STRUCT,
  TYPE_TENSOR_MAP,
  TYPE_TEXTURE,
  TYPE_SURFACE,
  TYPE_WORK_QUEUE,
  TYPE_LUA_KERNEL,
  TYPE_RANDOM,
  TYPE_COMMUNICATOR,
  TYPE_COUNT
};

extern const char *const type_names[TYPE_COUNT];

/* Pushes a few words on an object, where they say more than its type's name. */
typedef const char *(*describer)(lua_State *L, const void *object);

/* What each coroutine has of its own. */
enum coroutine_local { LOCAL_STREAM, LOCAL_SCOPE, LOCAL_TAPE, LOCAL_RANGE, LOCAL_COUNT };

/* The user values of the state's userdata. */
enum state_value {
  VALUE_METATABLES = 1, /* one for each type, in order */
  VALUE_DEVICES = VALUE_METATABLES + TYPE_COUNT,
  VALUE_DEFAULT_STREAMS,
  VALUE_KEYS,
  VALUE_SHAPE_METATABLE,
  VALUE_SIZE_METATABLE,
  VALUE_COMPLEX_METATABLE,
  VALUE_HOLDER_METATABLE,
  VALUE_STEPS_IN_USE, /* by id, as pending work may outlive the plan that recorded it */
  VALUE_HOOKS,        /* core.hooks: the functions that the Lua layer gives the core to call */
  VALUE_NEWER_ERRORS,
  VALUE_OLDER_ERRORS,
  VALUE_LOCALS, /* a table by coroutine for each local, in order */
  VALUE_END = VALUE_LOCALS + LOCAL_COUNT
};

/* The option tables that are read often enough for their keys to be compared by address. */
enum key_set { KEYS_LAUNCH, KEYS_ARRAY, KEY_SET_COUNT };
#define MOST_KEYS_IN_SET 10

struct state {
  struct runtime *runtime; /* NULL once the Lua state is closing */
  int current_ordinal;
  int newer_error_count;
  int32_t last_step_id, steps_cleared_at;
  lua_Integer last_tape;
  bool may_have_lost_results; /* a fused function failed, and left garbage that is pending */
  bool is_profiling;
  const void *metatables[TYPE_COUNT];
  describer describers[TYPE_COUNT];
  const void *interned_keys[KEY_SET_COUNT][MOST_KEYS_IN_SET];
  size_t weight_after_step[WEIGHT_SORTS], weight_after_cycle[WEIGHT_SORTS];
  lua_Integer local_counts[LOCAL_COUNT]; /* how many coroutines may have each local */
  char module_folder[4096];              /* frames from here are not the caller's */
};

/* Every function of the module has the state as its first upvalue. */
#define STATE_INDEX lua_upvalueindex(1)

/* A Lua state has one of these for life, so `const` lets the compiler ask once. */
__attribute__((const, noinline)) struct state *state_of(lua_State *L);

static inline void push_state_value(lua_State *L, enum state_value value) {
  lua_getiuservalue(L, STATE_INDEX, (int)value);
}

static inline void push_hook(lua_State *L, const char *name) {
  push_state_value(L, VALUE_HOOKS);
  lua_getfield(L, -1, name);
  lua_remove(L, -2);
}

/* Adds functions to the table on top of the stack. */
static inline void set_functions(lua_State *L, const luaL_Reg *functions) {
  lua_pushvalue(L, STATE_INDEX);
  luaL_setfuncs(L, functions, 1);
}

static inline void push_function(lua_State *L, lua_CFunction function) {
  lua_pushvalue(L, STATE_INDEX);
  lua_pushcclosure(L, function, 1);
}

/* For hot paths: when it finds the object, it leaves a value on the stack, to save a call. */
static inline void *peek_object(lua_State *L, int index, enum type type) {
  void *object = lua_touserdata(L, index);
  if (!object || !lua_getmetatable(L, index))
    return NULL;
  if (lua_topointer(L, -1) == state_of(L)->metatables[type])
    return object;
  lua_pop(L, 1);
  return NULL;
}

static inline void *test_object(lua_State *L, int index, enum type type) {
  void *object = peek_object(L, index, type);
  if (object)
    lua_pop(L, 1);
  return object;
}

#endif
