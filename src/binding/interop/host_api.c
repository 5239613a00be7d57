/* The function table behind lua_cuda.h. */
#include "binding/arrays/constructors.h"
#include "binding/interop/borrow.h"
#include "binding/math/fusing.h"
#include "binding/streams/current.h"
#include "include/lua_cuda.h"
#include "runtime/streams/failure.h"
#include "runtime/streams/submission.h"

/* The bindings find the state in an upvalue, which a host's function lacks. So each entry describes
   its call, and has one closure of ours run it. */
struct request {
  int (*run)(lua_State *L, struct request *request);
  int index, stream_index; /* the host's; these values become arguments 1 and 2 */
  struct borrowing borrowing;
  lua_cuda_array array;
  const lua_Integer *strides;
  lua_cuda_access access;
  bool is_operation, zeroed;
  CUstream stream;
  CUcontext context;
  struct runtime *runtime; /* set once it runs */
  bool was_in_host_call;
};

enum { VALUE = 1, STREAM, REQUEST };

static const char runner_key;

static int run_request(lua_State *L) {
  struct request *request = lua_touserdata(L, REQUEST);
  request->runtime = runtime_of(L);
  request->was_in_host_call = request->runtime->in_host_call;
  request->runtime->in_host_call = true;
  return request->run(L, request);
}

static void push_argument(lua_State *L, int index, int top) {
  if (index == 0 || index > top)
    lua_pushnil(L);
  else
    lua_pushvalue(L, index);
}

static void submit(lua_State *L, struct request *request) {
  luaL_checkstack(L, 1 + REQUEST, NULL);
  int top = lua_gettop(L);
  request->index = request->index ? lua_absindex(L, request->index) : 0;
  request->stream_index = request->stream_index ? lua_absindex(L, request->stream_index) : 0;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &runner_key);
  push_argument(L, request->index, top);
  push_argument(L, request->stream_index, top);
  lua_pushlightuserdata(L, request);
  int status = lua_pcall(L, REQUEST, LUA_MULTRET, 0);
  if (request->runtime)
    request->runtime->in_host_call = request->was_in_host_call;
  if (status != LUA_OK)
    lua_error(L);
}

static enum dtype check_dtype_name(lua_State *L, const char *name) {
  lua_pushstring(L, name);
  return check_dtype(L, lua_gettop(L));
}

/* Naming the argument costs more than the check, so it is done only on failure. */
static void *check_argument(lua_State *L, int index, int host_index, enum type type) {
  void *object = test_object(L, index, type);
  if (!object)
    raise_wrong_object(L, index, type, lua_pushfstring(L, "argument #%d", host_index));
  return object;
}

static int run_pusharray(lua_State *L, struct request *request) {
  const lua_cuda_array *given = &request->array;
  enum dtype dtype = check_dtype_name(L, given->dtype);
  struct shape shape;
  read_foreign_shape(L, request->borrowing.what, given->rank, given->shape, &shape);
  push_borrowed_array(L, &request->borrowing, dtype, &shape);
  return 1;
}

static int run_newarray(lua_State *L, struct request *request) {
  const lua_cuda_array *wanted = &request->array;
  lua_pushstring(L, wanted->kind);
  enum memory_kind kind = check_name(L, -1, "kind", memory_kind_names);
  enum dtype dtype = check_dtype_name(L, wanted->dtype);
  struct shape shape;
  read_foreign_shape(L, "lua_cuda_newarray", wanted->rank, wanted->shape, &shape);
  finish_shape(L, &shape, dtype);
  push_new_array(L, kind, dtype, &shape, request->zeroed);
  return 1;
}

static bool announce(struct allocation *allocation, struct stream *stream,
                     const struct request *request) {
  if (allocation->kind == MEMORY_HOST)
    return FAIL(stream->device->runtime, "a stream cannot use a host array: use a pinned array");
  if (!allocation_reachable(allocation, stream->device) || !allocation_settle(allocation, stream))
    return false;
  struct use use = allocation_use(allocation, request->access != LUA_CUDA_READ);
  use.ordered = request->is_operation;
  return (use.writes || poison_check(use.resource->tracker)) && stream_announce(stream, &use);
}

/* A host that writes may read too, so it is told of a failure that has yet to be raised. */
static bool await_for_host(const struct span *span, const struct request *request) {
  return span_await(span, request->access != LUA_CUDA_READ) &&
         poison_check(span->allocation->resource.tracker);
}

static int call_clear_obstacle(lua_State *L) {
  clear_obstacle(L, lua_touserdata(L, 1));
  return 0;
}

/* Takes the place of WITH_RETRY. The collector is stopped, as a finalizer could close an array that
   the host has already checked. For that reason too, a lack of memory gets no retry. */
static bool ran_pending_work(lua_State *L) {
  struct allocation *obstacle = runtime_of(L)->obstacle;
  if (!obstacle)
    return false;
  bool was_collecting = lua_gc(L, LUA_GCISRUNNING) > 0;
  lua_gc(L, LUA_GCSTOP);
  push_function(L, call_clear_obstacle);
  lua_pushlightuserdata(L, obstacle);
  int status = lua_pcall(L, 1, 0, 0);
  if (was_collecting)
    lua_gc(L, LUA_GCRESTART);
  return status == LUA_OK || lua_error(L);
}

