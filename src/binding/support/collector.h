/* Lua's collector sees only small userdata, and not the memory behind them. */
#ifndef LUA_CUDA_COLLECTOR_H
#define LUA_CUDA_COLLECTOR_H

#include "binding/support/errors.h"

/* Runs the collector if the weight of the live resources has grown enough. */
void pace_collector(lua_State *L);

/* After a call into the runtime failed: if it lacked memory, collects garbage, frees all that can
   be freed, and says to try again. */
bool make_room(lua_State *L);

/* For every call that may need memory. Finalizers run between the two evaluations of `attempt`, so
   it must resolve its objects itself. */
#define WITH_RETRY(L, attempt)                                                                     \
  ({                                                                                               \
    bool succeeded = false;                                                                        \
    for (int tries = 0; !succeeded && tries < 2 && (tries == 0 || make_room(L)); tries++)          \
      succeeded = (attempt);                                                                       \
    succeeded;                                                                                     \
  })

#endif
