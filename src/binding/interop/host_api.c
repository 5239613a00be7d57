/* The function table behind lua_cuda.h. */
#include "binding/interop/borrow.h"
#include "include/lua_cuda.h"

/* The bindings find the state in an upvalue, which a host's function lacks. So each entry describes
   its call, and has one closure of ours run it. */
struct request {
  int (*run)(lua_State *L, struct request *request);
  int index, stream_index; /* the host's; these values become arguments 1 and 2 */
  struct borrowing borrowing;
  lua_cuda_array array;
  lua_cuda_access access;
  CUstream stream;
};

enum { VALUE = 1, STREAM, REQUEST };

static const char runner_key;

static int run_request(lua_State *L) {
  struct request *request = lua_touserdata(L, REQUEST);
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
  lua_call(L, REQUEST, LUA_MULTRET);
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

static bool begin_use(struct allocation *allocation, struct stream *stream, bool writes) {
  if (allocation->kind == MEMORY_HOST)
    return FAIL(stream->device->runtime, "a stream cannot use a host array: use a pinned array");
  return allocation_reachable(allocation, stream->device) &&
         stream_begin(stream, &(struct use){&allocation->resource, writes}, 1);
}

static int run_checkarray(lua_State *L, struct request *request) {
  const struct array *array = check_argument(L, VALUE, request->index, TYPE_ARRAY);
  const struct object *stream =
      request->stream_index ? check_argument(L, STREAM, request->stream_index, TYPE_STREAM) : NULL;
  const char *wanted = request->array.dtype;
  if (wanted && strcmp(wanted, dtype_names[array->dtype]) != 0)
    raise_error(L, "argument #%d: expected %s array, got %s", request->index,
                dtypes[check_dtype_name(L, wanted)].with_article, dtype_names[array->dtype]);
  struct span span = resolve_array(L, array);
  struct allocation *allocation = span.allocation;
  bool writes = request->access != LUA_CUDA_READ;
  require_ok(L, runtime_of(L), NULL,
             stream ? begin_use(allocation, resolve(L, stream, TYPE_STREAM), writes)
                    : span_await(&span, writes));
  request->array = (lua_cuda_array){.data = span_address(&span),
                                    .nbytes = span.size,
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
  require_ok(L, runtime_of(L), "lua_cuda_commit", stream_end(requested_stream(L, request), true));
  return 0;
}

static void pusharray(lua_State *L, void *data, const char *dtype, int rank,
                      const lua_Integer *shape, lua_cuda_release release, void *owner) {
  submit(L,
         &(struct request){run_pusharray, .array = {.dtype = dtype, .rank = rank, .shape = shape},
                           .borrowing = {"lua_cuda_pusharray", data, false, release, owner, NULL}});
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

void host_api_open(lua_State *L) {
  static const lua_cuda_api api = {sizeof api, LUA_CUDA_API_VERSION, pusharray, checkarray,
                                   pushstream, checkstream,          commit};
  push_function(L, run_request);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &runner_key);
  lua_pushlightuserdata(L, (void *)&api);
  lua_setfield(L, LUA_REGISTRYINDEX, LUA_CUDA_API_KEY);
}
