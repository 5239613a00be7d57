#include "binding/arrays/copies.h"

#include "binding/arrays/tables.h"
#include "binding/streams/current.h"
#include "binding/support/scratch.h"
#include "runtime/kernels/program.h"

/* An array, or else contiguous bytes of the caller's. A layout picks a part, or repeats it. */
struct side {
  const struct array *array;
  const void *bytes;
  const struct layout *layout;
};

/* A copy; or with an element in place of the source, a fill. */
struct job {
  struct side target, source;
  const void *element;
  struct ordering ordering;
};

/* Bytes have the dtype and the length of the `other` side. */
static bool open_view(lua_State *L, const struct side *side, const struct array *other,
                      struct view *view) {
  if (side->array) {
    resolve_view(L, side->array, view);
  } else {
    *view = (struct view){.dtype = other->dtype};
    layout_row_major(&view->layout, &(struct shape){1, other->length, {other->length}});
    view->origin.allocation = allocation_wrap_host(runtime_of(L), (void *)side->bytes);
  }
  if (side->layout)
    view->layout = *side->layout;
  return view->origin.allocation != NULL;
}

static void close_view(const struct side *side, const struct view *view) {
  if (!side->array)
    resource_release(&view->origin.allocation->resource);
}

/* A NULL stream means host access. In a capture, a write that names no stream joins the graph. */
static bool choose_stream(lua_State *L, const struct job *job, struct stream **stream) {
  const struct allocation *target = job->target.array ? resolve_array(L, job->target.array) : NULL;
  bool is_queued = job->ordering.is_operation && target && target->kind != MEMORY_HOST;
  if (job->ordering.stream)
    *stream = resolve(L, job->ordering.stream, TYPE_STREAM);
  else if (is_queued)
    *stream = implicit_stream(L, target->kind == MEMORY_DEVICE ? target->device : NULL);
  else
    *stream = target && runtime_of(L)->capture ? implicit_stream(L, NULL) : NULL;
  return *stream || !is_queued;
}

static bool try_job(lua_State *L, const struct job *job) {
  struct stream *stream = NULL;
  struct view target, source;
  if (job->source.array) /* raises now, as later it would leak the wrapper of the target's bytes */
    resolve_array(L, job->source.array);
  if (!choose_stream(L, job, &stream) || !open_view(L, &job->target, job->source.array, &target))
    return false;
  bool done = false;
  target.origin.ordered = job->ordering.is_operation;
  if (job->element) {
    done = view_fill(&target, job->element, stream);
  } else if (open_view(L, &job->source, job->target.array, &source)) {
    source.origin.ordered = job->ordering.is_operation;
    done = view_copy(&target, &source, stream);
    close_view(&job->source, &source);
  }
  close_view(&job->target, &target);
  return done;
}

/* The runtime keeps a reference for good: finalizers may copy while the state is closing. */
bool compile_missed_copier(lua_State *L) {
  struct runtime *runtime = runtime_of(L);
  if (!runtime->missed_copier)
    return false;
  runtime->missed_copier = false;
  runtime_leave(runtime);
  push_hook(L, "make_copier");
  lua_call(L, 0, 1);
  struct program *program = resolve(L, check_object(L, -1, TYPE_PROGRAM, "copier"), TYPE_PROGRAM);
  resource_retain(&program->resource);
  runtime->copier = program;
  lua_pop(L, 1);
  return true;
}

/* The copier serves any copy with one compile, but slowly. From this many elements on, a kernel
   that is compiled for the two layouts soon pays for itself. */
#define LARGE_COPY (1 << 18)

static bool is_large_on_one_gpu(lua_State *L, const struct job *job) {
  const struct array *target = job->target.array, *source = job->source.array;
  if (!job->ordering.is_operation || !target || !source || target->length < LARGE_COPY)
    return false;
  struct view to, from;
  open_view(L, &job->target, source, &to);
  open_view(L, &job->source, target, &from);
  const struct allocation *a = to.origin.allocation, *b = from.origin.allocation;
  struct span written = view_bounds(&to), read = view_bounds(&from);
  bool is_transfer = to.dtype == from.dtype && layout_is_contiguous(&to.layout) &&
                     layout_is_contiguous(&from.layout);
  return to.layout.shape.length >= LARGE_COPY && a->device && a->device == b->device &&
         !is_transfer && !spans_overlap(&written, &read);
}

static void push_side(lua_State *L, const struct side *side) {
  struct layout whole;
  get_layout(side->array, &whole);
  push_view(L, side->array, side->array->dtype, side->layout ? side->layout : &whole);
}

static void run_job(lua_State *L, const struct job *job, const char *what) {
  struct runtime *runtime = runtime_of(L);
  if (is_large_on_one_gpu(L, job)) {
    push_hook(L, "copy_large");
    push_side(L, &job->target);
    push_side(L, &job->source);
    lua_call(L, 2, 0);
    return;
  }
  require_ok(L, runtime, what, WITH_COPIER(L, try_job(L, job)));
}

void read_array(lua_State *L, const struct array *source, void *bytes, const char *what) {
  run_job(L, &(struct job){.target.bytes = bytes, .source.array = source}, what);
}

void write_array(lua_State *L, const struct array *target, const void *bytes,
                 struct ordering ordering, const char *what) {
  run_job(L, &(struct job){.target.array = target, .source.bytes = bytes, .ordering = ordering},
          what);
}

