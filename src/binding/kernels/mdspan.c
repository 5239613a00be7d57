#include "binding/kernels/mdspan.h"

#include "binding/kernels/parts.h"

static _Noreturn void refuse_array(const struct argument *argument, const struct array *array,
                                   const char *expected) {
  lua_State *L = argument->L;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  REFUSE(argument, "expected %s, got %s array of shape %s and strides %s", expected,
         dtypes[array->dtype].with_article, push_shape_text(L, array->rank, array->extents),
         push_shape_text(L, array->rank, array_strides(array)));
}

/* The array's layout in the mdspan's elements. One such as float4 takes up the last axis. */
static void get_element_layout(const struct argument *argument, const struct mdspan *mdspan,
                               const struct array *array, struct layout *layout) {
  lua_State *L = argument->L;
  lua_Integer size = (lua_Integer)dtypes[array->dtype].size;
  get_layout(array, layout);
  if (size != mdspan->element_size) {
    int last = array->rank - 1;
    if (last != mdspan->rank || array->extents[last] * size != mdspan->element_size ||
        !layout_resize_elements(layout, size, mdspan->element_size))
      refuse_array(argument, array,
                   lua_pushfstring(L, "%d axes, the last of which holds one element of %I bytes",
                                   mdspan->rank + 1, mdspan->element_size));
    layout->shape.rank--;
    layout_recount(layout);
  } else if (mdspan->rank == 0 && array->length == 1) {
    layout->shape.rank = 0;
  }
  if (layout->shape.rank != mdspan->rank)
    refuse_array(argument, array,
                 lua_pushfstring(L, "%d %s", mdspan->rank, mdspan->rank == 1 ? "axis" : "axes"));
}

static bool is_dense(const struct layout *layout, enum mdspan_order order) {
  const struct shape *shape = &layout->shape;
  long long stride = 1;
  for (int i = 0; i < shape->rank && shape->length > 0; i++) {
    int axis = order == ORDER_LEFT ? i : shape->rank - 1 - i;
    if (shape->extents[axis] > 1 && layout->strides[axis] != stride)
      return false;
    stride *= shape->extents[axis];
  }
  return true;
}

/* Returns the most that an index must count to. A stride that is never taken becomes 1. */
static long long check_axes(const struct argument *argument, const struct mdspan *mdspan,
                            const struct array *array, struct layout *layout) {
  long long largest = layout->shape.length, span = 1;
  for (int axis = 0; axis < mdspan->rank; axis++) {
    long long extent = layout->shape.extents[axis];
    if (mdspan->axes[axis].extent_at < 0 && extent != mdspan->axes[axis].fixed_extent)
      refuse_array(argument, array,
                   lua_pushfstring(argument->L, "an extent of %I on axis %d",
                                   mdspan->axes[axis].fixed_extent, axis + 1));
    if (extent == 1 || layout->shape.length == 0)
      layout->strides[axis] = 1;
    else if (layout->strides[axis] < 0)
      refuse_array(argument, array, "no negative stride (a:contiguous() gives a copy with none)");
    else
      span += (extent - 1) * layout->strides[axis];
    largest = extent > largest ? extent : largest;
  }
  return span > largest ? span : largest;
}

bool read_mdspan(const struct argument *argument, const struct parameter *parameter, char *value) {
  const struct array *array = test_object(argument->L, argument->index, TYPE_ARRAY);
  if (!array)
    refuse_type(argument, "an array");
  const struct mdspan *mdspan = parameter->parts->mdspan;
  const struct member *pointer = &parameter->parts->members[0];
  check_pointee(argument, &pointer->parameter, array);
  struct layout layout;
  get_element_layout(argument, mdspan, array, &layout);
  long long largest = check_axes(argument, mdspan, array, &layout);
  if (mdspan->order != ORDER_STRIDE && !is_dense(&layout, mdspan->order))
    refuse_array(argument, array,
                 mdspan->order == ORDER_RIGHT
                     ? "a contiguous array for layout_right (layout_stride takes other views)"
                     : "a column-major array for layout_left (layout_stride takes other views)");
  if (largest > dtypes[mdspan->index].most)
    REFUSE(argument, "the array spans %lld elements, and the index type, %s, stops at %lld",
           largest, dtype_names[mdspan->index], dtypes[mdspan->index].most);
  for (int axis = 0; axis < mdspan->rank; axis++) {
    const struct mdspan_axis *places = &mdspan->axes[axis];
    if (places->extent_at >= 0)
      store_integer(mdspan->index, layout.shape.extents[axis], value + places->extent_at);
    if (places->stride_at >= 0)
      store_integer(mdspan->index, layout.strides[axis], value + places->stride_at);
  }
  return read_origin(argument, &pointer->parameter, array, value + pointer->first_bit / 8);
}
