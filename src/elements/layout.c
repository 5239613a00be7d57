#include "elements/layout.h"

#include <string.h>

static void set_shape(struct layout *layout, const struct shape *shape) {
  layout->shape.rank = shape->rank;
  layout->shape.length = shape->length;
  memcpy(layout->shape.extents, shape->extents, (size_t)shape->rank * sizeof *shape->extents);
}

static void set_strides(struct layout *layout, const long long *strides) {
  memcpy(layout->strides, strides, (size_t)layout->shape.rank * sizeof *strides);
}

void row_major_strides(const struct shape *shape, long long *strides) {
  long long stride = 1;
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    strides[axis] = stride;
    stride *= shape->extents[axis] ? shape->extents[axis] : 1;
  }
}

void layout_row_major(struct layout *layout, const struct shape *shape) {
  layout->start = 0;
  set_shape(layout, shape);
  row_major_strides(shape, layout->strides);
}

void layout_strided(struct layout *layout, const struct shape *shape, const long long *strides) {
  layout_row_major(layout, shape);
  for (int axis = 0; shape->length > 0 && axis < shape->rank; axis++)
    if (shape->extents[axis] > 1)
      layout->strides[axis] = strides[axis];
}

void layout_recount(struct layout *layout) {
  layout->shape.length = 1;
  for (int axis = 0; axis < layout->shape.rank; axis++)
    layout->shape.length *= layout->shape.extents[axis];
}

bool layout_is_contiguous(const struct layout *layout) {
  long long stride = 1;
  for (int axis = layout->shape.rank - 1; axis >= 0 && layout->shape.length > 0; axis--) {
    if (layout->shape.extents[axis] > 1 && layout->strides[axis] != stride)
      return false;
    stride *= layout->shape.extents[axis];
  }
  return true;
}

bool layout_is_one_to_one(const struct layout *layout) {
  struct layout sorted = *layout;
  layout_sort(&sorted);
  long long reach = 0;
  for (int axis = sorted.shape.rank - 1; axis >= 0 && sorted.shape.length > 0; axis--) {
    if (sorted.shape.extents[axis] > 1 && sorted.strides[axis] <= reach)
      return false;
    reach += (sorted.shape.extents[axis] - 1) * sorted.strides[axis];
  }
  return true;
}

bool layout_bounds(const struct layout *layout, long long *lowest, long long *count) {
  long long highest = *lowest = layout->start;
  *count = 0;
  if (layout->shape.length == 0)
    return true;
  for (int axis = 0; axis < layout->shape.rank; axis++) {
    long long reach = 0, *end = layout->strides[axis] < 0 ? lowest : &highest;
    if (__builtin_mul_overflow(layout->shape.extents[axis] - 1, layout->strides[axis], &reach) ||
        __builtin_add_overflow(*end, reach, end))
      return false;
  }
  return !__builtin_sub_overflow(highest, *lowest, count) &&
         !__builtin_add_overflow(*count, 1, count);
}

void layout_select(struct layout *layout, int axis, long long position) {
  layout->start += position * layout->strides[axis];
  for (layout->shape.rank--; axis < layout->shape.rank; axis++) {
    layout->shape.extents[axis] = layout->shape.extents[axis + 1];
    layout->strides[axis] = layout->strides[axis + 1];
  }
  layout_recount(layout);
}

void layout_narrow(struct layout *layout, int axis, long long first, long long count,
                   long long step) {
  if (count > 0)
    layout->start += first * layout->strides[axis];
  if (count > 1) /* otherwise the step may be so large that the stride would overflow */
    layout->strides[axis] *= step;
  layout->shape.extents[axis] = count;
  layout_recount(layout);
}

void layout_permute(struct layout *layout, const int *order) {
  long long extents[MAX_RANK], strides[MAX_RANK];
  for (int axis = 0; axis < layout->shape.rank; axis++) {
    extents[axis] = layout->shape.extents[order[axis]];
    strides[axis] = layout->strides[order[axis]];
  }
  memcpy(layout->shape.extents, extents, (size_t)layout->shape.rank * sizeof *extents);
  set_strides(layout, strides);
}

bool layout_broadcast(struct layout *layout, const struct shape *shape) {
  long long strides[MAX_RANK];
  int added = shape->rank - layout->shape.rank;
  if (added < 0)
    return false;
  for (int axis = 0; axis < shape->rank; axis++) {
    long long extent = axis < added ? 1 : layout->shape.extents[axis - added];
    if (extent != 1 && extent != shape->extents[axis])
      return false;
    strides[axis] =
        axis >= added && extent == shape->extents[axis] ? layout->strides[axis - added] : 0;
  }
  set_shape(layout, shape);
  set_strides(layout, strides);
  return true;
}

/* Each new axis must lie within one run of evenly spaced elements. */
bool layout_reshape(struct layout *layout, const struct shape *shape) {
  long long strides[MAX_RANK];
  row_major_strides(shape, strides);
  if (!layout_is_contiguous(layout)) {
    struct layout runs = *layout;
    layout_simplify(&runs);
    int run = runs.shape.rank - 1;
    long long taken = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
      if (taken == runs.shape.extents[run] && run > 0) {
        run--;
        taken = 1;
      }
      strides[axis] = taken * runs.strides[run];
      taken *= shape->extents[axis];
      if (runs.shape.extents[run] % taken != 0)
        return false;
    }
  }
  set_shape(layout, shape);
  set_strides(layout, strides);
  return true;
}

bool layout_resize_elements(struct layout *layout, long long old_size, long long new_size) {
  int last = layout->shape.rank - 1;
  bool is_empty = layout->shape.length == 0;
  if (layout->shape.extents[last] > 1 && layout->strides[last] != 1 && !is_empty)
    return false;
  for (int axis = 0; axis < last; axis++) {
    long long bytes = layout->strides[axis] * old_size;
    if (bytes % new_size != 0 && layout->shape.extents[axis] > 1 && !is_empty)
      return false;
    layout->strides[axis] = bytes / new_size;
  }
  layout->shape.extents[last] = layout->shape.extents[last] * old_size / new_size;
  layout->strides[last] = 1;
  layout_recount(layout);
  return true;
}

void layout_simplify(struct layout *layout) {
  long long *extents = layout->shape.extents, *strides = layout->strides;
  int rank = 0;
  for (int axis = 0; axis < layout->shape.rank; axis++) {
    long long extent = extents[axis];
    if (extent == 1)
      continue;
    if (rank > 0 && strides[rank - 1] == extent * strides[axis])
      extent *= extents[--rank];
    extents[rank] = extent;
    strides[rank++] = strides[axis];
  }
  if (rank == 0)
    extents[0] = strides[rank++] = 1;
  layout->shape.rank = rank;
}

void layout_sort(struct layout *layout) {
  int order[MAX_RANK] = {0};
  for (int axis = 0; axis < layout->shape.rank; axis++) {
    long long extent = layout->shape.extents[axis];
    if (layout->strides[axis] < 0)
      layout_narrow(layout, axis, extent - 1, extent, -1);
    int place = axis;
    for (; place > 0 && layout->strides[order[place - 1]] < layout->strides[axis]; place--)
      order[place] = order[place - 1];
    order[place] = axis;
  }
  layout_permute(layout, order);
}

void layout_drop_repeats(struct layout *layout) {
  for (int axis = 0; axis < layout->shape.rank; axis++)
    if (layout->strides[axis] == 0 && layout->shape.extents[axis] > 1)
      layout_narrow(layout, axis, 0, 1, 1);
}
