#include "runtime/memory/view.h"

#include "elements/host_copy.h"
#include "runtime/kernels/launch.h"

_Static_assert(MAX_RANK <= COPY_MOST_AXES, "a copy must have room for every axis");

enum { COPY_THREADS = 256, COPY_MOST_BLOCKS = 1 << 16 };

/* The temporary through which elements are shifted. */
#define SHIFT_BYTES ((long long)16 << 20)

static struct allocation *memory_of(const struct view *view) { return view->origin.allocation; }

static bool is_kind(const struct view *view, enum memory_kind kind) {
  return memory_of(view)->kind == kind;
}

static long long element_size(const struct view *view) {
  return (long long)dtypes[view->dtype].size;
}

static struct runtime *runtime_of(const struct view *view) {
  return memory_of(view)->resource.runtime;
}

struct span view_bounds(const struct view *view) {
  long long lowest = 0, count = 0, size = element_size(view);
  layout_bounds(&view->layout, &lowest, &count);
  return span_part(&view->origin, (size_t)(lowest * size), (size_t)(count * size));
}

/* Some elements of one copy. Without a source, the target gets `constant`. */
struct step {
  const struct view *target, *source;
  long long target_first, source_first, count;
  const void *constant;
};

static void describe_side(struct copy_side *side, const struct view *view, long long first) {
  struct layout layout = view->layout;
  layout_simplify(&layout);
  side->address = span_address(&view->origin) + layout.start * element_size(view);
  side->first = first;
  side->format = dtype_format(view->dtype);
  side->rank = layout.shape.rank;
  for (int axis = 0; axis < side->rank; axis++) {
    side->extents[axis] = layout.shape.extents[axis];
    side->byte_strides[axis] = layout.strides[axis] * element_size(view);
  }
}

static void describe_step(struct copy *copy, const struct step *step) {
  *copy = (struct copy){.count = step->count, .source.format = dtype_format(step->target->dtype)};
  describe_side(&copy->target, step->target, step->target_first);
  if (step->source)
    describe_side(&copy->source, step->source, step->source_first);
  else
    memcpy(copy->constant, step->constant, dtypes[step->target->dtype].size);
}

static bool await_step(const struct step *step) {
  return (!step->source || span_await(&step->source->origin, false)) &&
         span_await(&step->target->origin, true);
}

static bool run_on_host(const struct step *step) {
  if (!await_step(step))
    return false;
  struct copy copy;
  describe_step(&copy, step);
  copy_on_host(&copy, step->target->dtype, (step->source ? step->source : step->target)->dtype);
  return true;
}

static bool plan_copier(struct launch_plan *plan, struct device *device, long long count) {
  struct runtime *runtime = device->runtime;
  runtime->missed_copier = !runtime->copier;
  if (!runtime->copier)
    return FAIL_AS(runtime, ERROR_OTHER, "the kernel for strided copies is not compiled");
  struct function *function = program_function(runtime->copier, device, "lua_cuda_copy");
  if (!function)
    return false;
  function->parameter_bytes = sizeof(struct copy);
  size_t blocks = smaller((size_t)(count - 1) / COPY_THREADS + 1, COPY_MOST_BLOCKS);
  return launch_plan(plan, function,
                     &(struct launch_config){.grid = {(uint32_t)blocks, 1, 1},
                                             .cluster = {1, 1, 1},
                                             .block = {COPY_THREADS, 1, 1}});
}

static struct use view_use(const struct view *view, bool writes) {
  struct use use = span_use(&view->origin, writes);
  if (!view->origin.unsynchronized)
    use.region =
        (struct region){span_address(&view->origin) + view->layout.start * element_size(view),
                        (size_t)element_size(view), view->layout.shape.rank,
                        view->layout.shape.extents, view->layout.strides};
  return use;
}

