// The elementwise loop for operands that run along different axes, as a matrix and its transpose
// do.
//
// A block takes a square tile of the last two axes. Outputs run along the last, and an input that
// runs along the one before it is turned in shared memory, so every access to device memory is
// coalesced.
#ifndef LUA_CUDA_INTERNAL_MATH_TILED_CUH
#define LUA_CUDA_INTERNAL_MATH_TILED_CUH

#include "elementwise.cuh"

namespace lua {

// The last two extents of `tiles` count tiles, while its strides are those of elements.
template <class Layout> struct tiled_layout {
  Layout tiles;
  typename Layout::index rows, columns;
};

// Every few rows of one column of a tile.
template <class Layout, int Threads, int Side> struct tile_run {
  using index = typename Layout::index;
  static constexpr int gap = Threads / Side, count = Side / gap;
  static constexpr int down = Layout::rank - 2, across = Layout::rank - 1;

  const Layout &layout;
  typename Layout::position corner;
  int rows, columns; // of the tile, which are fewer at the edges
  int x, y;

  LUA_INLINE index offset_at(int array, int row, int column) const {
    return layout.offset(array, corner) + row * layout.strides[array][down] +
           column * layout.strides[array][across];
  }

  LUA_INLINE bool has(int i) const { return x < columns && y + i * gap < rows; }
  LUA_INLINE index step(int array) const { return gap * layout.strides[array][down]; }
  LUA_INLINE index offset(int array, int i) const {
    return offset_at(array, y, x) + i * step(array);
  }

  template <int Array, class T> LUA_INLINE pack<T, count> load_crosswise(const T *data) const {
    __shared__ T turned[Side][Side + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)]; // to spread the banks
    const T *first = data + offset_at(Array, x, y);
    pack<T, count> elements;
#pragma unroll
    for (int i = 0; i < count; i++)
      if (x < rows && y + i * gap < columns)
        elements[i] = first[i * gap * layout.strides[Array][across]];
#pragma unroll
    for (int i = 0; i < count; i++)
      turned[y + i * gap][x] = elements[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < count; i++)
      elements[i] = turned[x][y + i * gap];
    return elements;
  }
};

template <int Threads, int Side, class Layout, class Formula, class... Operands>
LUA_INLINE void tiled(const tiled_layout<Layout> &layout, Formula formula, Operands... operands) {
  using run = tile_run<Layout, Threads, Side>;
  using index = typename Layout::index;
  auto corner = layout.tiles.locate(blockIdx.x);
  const int rows = min(layout.rows - (corner[run::down] *= Side), index(Side));
  const int columns = min(layout.columns - (corner[run::across] *= Side), index(Side));
  const run own{layout.tiles,           corner, rows, columns, int(threadIdx.x % Side),
                int(threadIdx.x / Side)};
  take_turns<0, 1>([&](int) { return own; }, formula, operands...);
}

} // namespace lua

#endif
