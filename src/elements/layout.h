/* Where the elements of a strided array lie, and the arithmetic of views. Axes and positions count
   from 0 here. Callers check the ranges, so that they can say what is wrong. */
#ifndef LUA_CUDA_ELEMENTS_LAYOUT_H
#define LUA_CUDA_ELEMENTS_LAYOUT_H

#include <stdbool.h>

#define MAX_RANK 64 /* as in NumPy */

struct shape {
  int rank;
  long long length;
  long long extents[MAX_RANK];
};

/* The start and the strides count elements. */
struct layout {
  long long start;
  struct shape shape;
  long long strides[MAX_RANK];
};

void row_major_strides(const struct shape *shape, long long *strides);
void layout_row_major(struct layout *layout, const struct shape *shape);

/* With strides from outside. One means nothing along an axis of one, or with no elements, and may
   be garbage there, so the row-major stride stands in for it. */
void layout_strided(struct layout *layout, const struct shape *shape, const long long *strides);

/* Sets the length, after extents have changed. */
void layout_recount(struct layout *layout);

/* Row-major with no gaps. A stride means nothing along an axis of one, or with no elements. */
bool layout_is_contiguous(const struct layout *layout);

/* False when two positions might be one element, as in a broadcast. */
bool layout_is_one_to_one(const struct layout *layout);

/* The lowest element, and how many lie from there to the highest. False if that overflows. */
bool layout_bounds(const struct layout *layout, long long *lowest, long long *count);

/* How far the element at a row-major position is from the first. */
static inline long long strided_distance(int rank, const long long *extents,
                                         const long long *strides, long long position) {
  long long distance = 0;
  for (int axis = rank - 1; axis >= 0; axis--) {
    distance += position % extents[axis] * strides[axis];
    position /= extents[axis];
  }
  return distance;
}

/* Keeps one position of an axis, and drops the axis. */
void layout_select(struct layout *layout, int axis, long long position);
void layout_narrow(struct layout *layout, int axis, long long first, long long count,
                   long long step);

/* Axis i of the result is axis order[i]. */
void layout_permute(struct layout *layout, const int *order);

/* These two are false, and change nothing, when no view can do it. */
bool layout_broadcast(struct layout *layout, const struct shape *shape);
bool layout_reshape(struct layout *layout, const struct shape *shape);

/* Recounts for elements of another size, which divide or join those along the last axis. False when
   that axis has gaps, or when another stride is no whole number of the new elements. */
bool layout_resize_elements(struct layout *layout, long long old_size, long long new_size);

/* The same elements in the same order, with the fewest axes, but at least one. */
void layout_simplify(struct layout *layout);

/* The same elements in the order of their addresses, for a layout that is one to one. */
void layout_sort(struct layout *layout);

/* Cuts each axis that only repeats an element to one position. */
void layout_drop_repeats(struct layout *layout);

#endif
