/* Calling the runtime again, once Lua has removed what made it fail. */
#ifndef LUA_CUDA_BINDING_SUPPORT_RETRY_H
#define LUA_CUDA_BINDING_SUPPORT_RETRY_H

#include "binding/profiling/origin.h"
#include "binding/support/errors.h"

/* After a call into the runtime failed, says whether to try again. If pending work was in the way,
   it runs that. The first time that memory was lacking, it frees all that it can. */
bool prepare_retry(lua_State *L, bool *has_made_room);

/* For every call that may need memory or an array's values. Lua runs between the evaluations of
   `attempt`, so it must resolve its objects itself. All work is queued in here, so this is also
   where a profile learns its line. */
#define WITH_RETRY(L, attempt)                                                                     \
  ({                                                                                               \
    bool succeeded = false, has_made_room = false;                                                 \
    do                                                                                             \
      succeeded = (note_origin(L), (attempt));                                                     \
    while (!succeeded && prepare_retry(L, &has_made_room));                                        \
    succeeded;                                                                                     \
  })

#endif
