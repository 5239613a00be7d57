// The loop that fills a new array with random numbers.
#ifndef LUA_CUDA_INTERNAL_MATH_RANDOM_CUH
#define LUA_CUDA_INTERNAL_MATH_RANDOM_CUH

#include "../philox.h"
#include "elements.cuh"

namespace lua {

// Each thread takes `Turns` blocks of bits, and `draw(block, place)` makes `Count` numbers of each.
template <int Threads, int Turns, int Count, class T, class Draw>
LUA_INLINE void fill_randomly(T *result, long long length, bits seed, bits first_block, Draw draw) {
#pragma unroll
  for (int turn = 0; turn < Turns; turn++) {
    const long long number = ((long long)blockIdx.x * Turns + turn) * Threads + threadIdx.x;
    const long long first = number * Count;
    const random_block block = philox(seed, first_block + number);
    pack<T, Count> elements;
#pragma unroll
    for (int place = 0; place < Count; place++)
      assign(elements[place], draw(block, place));
    if (first + Count <= length) {
      store_pack(result + first, elements);
    } else {
#pragma unroll
      for (int place = 0; place < Count; place++)
        if (first + place < length)
          result[first + place] = elements[place];
    }
  }
}

} // namespace lua

#endif