void copy_array(lua_State *L, const struct array *target, const struct array *source,
                struct ordering ordering, const char *what) {
  run_job(L, &(struct job){.target.array = target, .source.array = source, .ordering = ordering},
          what);
}

static int array_fill(lua_State *L) {
  const struct array *array = check_array(L, 1, NULL);
  struct ordering ordering = {.stream = optional_stream(L, 3, "fill")};
  resolve_array(L, array);
  check_writable(L, array, "fill");
  struct element element = check_element(L, 2, array->dtype);
  run_job(L, &(struct job){.target.array = array, .element = &element, .ordering = ordering},
          "fill");
  lua_settop(L, 1);
  return 1;
}

static void check_same_length(lua_State *L, const struct array *target, lua_Integer length) {
  if (length != target->length)
    raise_error(L, "copy_from: the source has %lld elements, and this array has %lld", length,
                target->length);
}

static const void *source_bytes(lua_State *L, const struct array *target) {
  if (lua_type(L, 2) == LUA_TSTRING) {
    if (lua_rawlen(L, 2) != array_bytes(target))
      raise_error(L, "copy_from: the string has %llu bytes, and this array has %zu",
                  lua_rawlen(L, 2), array_bytes(target));
    return lua_tostring(L, 2);
  }
  if (!lua_istable(L, 2))
    raise_expected(L, 2, "copy_from", "an array, a table or a string");
  struct shape shape;
  measure_table(L, 2, target->dtype, &shape);
  /* A short table is read first, since a hole or a proxy may be why it is short. */
  const void *bytes =
      shape.length <= target->length ? push_table_bytes(L, 2, target->dtype, &shape) : NULL;
  check_same_length(L, target, shape.length);
  return bytes;
}

static void check_source_array(lua_State *L, const struct array *target,
                               const struct array *source) {
  resolve_array(L, source);
  if (source->dtype != target->dtype)
    raise_error(L, "copy_from: expected %s array, got %s: astype converts",
                dtypes[target->dtype].with_article, dtype_names[source->dtype]);
  check_same_length(L, target, source->length);
}

static int array_copy_from(lua_State *L) {
  const struct array *target = check_array(L, 1, NULL);
  struct ordering ordering = {.stream = optional_stream(L, 3, "copy_from")};
  const struct array *source = test_object(L, 2, TYPE_ARRAY);
  resolve_array(L, target);
  check_writable(L, target, "copy_from");
  if (source) {
    check_source_array(L, target, source);
    copy_array(L, target, source, ordering, "copy_from");
  } else {
    write_array(L, target, source_bytes(L, target), ordering, "copy_from");
  }
  lua_settop(L, 1);
  return 1;
}

static int array_to_bytes(lua_State *L) {
  const struct array *array = check_own_array(L);
  check_no_more(L, 1, "to_bytes");
  check_host_room(L, 2.0 * (double)array_bytes(array), "to_bytes: making the string");
  luaL_Buffer buffer;
  read_array(L, array, luaL_buffinitsize(L, &buffer, array_bytes(array)), NULL);
  luaL_pushresultsize(&buffer, array_bytes(array));
  return 1;
}

/* Orders dtypes from bool through integers and floats to complex numbers. An array may be assigned
   values from its own step or an earlier one. */
static enum dtype_category breadth(enum dtype dtype) {
  enum dtype_category category = dtypes[dtype].category;
  return category == CATEGORY_UNSIGNED ? CATEGORY_SIGNED : category;
}

void assign_part(lua_State *L, const struct array *array, const struct layout *part, int index) {
  const char *what = "array assignment";
  check_writable(L, array, what);
  struct job job = {{array, .layout = part}, .ordering.is_operation = true};
  const struct array *source = job.source.array = test_object(L, index, TYPE_ARRAY);
  struct layout repeated;
  struct element element;
  if (source) {
    resolve_array(L, source);
    if (breadth(source->dtype) > breadth(array->dtype))
      raise_error(L, "%s: %s array cannot hold %s values: convert them with %s", what,
                  dtypes[array->dtype].with_article, dtype_names[source->dtype],
                  dtype_is_complex(source->dtype) ? "real() or imag()" : "astype");
    get_layout(source, &repeated);
  } else if (holds_elements(L, index, array->dtype)) {
    struct shape shape;
    measure_table(L, index, array->dtype, &shape);
    job.source.bytes = push_table_bytes(L, index, array->dtype, &shape);
    layout_row_major(&repeated, &shape);
  } else {
    element = check_element(L, index, array->dtype);
    job.element = &element;
  }
  if (!job.element) {
    while (repeated.shape.rank > part->shape.rank && repeated.shape.extents[0] == 1)
      layout_select(&repeated, 0, 0);
    check_broadcast(L, &repeated, &part->shape, what);
    job.source.layout = &repeated;
  }
  run_job(L, &job, what);
}

void copies_open(lua_State *L) {
  static const luaL_Reg methods[] = {{"fill", array_fill},
                                     {"copy_from", array_copy_from},
                                     {"to_bytes", array_to_bytes},
                                     {NULL, NULL}};
  define_class(L, &(struct class){TYPE_ARRAY, .methods = methods});
}
