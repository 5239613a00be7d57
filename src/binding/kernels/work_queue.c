/* The WorkQueue type. */
#include "runtime/kernels/work_queue.h"

#include "binding/support/object.h"

static int core_work_queue(lua_State *L) {
  bool hardware = check_boolean(L, 1, "hardware");
  struct object *object = push_object(L, TYPE_WORK_QUEUE, sizeof *object, 0);
  return adopt(L, object, "WorkQueue", work_queue_new(runtime_of(L), hardware));
}

static int get_hardware(lua_State *L) {
  lua_pushboolean(L, ((struct work_queue *)resolve_self(L, TYPE_WORK_QUEUE))->hardware);
  return 1;
}

void work_queue_open(lua_State *L) {
  static const luaL_Reg fields[] = {{"hardware", get_hardware}, {NULL, NULL}};
  set_functions(L, (luaL_Reg[]){{"work_queue", core_work_queue}, {NULL, NULL}});
  define_class(L, &(struct class){TYPE_WORK_QUEUE, .fields = fields, .close = object_close});
}