static bool run_on_stream(const struct step *step, struct stream *stream) {
  struct launch_plan plan;
  if (!plan_copier(&plan, stream->device, step->count) ||
      !allocation_settle_in_reach(memory_of(step->target), stream) ||
      (step->source && !allocation_settle_in_reach(memory_of(step->source), stream)))
    return false;
  struct use uses[3] = {{&stream->device->runtime->copier->resource, .writes = false},
                        view_use(step->target, true)};
  if (step->source)
    uses[2] = view_use(step->source, false);
  struct copy copy;
  describe_step(&copy, step);
  return launch(&plan, stream, (void *[]){&copy}, uses, step->source ? 3 : 2);
}

static bool runs_on_host(const struct view *target, const struct view *source,
                         const struct stream *stream) {
  if (stream)
    return is_kind(target, MEMORY_HOST) && is_kind(source, MEMORY_HOST);
  return !is_kind(target, MEMORY_DEVICE) && !is_kind(source, MEMORY_DEVICE);
}

static bool reaches_both(const struct stream *stream, const struct view *a, const struct view *b) {
  return stream && allocation_is_in_reach(memory_of(a), stream->device) &&
         allocation_is_in_reach(memory_of(b), stream->device);
}

/* One leg of a copy, on a device that the copy's stream cannot reach. As an operation, it keeps its
   place among that stream's work. */
static bool run_elsewhere(struct step step, struct device *device) {
  struct view target = *step.target, source = *step.source;
  target.origin.ordered = source.origin.ordered = true;
  step.target = &target;
  step.source = &source;
  struct stream *stream = device_default_stream(device);
  return stream && run_on_stream(&step, stream);
}

static bool run_step(const struct step *step, struct stream *stream) {
  const struct view *target = step->target, *source = step->source ? step->source : target;
  if (runs_on_host(target, source, stream))
    return run_on_host(step);
  const struct view *on_device = is_kind(target, MEMORY_DEVICE) ? target : source;
  struct device *device = memory_of(on_device)->device;
  if (stream && step->source && !reaches_both(stream, target, source) &&
      !runtime_of(target)->capture)
    return run_elsewhere(*step, device);
  if (stream)
    return run_on_stream(step, stream);
  if (!runtime_outside_capture(runtime_of(target), "read or write a device array") ||
      !await_step(step))
    return false;
  stream = device_service_stream(device);
  return stream && run_on_stream(step, stream) && wait_for_queued(stream);
}

/* New contiguous memory, which whatever works on `beside` can reach too. */
static bool open_temporary(struct view *temporary, const struct view *beside, enum dtype dtype,
                           const struct shape *shape, struct stream *stream) {
  size_t size = (size_t)shape->length * dtypes[dtype].size;
  struct runtime *runtime = runtime_of(beside);
  struct allocation *memory = NULL;
  /* A graph has memory only on its own device. */
  if (stream && stream->capture_bit && !allocation_reachable(memory_of(beside), stream->device))
    return false;
  if (runs_on_host(beside, beside, stream))
    memory = allocation_new(runtime, MEMORY_HOST, NULL, size, false);
  else if (stream && (stream->capture_bit || !is_kind(beside, MEMORY_DEVICE)))
    memory = allocation_new_temporary(MEMORY_DEVICE, stream, size);
  else
    memory = allocation_new(runtime, MEMORY_DEVICE, memory_of(beside)->device, size, false);
  temporary->origin = (struct span){.allocation = memory};
  temporary->dtype = dtype;
  layout_row_major(&temporary->layout, shape);
  return memory != NULL;
}

/* A broadcast source is repeated only on the way out of the temporary. */
static bool copy_through_temporary(const struct view *target, const struct view *source,
                                   const struct view *beside, struct stream *stream) {
  struct view distinct = *source, temporary;
  layout_drop_repeats(&distinct.layout);
  if (!open_temporary(&temporary, beside, target->dtype, &distinct.layout.shape, stream))
    return false;
  bool copied = view_copy(&temporary, &distinct, stream) &&
                layout_broadcast(&temporary.layout, &source->layout.shape) &&
                view_copy(target, &temporary, stream);
  resource_release(&memory_of(&temporary)->resource);
  return copied;
}

