#include "binding/lua_kernels/view_parameter.h"

/* A stride that is never taken can have any size, so the kernel gets 0 for it. */
static lua_Integer stride_of(const struct array *array, int axis) {
  return array->length > 0 && array->extents[axis] > 1 ? array_strides(array)[axis] : 0;
}

bool array_is_small(const struct array *array) {
  lua_Integer size = 1, reach = 0;
  for (int axis = 0; axis < array->rank; axis++) {
    lua_Integer extent = array->extents[axis] ? array->extents[axis] : 1,
                stride = stride_of(array, axis);
    if (!integer_is_small(extent) || !integer_is_small(stride))
      return false;
    size *= extent;
    reach += (extent - 1) * (stride < 0 ? -stride : stride);
    if (size > SMALL || reach > SMALL)
      return false;
  }
  return true;
}

static void check_layout(const struct argument *argument, const struct parameter *parameter,
                         const struct array *array) {
  if (array->rank != parameter->rank)
    REFUSE(argument, "expected an array of rank %d, got one of rank %d", parameter->rank,
           array->rank);
  if (!array->contiguous && !parameter->has_strides)
    raise_strided(argument->L, array, push_label(argument));
  if (longest_count(array) > LONGEST_VIEW)
    REFUSE(argument, TOO_LONG_FORMAT, longest_count(array));
  if (parameter->is_small && !array_is_small(array))
    REFUSE(argument, "%s", NOT_SMALL_TEXT("an array's size and offsets"));
}

bool read_view(const struct argument *argument, const struct parameter *parameter, char *value) {
  const struct array *array = peek_object(argument->L, argument->index, TYPE_ARRAY);
  if (!array)
    refuse_type(argument, "an array");
  check_pointee(argument, parameter, array);
  check_layout(argument, parameter, array);
  char *counts = value + sizeof(void *);
  counts = mempcpy(counts, &array->length, sizeof array->length);
  for (int axis = 0; axis < array->rank; axis++)
    counts = mempcpy(counts, &array->extents[axis], sizeof *array->extents);
  for (int axis = 0; parameter->has_strides && axis < array->rank; axis++) {
    lua_Integer stride = stride_of(array, axis);
    counts = mempcpy(counts, &stride, sizeof stride);
  }
  return read_origin(argument, parameter, array, value);
}
