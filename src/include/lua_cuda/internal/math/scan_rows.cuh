// Scans every row of a contiguous matrix, in one pass over its flat elements.
//
// A block takes a tile of them into shared memory, wherever the rows begin, and each thread a
// stretch of the tile. No flags mark the rows: the column of a position tells how many of the
// elements before it count towards its result.
//
// Tiles pass their totals on through a tree in device memory, in which an entry of one level is the
// total of 32 entries of the level below. So no tile waits for a long chain of others, and floats
// are grouped in the same way on every run.
#ifndef LUA_CUDA_INTERNAL_MATH_SCAN_ROWS_CUH
#define LUA_CUDA_INTERNAL_MATH_SCAN_ROWS_CUH

#include "scan.cuh"

namespace lua {

constexpr int LANES = 32, LANE_BITS = 5, MOST_LEVELS = 7;

template <class Value> struct words {
  static constexpr int count = (sizeof(Value) + 3) / 4;
  unsigned items[count] = {};

  words() = default;
  LUA_INLINE words(Value value) { memcpy(items, &value, sizeof value); }
  LUA_INLINE Value value() const { return bit_cast<Value>(*this); }
};

template <class Value> LUA_INLINE Value from_earlier_lane(Value value, int distance) {
  words<Value> moved(value);
#pragma unroll
  for (unsigned &item : moved.items)
    item = __shfl_up_sync(~0u, item, distance);
  return moved.value();
}

// The total of this lane's value and those of the `reach` lanes before it.
template <class Value, class Combine>
LUA_INLINE Value scan_lanes(Value value, int reach, Combine combine) {
#pragma unroll
  for (int distance = 1; distance < LANES; distance *= 2) {
    const Value earlier = from_earlier_lane(value, distance);
    if (distance <= reach)
      value = combine(earlier, value);
  }
  return value;
}

// The cells start as zeros. Each holds one word of an entry, and a mark that says it is there. One
// store writes both, so no fence is needed.
template <class Value> struct tile_tree {
  static constexpr int count = words<Value>::count;
  static constexpr uint64_t MARK = 1ull << 32;
  uint64_t *cells; // a count of the tiles that were taken, and then the levels

  // Tiles go to blocks in the order in which those start, so a block waits only for running ones.
  LUA_INLINE int take_tile() const {
    __shared__ int tile;
    if (threadIdx.x == 0)
      tile = gridDim.x > 1 ? atomicAdd(cells, 1) : 0;
    __syncthreads();
    return tile;
  }

  LUA_INLINE volatile uint64_t *entry(int level, long long index) const {
    for (int below = 0; below < level; below++)
      index += gridDim.x >> (below * LANE_BITS);
    return cells + 1 + index * count;
  }

  LUA_INLINE void publish(int level, int index, words<Value> total) const {
    volatile uint64_t *cell = entry(level, index);
#pragma unroll
    for (int i = 0; i < count; i++)
      cell[i] = MARK | total.items[i];
  }

  LUA_INLINE Value await(int level, int index) const {
    volatile uint64_t *cell = entry(level, index);
    words<Value> total;
    for (;;) {
      uint64_t marks = MARK;
#pragma unroll
      for (int i = 0; i < count; i++) {
        const uint64_t seen = cell[i];
        total.items[i] = seen;
        marks &= seen;
      }
      if (marks)
        return total.value();
#if __CUDA_ARCH__ >= 700
      // Hundreds of tiles watch the same few entries, and would delay the stores to them.
      __nanosleep(200);
#endif
    }
  }

  // For a whole warp. It totals the entries of one level that are in the tile's group, before the
  // tile, and not before `first_tile`. If the tile ends the group, it publishes the group's total
  // from `next_first_tile` on. That is the next tile's `first_tile`.
  template <class Combine>
  LUA_INLINE void look_back(int level, int tile, int first_tile, int next_first_tile,
                            running_total<Value> &before, Combine combine) const {
    const int shift = level * LANE_BITS, lane = threadIdx.x % LANES;
    const int own = tile >> shift, group = own - own % LANES, index = group + lane;
    const int first = max((index == own ? next_first_tile : first_tile) >> shift, group);
    const bool ends_group = ((tile + 1) & ((1ll << (shift + LANE_BITS)) - 1)) == 0;
    const bool publishes = index == own && ends_group && next_first_tile <= tile;
    const bool counts = index >= first && index < own;
    Value total{};
    if (counts || publishes)
      total = await(level, index);
    total = scan_lanes(total, counts || publishes ? index - first : 0, combine);
    if (publishes)
      publish(level + 1, own / LANES, total);
    if (index == max(own - 1, group))
      before = {total, counts};
  }
};

// A warp's part of a tile, in shared memory. A thread's stretch is an odd number of 16-byte packs,
// so that the threads use different banks.
template <class T, int Packs> struct warp_part {
  static_assert(Packs % 2 == 1);
  static constexpr int width = 16 / sizeof(T), stretch = Packs * width, length = LANES * stretch;
  T *items;

  // `count` elements are left in the array. With packs, all the loads are in flight together.
  template <class From> LUA_INLINE void load(const From *source, long long count) const {
    const int lane = threadIdx.x % LANES;
    if (count >= length && uint64_t(source) % (width * sizeof(From)) == 0) {
      pack<From, width> loaded[Packs];
#pragma unroll
      for (int i = 0; i < Packs; i++)
        loaded[i] = load_pack<width>(source + (i * LANES + lane) * width);
#pragma unroll
      for (int i = 0; i < Packs; i++)
        store_pack(items + (i * LANES + lane) * width, convert_pack<T>(loaded[i]));
    } else if (count > 0) {
      const int last = min(count, (long long)length) - 1;
#pragma unroll Packs
      for (int i = 0; i < stretch; i++)
        assign(items[i * LANES + lane], source[min(i * LANES + lane, last)]);
    }
    __syncwarp();
  }

  LUA_INLINE void store(T *result, long long count) const {
    const int lane = threadIdx.x % LANES;
    __syncwarp();
    if (count >= length) {
#pragma unroll
      for (int i = 0; i < Packs; i++) {
        const int at = (i * LANES + lane) * width;
        store_pack(result + at, load_pack<width>(items + at));
      }
    } else {
#pragma unroll 1
      for (int at = lane; at < count; at += LANES)
        result[at] = items[at];
    }
  }

  // Replaces each element of the thread's stretch with `change(place, element)`, in order, or with
  // `Writes` false only makes those calls.
  template <bool Writes, class Change> LUA_INLINE void walk(Change change) const {
    T *own = items + threadIdx.x % LANES * stretch;
#pragma unroll(stretch <= 64 ? Packs : 1)
    for (int first = 0; first < stretch; first += width) {
      auto elements = load_pack<width>(own + first);
#pragma unroll
      for (int i = 0; i < width; i++)
        assign(elements[i], change(first + i, widen(elements[i])));
      if constexpr (Writes)
        store_pack(own + first, elements);
    }
  }
};

// `matrix` has the two axes. `result` is aligned to 16 bytes, and may be `source`.
template <int Threads, int Packs, class Layout, class From, class T, class Combine>
LUA_INLINE void scan_rows(const Layout &matrix, const From *source, T *result, uint64_t *cells,
                          Combine combine) {
  using Part = warp_part<T, Packs>;
  using Value = value<T>;
  constexpr int warps = Threads / LANES, stretch = Part::stretch, tile_length = Threads * stretch;
  __shared__ uint4 room[warps][LANES * Packs];
  __shared__ Value warp_totals[warps];
  __shared__ running_total<Value> level_totals[MOST_LEVELS];

  const tile_tree<Value> tree{cells};
  const int tile = tree.take_tile(), warp = threadIdx.x / LANES, lane = threadIdx.x % LANES;
  const long long start = (long long)tile * tile_length, warp_start = start + warp * Part::length;
  const Part part{(T *)room[warp]};
  part.load(source + warp_start, matrix.length - warp_start);

  // How many elements before a place in the tile count towards its result.
  const auto column = [&](int place) {
    return start + place < matrix.length ? matrix.locate(start + place)[1] : 0;
  };
  const auto at_most = [](long long number, int limit) { return int(min(number, 0ll + limit)); };
  const int place = threadIdx.x * stretch;

  // Each total is of what the next stretch, warp or tile needs: the elements in its own row.
  const int needed = at_most(column(place + stretch), tile_length);
  const int first_needed = max(stretch - needed, 0);
  Value total{};
  part.template walk<false>([&](int i, Value element) {
    return total = i <= first_needed ? element : combine(total, element);
  });
  total = scan_lanes(total, min(lane, (needed - 1) / stretch), combine);
  const Value lanes_before = from_earlier_lane(total, 1);
  if (lane == LANES - 1)
    warp_totals[warp] = total;
  __syncthreads();

  // Adds the totals of the warps before `end` that hold the last `count` elements before it.
  const auto add_warps = [&](running_total<Value> &sum, int end, int count) {
#pragma unroll 1
    for (int i = max(end - (count + Part::length - 1) / Part::length, 0); i < end; i++)
      sum.add(warp_totals[i], combine);
  };
  if (threadIdx.x == Threads - 1 && needed > 0) {
    running_total<Value> sum{};
    add_warps(sum, warps, needed);
    tree.publish(0, tile, sum.value);
  }
  __syncwarp();
  const int levels = (LANES - __clz(tile) + LANE_BITS - 1) / LANE_BITS;
#pragma unroll 1
  for (int level = warp; level < levels; level += warps)
    tree.look_back(level, tile, (start - column(0)) / tile_length,
                   (start + tile_length - column(tile_length)) / tile_length, level_totals[level],
                   combine);
  __syncthreads();

  const long long own_column = column(place);
  running_total<Value> before{};
#pragma unroll 1
  for (int level = own_column > place ? levels : 0; level-- > 0;)
    if (level_totals[level].has_value)
      before.add(level_totals[level].value, combine);
  add_warps(before, warp, max(at_most(own_column, place) - lane * stretch, 0));
  if (lane > 0 && own_column > 0)
    before.add(lanes_before, combine);

  const long long columns = matrix.extents[1].value;
  const int count = at_most(matrix.length - start - place, stretch);
  const int row_length = at_most(columns, stretch);
  int next_row = own_column > 0 ? at_most(columns - own_column, stretch) : 0;
  total = before.value;
  part.template walk<true>([&](int i, Value element) {
    const bool starts_row = i == next_row;
    next_row += starts_row ? row_length : 0;
    return total = starts_row || i >= count ? element : combine(total, element);
  });
  part.store(result + warp_start, matrix.length - warp_start);
}

} // namespace lua

#endif
