#include "elements/host_copy.h"

/* Each dtype gets loops of its own, in which its format is a constant. A cast passes this many
   values from the source's loop to the target's. */
#define BATCH 256

/* Elements that are evenly spaced on both sides. */
struct run {
  char *target;
  const char *source;
  long long target_stride, source_stride, count;
};

CONVERT_INLINE void move_each(const struct run *run, int size) {
  for (long long i = 0; i < run->count; i++)
    memcpy(run->target + i * run->target_stride, run->source + i * run->source_stride,
           (size_t)size);
}

static void move_run(struct run run, int size) {
  if (run.target_stride == size && run.source_stride == size)
    memcpy(run.target, run.source, (size_t)(run.count * size));
  else if (size == 1)
    move_each(&run, 1);
  else if (size == 2)
    move_each(&run, 2);
  else if (size == 4)
    move_each(&run, 4);
  else if (size == 8)
    move_each(&run, 8);
  else
    move_each(&run, 16);
}

static void load_run(struct run run, enum dtype dtype, struct value *values) {
#define LOAD_ALL(id, ...)                                                                          \
  if (dtype == DTYPE_##id)                                                                         \
    for (long long i = 0; i < run.count; i++)                                                      \
      values[i] = load_value(run.source + i * run.source_stride, dtype_format(DTYPE_##id));
  DTYPES(LOAD_ALL)
}

static void store_run(struct run run, enum dtype dtype, const struct value *values, int from) {
#define STORE_ALL(id, ...)                                                                         \
  if (dtype == DTYPE_##id)                                                                         \
    for (long long i = 0; i < run.count; i++)                                                      \
      store_value(run.target + i * run.target_stride, dtype_format(DTYPE_##id), values[i], from);
  DTYPES(STORE_ALL)
}

/* Shortens the run to what is left of the side's last axis, and gives that axis's stride. */
static long long fit_run(const struct copy_side *side, long long position, long long *count) {
  long long extent = side->extents[side->rank - 1];
  long long left = extent - (side->first + position) % extent;
  if (left < *count)
    *count = left;
  return side->byte_strides[side->rank - 1];
}

void copy_on_host(const struct copy *copy, enum dtype target_dtype, enum dtype source_dtype) {
  struct value values[BATCH] = {0};
  struct run run = {.source = copy->constant};
  for (long long done = 0; done < copy->count; done += run.count) {
    run.count = copy->count - done;
    run.target = copy_locate(&copy->target, done);
    run.target_stride = fit_run(&copy->target, done, &run.count);
    if (copy->source.address) {
      run.source = copy_locate(&copy->source, done);
      run.source_stride = fit_run(&copy->source, done, &run.count);
    }
    if (target_dtype == source_dtype) {
      move_run(run, copy->target.format.size);
    } else {
      run.count = run.count < BATCH ? run.count : BATCH;
      load_run(run, source_dtype, values);
      store_run(run, target_dtype, values, copy->source.format.category);
    }
  }
}
