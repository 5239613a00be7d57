/* A launch: from the call's arguments to the runtime. */
#include "binding/kernels/launch.h"

#include "binding/kernels/launch_config.h"
#include "binding/kernels/structs.h"
#include "binding/lua_kernels/lua_kernel.h"
#include "runtime/kernels/work_queue.h"

static bool use_plan_for(struct kernel *kernel, const struct launch_config *config) {
  if (launch_configs_equal(config, &kernel->planned))
    return true;
  forget_plan(kernel);
  if (!launch_plan(&kernel->plan, kernel->function, config))
    return false;
  kernel->planned = *config;
  return true;
}

static bool launch_with_queue(struct kernel *kernel, struct stream *stream) {
  forget_plan(kernel); /* the queue changes its grid */
  return work_queue_launch(kernel->queue, kernel->queue_value, &kernel->plan, stream,
                           kernel->values, kernel->uses, kernel->use_count);
}

/* Only raising an error can run a finalizer in here, so what it resolves stays valid. */
static bool try_launch(lua_State *L, const struct launch_call *call,
                       const struct object *named_stream) {
  struct kernel *kernel = call->kernel;
  struct stream *stream = stream_of_launch(L, named_stream);
  if (!stream || !bind_function(L, kernel, stream->device))
    return false;
  runtime_leave(stream->device->runtime); /* as reading an argument may raise an error */
  if (!read_arguments(L, call, stream) || !use_plan_for(kernel, call->config))
    return false;
  if (kernel->plan.is_empty)
    return true;
  return kernel->queue
             ? launch_with_queue(kernel, stream)
             : launch(&kernel->plan, stream, kernel->values, kernel->uses, kernel->use_count);
}

void launch_kernel(lua_State *L, const struct launch_call *call, int count,
                   const struct object *named_stream) {
  struct kernel *kernel = call->kernel;
  check_argument_count(L, kernel->name, kernel->parameter_count, count);
  if (kernel->takes_structs)
    prepare_structs(L, call);
  require_ok(L, runtime_of(L), kernel->name, WITH_RETRY(L, try_launch(L, call, named_stream)));
}

static int launch_from(lua_State *L, const struct object *named_stream, int kernel_index) {
  int first_argument = first_argument_after(kernel_index);
  int count = lua_gettop(L) - first_argument + 1;
  struct kernel *kernel = test_object(L, kernel_index, TYPE_KERNEL);
  if (!kernel && test_object(L, kernel_index, TYPE_LUA_KERNEL))
    return launch_lua_kernel(L, named_stream, kernel_index);
  if (!kernel)
    raise_wrong_object(L, kernel_index, TYPE_KERNEL, "launch");
  resolve(L, kernel, TYPE_KERNEL);
  struct launch_config storage;
  const struct launch_call call = {kernel, check_launch_config(L, CONFIG_INDEX, &storage, true),
                                   kernel_index, first_argument};
  launch_kernel(L, &call, count, named_stream);
  return 0;
}

static int kernel_call(lua_State *L) { return launch_from(L, NULL, 1); }

static int launch_on_stream(lua_State *L) {
  return launch_from(L, check_object(L, 1, TYPE_STREAM, "launch"), 3);
}

void launch_open(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__call", kernel_call}, {NULL, NULL}};
  set_functions(L, (luaL_Reg[]){{"launch", launch_on_stream}, {NULL, NULL}});
  define_class(L, &(struct class){TYPE_KERNEL, .metamethods = metamethods});
}
