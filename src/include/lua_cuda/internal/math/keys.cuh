// What sorting, selecting and searching share: the order of elements, as unsigned keys.
#ifndef LUA_CUDA_INTERNAL_MATH_KEYS_CUH
#define LUA_CUDA_INTERNAL_MATH_KEYS_CUH

#include "elements.cuh"

namespace lua {

// Only its lowest sizeof(T) bytes are used.
template <class T> using key_of = typename unsigned_of<(sizeof(T) > 4 ? 8 : 4)>::type;

// The bits of infinity, for a float. Larger ones, without the sign, are NaNs.
template <class T> constexpr uint64_t infinity_bits = 0;
template <> constexpr uint64_t infinity_bits<float16_t> = 0x1full << 10;
template <> constexpr uint64_t infinity_bits<bfloat16_t> = 0xffull << 7;
template <> constexpr uint64_t infinity_bits<float> = 0xffull << 23;
template <> constexpr uint64_t infinity_bits<double> = 0x7ffull << 52;

// Keys ascend in the order wanted. -0 has the key of 0, and every NaN has the last key.
template <class T> LUA_INLINE key_of<T> key(T element, bool descending = false) {
  using Key = key_of<T>;
  constexpr Key sign = Key(1) << (8 * sizeof(T) - 1), last = sign | (sign - 1);
  const Key bits = bit_cast<word<T>>(element), flipped = last * descending;
  if constexpr (infinity_bits<T> != 0) {
    const Key magnitude = bits & ~sign;
    const Key order = (bits ^ flipped) & sign ? sign - magnitude : sign + magnitude;
    return magnitude > Key(infinity_bits<T>) ? last : order;
  } else if constexpr (is_same<T, bool_t>) {
    return (bits != 0) ^ flipped;
  } else {
    return bits ^ flipped ^ (T(-1) < T(1) ? sign : 0);
  }
}

// An element that no other comes after.
template <class T> LUA_INLINE T last_element(bool descending) {
  const word<T> all_ones = -1; // which a float takes for a NaN
  if constexpr (infinity_bits<T> != 0)
    return bit_cast<T>(all_ones);
  else
    return bit_cast<T>(word<T>(all_ones ^ key(T(), descending)));
}

// An element's key and place. No two of a row are equal, so any way to sort them is stable.
template <class Key, class Index> struct entry {
  Key key;
  Index index;

  LUA_INLINE bool operator<(entry other) const {
    if constexpr (sizeof(entry) == 8)
      return (uint64_t(key) << 32 | index) < (uint64_t(other.key) << 32 | other.index);
    else
      return (key < other.key) | (key == other.key & index < other.index);
  }
};

// A digit is one byte of a key.
constexpr int digits = 256;
constexpr unsigned whole_warp = ~0u;

template <class Key> LUA_INLINE unsigned digit_of(Key key, int byte) {
  return unsigned(key >> 8 * byte) % digits;
}

// The block's first threads each give the count of one digit, and get the sum of those before it.
// Every thread must call.
template <class Count> LUA_INLINE Count sum_of_lower_digits(Count count) {
  __shared__ Count of_warps[digits / 32];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  Count sum = count;
#pragma unroll
  for (int step = 1; step < 32; step *= 2) {
    const Count lower = __shfl_up_sync(whole_warp, sum, step);
    sum += lane >= step ? lower : 0;
  }
  if (lane == 31 && warp < digits / 32)
    of_warps[warp] = sum;
  __syncthreads();
#pragma unroll
  for (int lower = 0; lower < digits / 32 - 1; lower++)
    sum += lower < warp ? of_warps[lower] : 0;
  __syncthreads();
  return sum - count;
}

// A team of at least 16 threads visits the elements from `first` to before `last`, in any order.
template <int Team, class T, class Visit>
LUA_INLINE void visit_elements(const T *data, int64_t first, int64_t last, Visit visit) {
  constexpr int width = 16 / sizeof(T), turns = 4;
  const int member = threadIdx.x % Team, count = last - first;
  data += first;
  const int head = min(count, int(-uint64_t(data) % 16 / sizeof(T)));
  const int packs = (count - head) / width, tail = head + packs * width;
  for (int at = member; at < packs; at += turns * Team) {
    word<pack<T, width>> loaded[turns];
#pragma unroll
    for (int turn = 0; turn < turns; turn++)
      if (at + turn * Team < packs)
        loaded[turn] = ((const uint4 *)(data + head))[at + turn * Team];
#pragma unroll
    for (int turn = 0; turn < turns; turn++)
      if (at + turn * Team < packs)
#pragma unroll
        for (T element : bit_cast<pack<T, width>>(loaded[turn]).items)
          visit(element);
  }
  if (member < head)
    visit(data[member]);
  if (tail + member < count)
    visit(data[tail + member]);
}

} // namespace lua

#endif
