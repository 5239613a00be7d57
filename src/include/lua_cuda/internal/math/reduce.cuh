// The loops that fold some axes of an array away.
//
// A reducer has a `state`, and the functions empty, add, merge and finish. Each result's elements
// are cut into slices, a slice is shared by some lanes of one block, and states are always merged
// in the same order. With several slices, a second kernel merges their states.
#ifndef LUA_CUDA_INTERNAL_MATH_REDUCE_CUH
#define LUA_CUDA_INTERNAL_MATH_REDUCE_CUH

#include "layout.cuh"
#include "words.cuh"

namespace lua {

template <class Index, int KeptRank, int FoldedRank> struct reduction {
  using index = Index;

  layout<Index, KeptRank, 2> kept;     // strides in the input and in the results
  layout<Index, FoldedRank, 2> folded; // strides in the input, and of the position that `add` gets
  divisor<Index> slices;
  Index slice_length, lanes, merging_lanes;
};

// Merges each group of `lanes` neighbouring threads, a power of two, into its first.
template <int Threads, class Reducer>
LUA_INLINE void merge_lanes(Reducer &reducer, typename Reducer::state &own, int lanes) {
  __shared__ typename Reducer::state of_warps[Threads / 32];
#pragma unroll 1
  for (int step = 1; step < min(lanes, 32); step *= 2) {
    const auto other =
        shuffle_words(own, [&](unsigned word) { return __shfl_down_sync(~0u, word, step); });
    if ((threadIdx.x & (2 * step - 1)) == 0)
      reducer.merge(own, other);
  }
  if (lanes <= 32)
    return;
  if (threadIdx.x % 32 == 0)
    of_warps[threadIdx.x / 32] = own;
  __syncthreads();
#pragma unroll 1
  for (int warp = 1; (threadIdx.x & (lanes - 1)) == 0 && warp < lanes / 32; warp++)
    reducer.merge(own, of_warps[threadIdx.x / 32 + warp]);
}

// Where a block's states go: through `finish` to the results, or else to the second kernel.
template <class Reducer, class Result> struct destination {
  Result *results;
  typename Reducer::state *partial;

  template <class Shape, class Index>
  LUA_INLINE void put(const Shape &shape, Reducer &reducer, typename Reducer::state own,
                      Index result, Index slice) const {
    if (shape.slices.value > 1)
      partial[slice * shape.kept.length + result] = own;
    else
      reducer.finish(own, results[shape.kept.offset(1, result)]);
  }
};

// Calls load(i) on one lane's share of [0, count), `Turns` at a time, and then use(i, loaded) on
// those. Lanes take turns, unless the order matters: then each has one stretch.
template <int Turns, bool InOrder, class Index, class Load, class Use>
LUA_INLINE void walk_share(Index count, Index lane, Index lanes, Load load, Use use) {
  const Index stretch = InOrder ? (count + lanes - 1) / lanes : 1, step = InOrder ? 1 : lanes;
  const Index end = InOrder ? min(count, (lane + 1) * stretch) : count;
#pragma unroll 1
  for (Index first = lane * stretch; first < end; first += Turns * step) {
    decltype(load(first)) loaded[Turns];
#pragma unroll
    for (int turn = 0; turn < Turns; turn++)
      if (first + turn * step < end)
        loaded[turn] = load(first + turn * step);
#pragma unroll
    for (int turn = 0; turn < Turns; turn++)
      if (first + turn * step < end)
        use(first + turn * step, loaded[turn]);
  }
}

// For when the folded axes run along memory. With a `Count` over 1 there is one such axis, of
// stride 1. Unless `IsAligned`, the elements before and after a slice's whole packs are loaded
// singly.
template <int Threads, int Count, int Turns, bool IsAligned, class Shape, class Reducer,
          class Result, class T>
LUA_INLINE void reduce_along(const Shape &shape, Reducer reducer, destination<Reducer, Result> to,
                             const T *data) {
  using index = typename Shape::index;
  const int lanes = shape.lanes, lane = threadIdx.x & (lanes - 1), shift = __ffs(lanes) - 1;
  const index group = shape.slices.divide(blockIdx.x),
              slice = blockIdx.x - group * shape.slices.value;
  const index result = group * (Threads >> shift) + (threadIdx.x >> shift);
  const index first = slice * shape.slice_length;
  const index length =
      result < shape.kept.length ? min(shape.slice_length, shape.folded.length - first) : 0;
  const T *row = data + shape.kept.offset(0, result);
  auto own = reducer.empty();
  const auto load = [&](index at) { return row[shape.folded.offset(0, first + at)]; };
  const auto add = [&](index at, T item) {
    reducer.add(own, item, shape.folded.offset(1, first + at));
  };
  if constexpr (Count == 1) {
    walk_share<Turns, Reducer::in_order>(length, index(lane), index(lanes), load, add);
  } else {
    const index head = IsAligned ? 0 : min(length, index(-bits(row + first) / sizeof(T) % Count));
    const index packs = (length - head) / Count, tail = head + packs * Count;
    T before, after; // there are at least `Count` lanes
    if constexpr (Reducer::in_order) {
      for (index at = 0; lane == 0 && at < head; at++)
        add(at, load(at));
    } else if constexpr (!IsAligned) {
      before = lane < head ? load(lane) : T();
      after = tail + lane < length ? load(tail + lane) : T();
    }
    walk_share<Turns, Reducer::in_order>(
        packs, index(lane), index(lanes),
        [&](index at) { return load_pack<Count>(row + first + head + at * Count); },
        [&](index at, pack<T, Count> items) {
#pragma unroll
          for (int i = 0; i < Count; i++)
            add(head + at * Count + i, items[i]);
        });
    if constexpr (Reducer::in_order) {
      for (index at = tail; lane == lanes - 1 && at < length; at++)
        add(at, load(at));
    } else if constexpr (!IsAligned) {
      if (lane < head)
        add(lane, before);
      if (tail + lane < length)
        add(tail + lane, after);
    }
  }
  merge_lanes<Threads>(reducer, own, lanes);
  if (lane == 0 && result < shape.kept.length)
    to.put(shape, reducer, own, result, slice);
}

// For when the results run along memory. Each thread has `Count` of them: neighbours if `IsPacked`,
// and otherwise a block's width apart. Here a lane is a row of threads, and any number of them will
// do.
template <int Threads, int Count, int Turns, bool IsPacked, class Shape, class Reducer,
          class Result, class T>
LUA_INLINE void reduce_across(const Shape &shape, Reducer reducer, destination<Reducer, Result> to,
                              const T *data) {
  using index = typename Shape::index;
  const int lanes = shape.lanes, width = Threads / lanes, lane = threadIdx.x / width;
  const index groups = gridDim.x / unsigned(shape.slices.value),
              slice = blockIdx.x / unsigned(groups);
  const index corner = (blockIdx.x - slice * groups) * width * Count,
              first = slice * shape.slice_length;
  const int column = threadIdx.x - lane * width;
  const auto result = [&](int i) {
    return corner + (IsPacked ? column * Count + i : i * width + column);
  };
  const bool has_work = lane < lanes && result(0) < shape.kept.length;
  typename Reducer::state own[Count];
  index offsets[Count];
#pragma unroll
  for (int i = 0; i < Count; i++) {
    own[i] = reducer.empty();
    offsets[i] = shape.kept.offset(0, min(result(i), shape.kept.length - 1));
  }
  walk_share<Turns, Reducer::in_order>(
      has_work ? min(shape.slice_length, shape.folded.length - first) : 0, index(lane),
      index(lanes),
      [&](index at) {
        const T *row = data + shape.folded.offset(0, first + at);
        pack<T, Count> items;
        if constexpr (IsPacked) {
          items = load_pack<Count>(row + offsets[0]);
        } else {
#pragma unroll
          for (int i = 0; i < Count; i++)
            items[i] = row[offsets[i]];
        }
        return items;
      },
      [&](index at, pack<T, Count> items) {
#pragma unroll
        for (int i = 0; i < Count; i++)
          reducer.add(own[i], items[i], shape.folded.offset(1, first + at));
      });
  __shared__ typename Reducer::state shared[Count][Threads];
#pragma unroll 1
  for (int step = 1; step < lanes; step *= 2) {
#pragma unroll
    for (int i = 0; i < Count; i++)
      if ((lane & (2 * step - 1)) == step)
        shared[i][threadIdx.x] = own[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Count; i++)
      if ((lane & (2 * step - 1)) == 0 && lane + step < lanes)
        reducer.merge(own[i], shared[i][threadIdx.x + step * width]);
  }
#pragma unroll
  for (int i = 0; i < Count; i++)
    if (lane == 0 && result(i) < shape.kept.length)
      to.put(shape, reducer, own[i], result(i), slice);
}

template <int Threads, class Shape, class Reducer, class Result>
LUA_INLINE void merge_slices(const Shape &shape, Reducer reducer, destination<Reducer, Result> to) {
  using index = typename Shape::index;
  const int lanes = shape.merging_lanes, lane = threadIdx.x % lanes;
  const index result = index(blockIdx.x) * (Threads / lanes) + threadIdx.x / lanes;
  auto own = reducer.empty();
  walk_share<8, Reducer::in_order>(
      result < shape.kept.length ? shape.slices.value : 0, index(lane), index(lanes),
      [&](index slice) { return to.partial[slice * shape.kept.length + result]; },
      [&](index, typename Reducer::state other) { reducer.merge(own, other); });
  merge_lanes<Threads>(reducer, own, lanes);
  if (lane == 0 && result < shape.kept.length)
    reducer.finish(own, to.results[shape.kept.offset(1, result)]);
}

} // namespace lua

#endif
