/* Arrays whose work a fused function has put off: see lua/cuda/math/fusion/tape.lua. */
#ifndef LUA_CUDA_FUSING_H
#define LUA_CUDA_FUSING_H

#include "binding/support/locals.h"

struct allocation;

/* Whether the running coroutine's operations are being put off. */
static inline bool is_fusing(lua_State *L) {
  bool has_tape = push_local(L, LOCAL_TAPE);
  lua_pop(L, has_tape);
  return has_tape;
}

/* Ties the view on top of the stack to the node of its pending memory. */
void join_node(lua_State *L, lua_Integer number);

/* These call Lua. The first runs the work that gives `obstacle` its values, or that reads it. */
void run_pending(lua_State *L, struct allocation *obstacle);
void run_all_pending(lua_State *L);

#endif
