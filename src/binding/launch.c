/* A launch: from the call's arguments to the runtime. */
#include "binding/device.h"
#include "binding/kernel.h"
#include "binding/launch_config.h"
#include "runtime/work_queue.h"

enum { CONFIG_INDEX = 2 };

SLOW_PATH static void *check_launch_object(lua_State *L, int index, enum type type) {
  return check_object(L, index, type, "launch");
}

static void *launch_object(const struct launch_call *call, int index, enum type type) {
  int user_value_count = type == TYPE_KERNEL ? KERNEL_USER_VALUES : 0;
  void *object =
      LIKELY(call->slots)
          ? slot_userdata(call->slots + index, call->state->metatables[type], user_value_count)
          : NULL;
  return LIKELY(object) ? object : check_launch_object(call->L, index, type);
}

static const struct launch_config *read_config(struct launch_call *call,
                                               struct launch_config *storage) {
  const struct launch_config *config =
      LIKELY(call->slots) ? launch_config_in_place(call->state, call->slots + CONFIG_INDEX, storage)
                          : NULL;
  if (LIKELY(config))
    return config;
  config = check_launch_config(call->L, CONFIG_INDEX, storage, true);
  if (call->slots)
    call->slots = slots_of(call->L); /* the collector may have moved the stack */
  return config;
}

SLOW_PATH static void plan_anew(lua_State *L, struct kernel *kernel,
                                const struct launch_config *config) {
  forget_plan(kernel);
  require_admitted(L, kernel, launch_plan(&kernel->plan, kernel->function, config));
  kernel->planned = *config;
}

SLOW_PATH static bool launch_with_queue(struct kernel *kernel, struct stream *stream) {
  forget_plan(kernel); /* the queue changes its grid */
  return work_queue_launch(kernel->queue, kernel->queue_value, &kernel->plan, stream,
                           kernel->values, kernel->uses, kernel->use_count);
}

static inline int launch_from(lua_State *L, bool names_stream) {
  const struct slot *slots = slots_of(L);
  int first_argument = names_stream ? 4 : 3;
  int count = (LIKELY(slots) ? slot_count(L, slots) : lua_gettop(L)) - first_argument + 1;
  struct launch_call call = {
      .L = L,
      .state = LIKELY(slots) ? state_in_place(slots) : state_of(L),
      .slots = LIKELY(count >= 0) ? slots : NULL, /* those past the top hold stale values */
      .kernel_index = names_stream ? 3 : 1,
      .first_argument = first_argument};
  const struct object *named = names_stream ? launch_object(&call, 1, TYPE_STREAM) : NULL;
  struct kernel *kernel = launch_object(&call, call.kernel_index, TYPE_KERNEL);
  resolve_in(L, call.state, kernel, TYPE_KERNEL);
  struct launch_config storage;
  const struct launch_config *config = read_config(&call, &storage);
  /* From here on, only an error may run the collector. */
  if (count != kernel->parameter_count)
    raise_error(L, "%s: expected %d argument%s after the launch configuration, got %d",
                kernel->name, kernel->parameter_count, kernel->parameter_count == 1 ? "" : "s",
                count);
  struct stream *stream = named ? resolve_in(L, call.state, named, TYPE_STREAM)
                                : implicit_stream(L, current_device_in(L, call.state));
  function_on(L, call.state, kernel, stream->device);
  read_arguments(&call, kernel, stream->device);
  if (!LIKELY(launch_configs_equal(config, &kernel->planned)))
    plan_anew(L, kernel, config);
  require_admitted(L, kernel,
                   LIKELY(!kernel->queue) ? launch(&kernel->plan, stream, kernel->values,
                                                   kernel->uses, kernel->use_count)
                                          : launch_with_queue(kernel, stream));
  return 0;
}

/* Each is one stretch of code, as calls and jumps are dear between launches of the driver. */
__attribute__((flatten)) int kernel_call(lua_State *L) { return launch_from(L, false); }

__attribute__((flatten)) int launch_on_stream(lua_State *L) { return launch_from(L, true); }
