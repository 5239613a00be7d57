// The loop that reads or writes the elements of an array that an array of indices picks.
#ifndef LUA_CUDA_INTERNAL_MATH_PICKS_CUH
#define LUA_CUDA_INTERNAL_MATH_PICKS_CUH

#include "layout.cuh"

namespace lua {

// Each of these moves `Count` elements between the array and the other side: a result, or values.
template <int Count, class T> struct reading {
  const T *array;
  T *other;

  LUA_INLINE auto load(integer picked, integer) const { return load_pack<Count>(array + picked); }
  LUA_INLINE void store(integer, integer place, pack<T, Count> elements) const {
    store_pack(other + place, elements);
  }
};

template <int Count, class T> struct writing {
  T *array;
  const T *other;

  LUA_INLINE auto load(integer, integer place) const { return load_pack<Count>(other + place); }
  LUA_INLINE void store(integer picked, integer, pack<T, Count> elements) const {
    store_pack(array + picked, elements);
  }
};

template <int Count, class T> struct adding {
  static_assert(Count == 1);
  T *array;
  const T *other;

  LUA_INLINE T load(integer, integer place) const { return other[place]; }
  LUA_INLINE void store(integer picked, integer, T value) const {
    atomic_add(array + picked, value);
  }
};

// The arrays of the layout. That of `picks` has just one: the array along its indexed axes.
enum { in_indices, in_array, in_other };

// Each stage is done for all turns before the next, so that their loads are in flight together.
template <int Threads, int Turns, class Layout, class Picks, class Index, class Move>
LUA_INLINE void visit_picks(const Layout &layout, const Picks &picks, const Index *indices,
                            int base, Move move, lua_cuda_reporter reporter, const char *failure) {
  using index = typename Layout::index;
  const index first = index(blockIdx.x) * (Threads * Turns) + index(threadIdx.x);
  integer given[Turns], picked[Turns];
  index places[Turns];
  decltype(move.load(0, 0)) loaded[Turns];
  const auto exists = [&](int turn) { return first + turn * Threads < layout.length; };
  const auto is_valid = [&](int turn) { return bits(given[turn]) - base < bits(picks.length); };
#pragma unroll
  for (int turn = 0; turn < Turns; turn++) {
    const auto at = layout.locate(exists(turn) ? first + turn * Threads : 0);
    given[turn] = indices[layout.offset(in_indices, at)];
    picked[turn] = layout.offset(in_array, at);
    places[turn] = layout.offset(in_other, at);
  }
#pragma unroll
  for (int turn = 0; turn < Turns; turn++) {
    if (is_valid(turn)) {
      picked[turn] += picks.offset(0, typename Picks::index(given[turn] - base));
      loaded[turn] = move.load(picked[turn], places[turn]);
    }
  }
  integer wrong = 0;
  bool has_failed = false;
#pragma unroll
  for (int turn = 0; turn < Turns; turn++) {
    if (!is_valid(turn))
      wrong = given[turn], has_failed = true;
    else if (exists(turn))
      move.store(picked[turn], places[turn], loaded[turn]);
  }
  if (has_failed)
    lua_cuda_report_failure(reporter, failure, wrong, picks.length);
}

} // namespace lua

#endif
