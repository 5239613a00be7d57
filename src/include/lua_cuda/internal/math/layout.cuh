// Where the elements of several arrays of one shape lie. lua/cuda/math/layouts.lua packs these.
#ifndef LUA_CUDA_INTERNAL_MATH_LAYOUT_CUH
#define LUA_CUDA_INTERNAL_MATH_LAYOUT_CUH

#include "elements.cuh"

namespace lua {

// Divides a number that is not negative by a multiplication, which is many times as fast.
template <class Index> struct divisor {
  Index value, multiplier, shift;

  LUA_INLINE Index divide(Index number) const {
    if constexpr (sizeof(Index) == 4)
      return (__umulhi(number, multiplier) + unsigned(number)) >> shift;
    else
      return (__umul64hi(number, multiplier) + bits(number)) >> shift;
  }
};

// Index is int where every position and offset fits one, and otherwise long long.
template <class Index, int Rank, int Arrays> struct layout {
  using index = Index;
  using position = pack<Index, Rank>;
  static constexpr int rank = Rank;

  Index length;
  divisor<Index> extents[Rank];
  Index strides[Arrays][Rank];

  LUA_INLINE position locate(Index flat) const {
    position at;
#pragma unroll
    for (int axis = Rank - 1; axis > 0; axis--) {
      const Index outer = extents[axis].divide(flat);
      at[axis] = flat - outer * extents[axis].value;
      flat = outer;
    }
    at[0] = flat;
    return at;
  }

  LUA_INLINE Index offset(int array, position at) const {
    Index sum = 0;
#pragma unroll
    for (int axis = 0; axis < Rank; axis++)
      sum += at[axis] * strides[array][axis];
    return sum;
  }

  LUA_INLINE Index offset(int array, Index flat) const { return offset(array, locate(flat)); }
};

} // namespace lua

#endif
