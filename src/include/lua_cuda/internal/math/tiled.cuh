// The elementwise loop for operands that run along different axes, as a matrix and its transpose
// do.
//
// A block takes a tile of the last two axes. Outputs run along the last, and an input that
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

// Its rows are padded, to spread a column over the banks.
template <int Array, class T, int Rows, int Columns> LUA_INLINE auto &turned_tile() {
  __shared__ T turned[Columns][Rows + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)];
  return turned;
}

// Every few rows of one column of a tile. Most tiles are whole, and need no checks.
template <class Layout, int Threads, int Rows, int Columns, bool IsWhole> struct tile_run {
  using index = typename Layout::index;
  static constexpr int gap = Threads / Columns, count = Rows / gap;
  static constexpr int down = Layout::rank - 2, across = Layout::rank - 1;

  const Layout &layout;
  typename Layout::position corner;
  int rows, columns; // of the tile, which are fewer at the edges
  int x = threadIdx.x % Columns, y = threadIdx.x / Columns;

  LUA_INLINE index offset_at(int array, int row, int column) const {
    return layout.offset(array, corner) + row * layout.strides[array][down] +
           column * layout.strides[array][across];
  }

  LUA_INLINE bool has(int row, int column) const {
    return IsWhole || (row < rows && column < columns);
  }
  LUA_INLINE bool has(int i) const { return has(y + i * gap, x); }
  LUA_INLINE index step(int array) const { return gap * layout.strides[array][down]; }
  LUA_INLINE index offset(int array, int i) const {
    return offset_at(array, y, x) + i * step(array);
  }

  template <int Array, class T> LUA_INLINE pack<T, count> load_crosswise(const T *data) const {
    auto &turned = turned_tile<Array, T, Rows, Columns>();
    const int row = threadIdx.x % Rows, column = threadIdx.x / Rows, skip = Threads / Rows;
    const T *first = data + offset_at(Array, row, column);
    pack<T, count> elements;
#pragma unroll
    for (int i = 0; i < count; i++)
      if (has(row, column + i * skip))
        elements[i] = first[i * skip * layout.strides[Array][across]];
#pragma unroll
    for (int i = 0; i < count; i++)
      turned[column + i * skip][row] = elements[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < count; i++)
      elements[i] = turned[x][y + i * gap];
    return elements;
  }
};

template <int Threads, int Rows, int Columns, class Layout, class Formula, class... Operands>
LUA_INLINE void tiled(const tiled_layout<Layout> &layout, Formula formula, Operands... operands) {
  using whole = tile_run<Layout, Threads, Rows, Columns, true>;
  using partial = tile_run<Layout, Threads, Rows, Columns, false>;
  using index = typename Layout::index;
  auto corner = layout.tiles.locate(blockIdx.x);
  const int rows = min(layout.rows - (corner[whole::down] *= Rows), index(Rows));
  const int columns = min(layout.columns - (corner[whole::across] *= Columns), index(Columns));
  const auto take = [&](auto run) {
    take_turns<0, 1>([&](int) { return run; }, formula, operands...);
  };
  if (rows == Rows && columns == Columns)
    take(whole{layout.tiles, corner, rows, columns});
  else
    take(partial{layout.tiles, corner, rows, columns});
}

} // namespace lua

#endif