static int run_checkarray(lua_State *L, struct request *request) {
  const struct array *array = check_argument(L, VALUE, request->index, TYPE_ARRAY);
  const struct object *stream =
      request->stream_index ? check_argument(L, STREAM, request->stream_index, TYPE_STREAM) : NULL;
  const char *wanted = request->array.dtype;
  if (wanted && strcmp(wanted, dtype_names[array->dtype]) != 0)
    raise_error(L, "argument #%d: expected %s array, got %s", request->index,
                dtypes[check_dtype_name(L, wanted)].with_article, dtype_names[array->dtype]);
  char what[32];
  snprintf(what, sizeof what, "argument #%d", request->index);
  if (request->access != LUA_CUDA_READ)
    check_writable(L, array, what);
  struct span span;
  bool is_ready = false;
  do {
    note_origin(L);
    span = request->is_operation ? resolve_origin(L, array) : resolve_contiguous(L, array, what);
    is_ready = stream ? announce(span.allocation, resolve(L, stream, TYPE_STREAM), request)
                      : await_for_host(&span, request);
  } while (!is_ready && ran_pending_work(L));
  require_ok(L, runtime_of(L), NULL, is_ready);
  const struct allocation *allocation = span.allocation;
  request->strides = array_strides(array);
  request->array = (lua_cuda_array){.data = span_address(&span),
                                    .nbytes = array_bytes(array),
                                    .length = array->length,
                                    .dtype = dtype_names[array->dtype],
                                    .kind = memory_kind_names[allocation->kind],
                                    .device = allocation->device ? allocation->device->ordinal : -1,
                                    .rank = array->rank,
                                    .shape = array->extents};
  return 0;
}

static int run_pushstream(lua_State *L, struct request *request) {
  push_borrowed_stream(L, "lua_cuda_pushstream", request->stream);
  return 1;
}

static struct stream *requested_stream(lua_State *L, const struct request *request) {
  return resolve(L, check_argument(L, STREAM, request->stream_index, TYPE_STREAM), TYPE_STREAM);
}

static int run_checkstream(lua_State *L, struct request *request) {
  request->stream = requested_stream(L, request)->handle;
  return 0;
}

static int run_commit(lua_State *L, struct request *request) {
  require_ok(L, runtime_of(L), "lua_cuda_commit", stream_commit(requested_stream(L, request)));
  return 0;
}

static int run_pushcurrentstream(lua_State *L, struct request *request) {
  (void)request;
  push_implicit_stream(L);
  return 1;
}

static int run_enter(lua_State *L, struct request *request) {
  require_ok(L, runtime_of(L), "lua_cuda_enter",
             device_make_current(requested_stream(L, request)->device, &request->context));
  return 0;
}

static void pusharray(lua_State *L, void *data, const char *dtype, int rank,
                      const lua_Integer *shape, lua_cuda_release release, void *owner) {
  submit(L, &(struct request){
                run_pusharray, .array = {.dtype = dtype, .rank = rank, .shape = shape},
                .borrowing = {"lua_cuda_pusharray", data, .release = release, .owner = owner}});
}

static lua_cuda_array checkarray(lua_State *L, int index, const char *dtype, int stream_index,
                                 lua_cuda_access access) {
  struct request request = {run_checkarray, index, stream_index, .array.dtype = dtype,
                            .access = access};
  submit(L, &request);
  return request.array;
}

static void pushstream(lua_State *L, lua_cuda_stream stream) {
  submit(L, &(struct request){run_pushstream, .stream = stream});
}

static lua_cuda_stream checkstream(lua_State *L, int index) {
  struct request request = {run_checkstream, .stream_index = index};
  submit(L, &request);
  return request.stream;
}

static void commit(lua_State *L, int stream_index) {
  submit(L, &(struct request){run_commit, .stream_index = stream_index});
}

static lua_cuda_view checkview(lua_State *L, int index, const char *dtype, int stream_index,
                               lua_cuda_access access) {
  struct request request = {run_checkarray,   index,
                            stream_index,     .array.dtype = dtype,
                            .access = access, .is_operation = true};
  submit(L, &request);
  return (lua_cuda_view){request.array, request.strides};
}

static void newarray(lua_State *L, const char *kind, const char *dtype, int rank,
                     const lua_Integer *shape, int zeroed) {
  submit(L,
         &(struct request){run_newarray, .zeroed = zeroed,
                           .array = {.kind = kind, .dtype = dtype, .rank = rank, .shape = shape}});
}

static void pushcurrentstream(lua_State *L) {
  submit(L, &(struct request){.run = run_pushcurrentstream});
}

static lua_cuda_context enter(lua_State *L, int stream_index) {
  struct request request = {run_enter, .stream_index = stream_index};
  submit(L, &request);
  return request.context;
}

static void leave(lua_State *L, lua_cuda_context previous) {
  (void)L;
  if (driver_started_version())
    cu.CtxSetCurrent(previous);
}

void host_api_open(lua_State *L) {
  static const lua_cuda_api api = {sizeof api, LUA_CUDA_API_VERSION, pusharray, checkarray,
                                   pushstream, checkstream,          commit,    checkview,
                                   newarray,   pushcurrentstream,    enter,     leave};
  push_function(L, run_request);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &runner_key);
  lua_pushlightuserdata(L, (void *)&api);
  lua_setfield(L, LUA_REGISTRYINDEX, LUA_CUDA_API_KEY);
}
