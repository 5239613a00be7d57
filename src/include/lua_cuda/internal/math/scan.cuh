// What the scans along rows and down columns share.
//
// `combine(earlier, later)` is associative, but it may not be commutative and may have no identity.
// It may also fail, so it only ever gets the totals of two neighbouring stretches of one line.
#ifndef LUA_CUDA_INTERNAL_MATH_SCAN_CUH
#define LUA_CUDA_INTERNAL_MATH_SCAN_CUH

#include "layout.cuh"

namespace lua {

// The total of the values that were added so far, if there were any.
template <class Value> struct running_total {
  Value value;
  bool has_value;

  template <class Combine> LUA_INLINE void add(Value later, Combine combine) {
    value = has_value ? combine(value, later) : later;
    has_value = true;
  }
};

template <class T, class From, int Count>
LUA_INLINE pack<T, Count> convert_pack(pack<From, Count> elements) {
  pack<T, Count> converted;
#pragma unroll
  for (int i = 0; i < Count; i++)
    assign(converted[i], elements[i]);
  return converted;
}

} // namespace lua

#endif
