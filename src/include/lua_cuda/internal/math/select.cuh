// Finds the first k elements of each row in sorted order, without sorting the rest.
//
// A long row is cut into groups. Its first k elements must lie in the k groups whose own first
// elements come first. So one read finds the least key of every group, whatever the data is, and
// then one block chooses k groups, and k elements from those.
#ifndef LUA_CUDA_INTERNAL_MATH_SELECT_CUH
#define LUA_CUDA_INTERNAL_MATH_SELECT_CUH

#include "keys.cuh"

namespace lua {

// A warp takes each group.
template <int Threads, class T>
LUA_INLINE void find_least_keys(const T *source, key_of<T> *least_keys, int64_t rows,
                                int64_t length, int groups, int group_bits, bool descending) {
  const int64_t group = int64_t(blockIdx.x) * (Threads / 32) + threadIdx.x / 32;
  const int64_t row = group / groups, first = (group - row * groups) << group_bits;
  if (row >= rows)
    return;
  key_of<T> least = ~key_of<T>(0);
  visit_elements<32>(source + row * length, first, min(first + (1 << group_bits), length),
                     [&](T element) { least = min(least, key(element, descending)); });
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2)
    least = min(least, __shfl_xor_sync(whole_warp, least, distance));
  if (threadIdx.x % 32 == 0)
    least_keys[group] = least;
}

template <int Threads, class EntryAt, class Visit>
LUA_INLINE void visit_entries(int count, EntryAt entry_at, Visit visit) {
  constexpr int turns = 4;
  for (int at = threadIdx.x; at < count; at += turns * Threads) {
    decltype(entry_at(0)) loaded[turns];
#pragma unroll
    for (int turn = 0; turn < turns; turn++)
      loaded[turn] = entry_at(min(at + turn * Threads, count - 1));
#pragma unroll
    for (int turn = 0; turn < turns; turn++)
      if (at + turn * Threads < count)
        visit(loaded[turn]);
  }
}

// Puts the k least of `count` entries in `chosen`, in any order. It learns the digits of the k-th
// from the highest down, until all the entries that start with those digits are wanted.
template <int Threads, int KeyBytes, class Key, class Index, class EntryAt>
LUA_INLINE void choose_least(int count, unsigned k, EntryAt entry_at, entry<Key, Index> *chosen) {
  using item = entry<Key, Index>;
  __shared__ unsigned counts[digits], next_digit, passed_over, taken;
  const unsigned thread = threadIdx.x;
  item known{}, mask{};
  unsigned wanted = k, matching = count;
  for (int byte = KeyBytes + sizeof(Index) - 1; matching > wanted; byte--) {
    const int key_byte = byte - int(sizeof(Index));
    if (thread < digits)
      counts[thread] = 0;
    __syncthreads();
    visit_entries<Threads>(count, entry_at, [&](item one) {
      if ((one.key & mask.key) == known.key && (one.index & mask.index) == known.index)
        atomicAdd(&counts[key_byte >= 0 ? digit_of(one.key, key_byte) : digit_of(one.index, byte)],
                  1);
    });
    __syncthreads();
    const unsigned own = thread < digits ? counts[thread] : 0, lower = sum_of_lower_digits(own);
    if (lower < wanted && wanted <= lower + own)
      next_digit = thread, passed_over = lower;
    __syncthreads();
    wanted -= passed_over;
    matching = counts[next_digit];
    if (key_byte >= 0) {
      known.key |= Key(next_digit) << 8 * key_byte;
      mask.key |= Key(digits - 1) << 8 * key_byte;
    } else {
      known.index |= Index(next_digit) << 8 * byte;
      mask.index |= Index(digits - 1) << 8 * byte;
    }
    __syncthreads();
  }
  if (thread == 0)
    taken = 0;
  __syncthreads();
  visit_entries<Threads>(count, entry_at, [&](item one) {
    if (!(known < item{one.key & mask.key, one.index & mask.index}))
      chosen[atomicAdd(&taken, 1)] = one;
  });
  __syncthreads();
}

// A block takes each row. With no `least_keys`, it looks at every element.
template <int Threads, int MostKept, class Index, class T>
LUA_INLINE void select_from_rows(const T *source, const key_of<T> *least_keys, T *values,
                                 int64_t *indices, int64_t length, int groups, int group_bits,
                                 int k, bool descending) {
  using Key = key_of<T>;
  using item = entry<Key, Index>;
  __shared__ item best_groups[MostKept], best[MostKept];
  const int64_t row = blockIdx.x;
  source += row * length;
  if (least_keys) {
    const auto group_at = [&](int at) { return item{least_keys[row * groups + at], Index(at)}; };
    choose_least<Threads, sizeof(T)>(groups, k, group_at, best_groups);
  }
  const auto element_at = [&](int at) {
    const Index index = least_keys ? best_groups[at >> group_bits].index << group_bits |
                                         (at & ((1 << group_bits) - 1))
                                   : at;
    constexpr Key last_key = word<T>(-1); // for what the last group lacks
    return item{index < Index(length) ? key(source[index], descending) : last_key, index};
  };
  choose_least<Threads, sizeof(T)>(least_keys ? k << group_bits : length, k, element_at, best);
  for (int at = threadIdx.x; at < k; at += Threads) {
    const item own = best[at];
    int place = 0;
    for (int other = 0; other < k; other++)
      place += best[other] < own;
    values[row * k + place] = source[own.index];
    indices[row * k + place] = own.index + 1;
  }
}

} // namespace lua

#endif