/* No one processor reaches both, so a transfer must carry contiguous elements between them. */
static bool are_apart(const struct view *a, const struct view *b, const struct stream *stream) {
  if (is_kind(a, MEMORY_DEVICE) && is_kind(b, MEMORY_DEVICE))
    return memory_of(a)->device != memory_of(b)->device && !reaches_both(stream, a, b);
  return (is_kind(a, MEMORY_HOST) || is_kind(b, MEMORY_HOST)) && !runs_on_host(a, b, stream);
}

static bool copy_apart(const struct view *target, const struct view *source,
                       struct stream *stream) {
  struct layout distinct = source->layout;
  layout_drop_repeats(&distinct);
  bool can_travel = source->dtype == target->dtype && layout_is_contiguous(&distinct);
  return copy_through_temporary(target, source, can_travel ? target : source, stream);
}

/* Whether one is the other, moved in memory. */
static bool is_shift(const struct view *target, const struct view *source) {
  struct layout a = target->layout, b = source->layout;
  layout_simplify(&a);
  layout_simplify(&b);
  size_t size = (size_t)a.shape.rank * sizeof *a.strides;
  return target->dtype == source->dtype && a.shape.rank == b.shape.rank &&
         memcmp(a.shape.extents, b.shape.extents, size) == 0 &&
         memcmp(a.strides, b.strides, size) == 0;
}

/* Moves a piece at a time, from the end that the target leads, so that none is overwritten before
   it has been read. */
static bool shift(struct view target, struct view source, bool upwards, struct stream *stream) {
  layout_simplify(&target.layout);
  layout_simplify(&source.layout);
  layout_sort(&target.layout);
  layout_sort(&source.layout);
  long long length = target.layout.shape.length, piece = SHIFT_BYTES / element_size(&target);
  piece = piece < length ? piece : length;
  struct view spare;
  if (!open_temporary(&spare, &target, target.dtype, &(struct shape){1, piece, {piece}}, stream))
    return false;
  long long done = 0;
  for (long long count = 0; done < length; done += count) {
    count = piece < length - done ? piece : length - done;
    long long first = upwards ? length - done - count : done;
    if (!run_step(&(struct step){&spare, &source, 0, first, count, NULL}, stream) ||
        !run_step(&(struct step){&target, &spare, first, 0, count, NULL}, stream))
      break;
  }
  resource_release(&memory_of(&spare)->resource);
  if (done > 0 && done < length)
    runtime_forbid_retry(runtime_of(&target));
  return done == length;
}

bool view_copy(const struct view *target, const struct view *source, struct stream *stream) {
  long long length = target->layout.shape.length;
  struct span to = view_bounds(target), from = view_bounds(source);
  if (length == 0 || (target->dtype == source->dtype && layout_is_contiguous(&target->layout) &&
                      layout_is_contiguous(&source->layout)))
    return transfer_copy(&to, &from, stream);
  if (are_apart(target, source, stream))
    return copy_apart(target, source, stream);
  if (!spans_overlap(&to, &from))
    return run_step(&(struct step){target, source, .count = length}, stream);
  if (is_shift(target, source))
    return shift(*target, *source, span_address(&to) > span_address(&from), stream);
  return copy_through_temporary(target, source, target, stream);
}

bool view_fill(const struct view *target, const void *element, struct stream *stream) {
  struct view sorted = *target;
  layout_sort(&sorted.layout);
  struct span bounds = view_bounds(target);
  if (bounds.size == 0 || (layout_is_contiguous(&sorted.layout) && element_size(target) <= 8))
    return transfer_fill(&bounds, element, dtypes[target->dtype].size, stream);
  return run_step(&(struct step){&sorted, .count = sorted.layout.shape.length, .constant = element},
                  stream);
}
