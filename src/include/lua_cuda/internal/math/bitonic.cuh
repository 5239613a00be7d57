// Sorts rows that fit a block, several at a time, with Batcher's bitonic network.
#ifndef LUA_CUDA_INTERNAL_MATH_BITONIC_CUH
#define LUA_CUDA_INTERNAL_MATH_BITONIC_CUH

#include "keys.cuh"

namespace lua {

// Each thread holds `Items` neighbouring entries of the block's tile. The network merges runs of
// doubling size, which ascend and descend by turns: an entry's run descends if its place in the
// tile has the bit `falling`.
template <int Threads, int Items, class Key> struct bitonic_tile {
  using item = entry<Key, unsigned>;

  item own[Items];
  Key *shared_keys;
  uint16_t *shared_indices;

  LUA_INLINE void exchange_within_thread(int size, int falling) {
#pragma unroll
    for (int stride = Items / 2; stride > 0; stride /= 2) {
      if (stride >= size)
        continue;
#pragma unroll
      for (int i = 0; i < Items; i++) {
        if (i & stride)
          continue;
        const item low = own[i], high = own[i + stride];
        const bool swaps = (high < low) != bool((threadIdx.x * Items + i) & falling);
        own[i] = swaps ? high : low;
        own[i + stride] = swaps ? low : high;
      }
    }
  }

  LUA_INLINE void exchange_between_threads(int distance, int falling) {
    const bool keeps_larger = bool(threadIdx.x & distance) != bool(threadIdx.x * Items & falling);
    const auto meet = [&](int i, item other) {
      own[i] = (other < own[i]) != keeps_larger ? other : own[i];
    };
    if (distance < 32) {
#pragma unroll
      for (int i = 0; i < Items; i++)
        meet(i, {__shfl_xor_sync(whole_warp, own[i].key, distance),
                 __shfl_xor_sync(whole_warp, own[i].index, distance)});
      return;
    }
#pragma unroll
    for (int i = 0; i < Items; i++) {
      shared_keys[i * Threads + threadIdx.x] = own[i].key;
      shared_indices[i * Threads + threadIdx.x] = own[i].index;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Items; i++) {
      const int at = i * Threads + (threadIdx.x ^ distance);
      meet(i, {shared_keys[at], shared_indices[at]});
    }
    __syncthreads();
  }

  LUA_INLINE void sort_runs_of(int width) {
    for (int size = 2; size <= width; size *= 2) {
      const int falling = size < width ? size : 0;
      for (int distance = size / (2 * Items); distance > 0; distance /= 2)
        exchange_between_threads(distance, falling);
      exchange_within_thread(size, falling);
    }
  }
};

// Rows are padded to 2^`width_bits` entries. The first `kept` of each go to `values` and to
// `indices`, either of which may be null.
template <int Threads, int Items, class T>
LUA_INLINE void sort_short_rows(const T *source, T *values, int64_t *indices, int64_t rows,
                                int length, int width_bits, int kept, bool descending) {
  using Key = key_of<T>;
  __shared__ Key keys[Threads * Items];
  __shared__ alignas(16) uint16_t order[Threads * Items];
  const int width = 1 << width_bits, tile_rows = Threads * Items >> width_bits;
  const int64_t first_row = int64_t(blockIdx.x) * tile_rows;
  const int own_rows = min(rows - first_row, int64_t(tile_rows));
  source += first_row * length;

  bitonic_tile<Threads, Items, Key> tile{{}, keys, order};
#pragma unroll
  for (int i = 0; i < Items; i++) {
    const int at = threadIdx.x * Items + i, row = at >> width_bits, column = at & (width - 1);
    const bool exists = row < own_rows && column < length;
    tile.own[i] = {exists ? key(source[row * length + column], descending) : ~Key(0),
                   unsigned(column)};
  }
  tile.sort_runs_of(width);

  // This turns the tile, so that neighbouring threads write neighbouring results.
  pack<uint16_t, Items> sorted;
#pragma unroll
  for (int i = 0; i < Items; i++)
    sorted[i] = tile.own[i].index;
  store_pack(order + threadIdx.x * Items, sorted);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < Items; i++) {
    const int at = i * Threads + threadIdx.x, row = at >> width_bits, column = at & (width - 1);
    if (row < own_rows && column < kept) {
      const int64_t to = first_row * kept + (row * kept + column);
      if (values)
        values[to] = source[row * length + order[at]];
      if (indices)
        indices[to] = order[at] + 1;
    }
  }
}

} // namespace lua

#endif
