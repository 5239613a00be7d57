/* Has the Lua layer compute the work that fused functions have put off, as it is needed. */
#ifndef LUA_CUDA_FUSING_H
#define LUA_CUDA_FUSING_H

#include "binding/support/locals.h"
#include "runtime/memory/pending.h"

/* The number of the call whose tape takes the running coroutine's operations, or 0. */
static inline lua_Integer current_tape(lua_State *L) {
  if (!push_local(L, LOCAL_TAPE))
    return 0;
  lua_Integer tape = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return tape;
}

/* All of these call Lua. The reason is for cuda.explain. */
void compute_result(lua_State *L, struct allocation *pending, const char *reason);
void compute_operands(lua_State *L, const struct allocation *retained, const char *reason);
void compute_all_pending(lua_State *L, const char *reason);

/* Computes the memory if it is pending, and otherwise all that reads it. */
void clear_obstacle(lua_State *L, struct allocation *obstacle);

#endif
