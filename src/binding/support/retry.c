#include "binding/support/retry.h"

#include "binding/math/fusing.h"
#include "binding/support/collector.h"
#include "runtime/reclaim.h"

bool prepare_retry(lua_State *L, bool *has_made_room) {
  struct runtime *runtime = runtime_of(L);
  if (runtime->obstacle) {
    clear_obstacle(L, runtime->obstacle);
    return true;
  }
  if (*has_made_room || runtime->result != CUDA_ERROR_OUT_OF_MEMORY)
    return false;
  *has_made_room = true;
  runtime_leave(runtime);
  collect_fully(L);
  return reclaim_for_retry(runtime);
}
