// Matrix products of integers and booleans, which cuBLAS lacks. A block takes one tile of the
// result at a time, and each thread a few elements of it. device_product.lua packs the layout.
#ifndef LUA_CUDA_INTERNAL_MATH_MATMUL_CUH
#define LUA_CUDA_INTERNAL_MATH_MATMUL_CUH

#include "elements.cuh"

namespace lua {

struct matrices {
  long long batch_stride, row_stride, column_stride;
};

// The result is contiguous.
struct product {
  long long batch, rows, depth, columns;
  matrices left, right;
};

namespace matmul {

constexpr int tile = 64, side = 16, threads = side * side, each = tile / side, step = 16;

// Unsigned, so that it wraps. Its low bits are right for narrower and signed types too.
template <class T> using sum = typename unsigned_of<(sizeof(T) > 4 ? 8 : 4)>::type;

// Takes `step` elements of the depth from each of a tile's rows or columns, with 0 past the ends.
// Neighbouring threads read along whichever axis is contiguous.
template <class T>
LUA_INLINE void load(sum<T> (&panel)[step][tile + 1], const T *first, long long lines,
                     long long line_stride, long long depth, long long depth_stride) {
#pragma unroll
  for (int part = 0; part < step * tile / threads; part++) {
    const int i = part * threads + threadIdx.x;
    const int line = depth_stride == 1 ? i / step : i % tile;
    const int k = depth_stride == 1 ? i % step : i / tile;
    const bool is_inside = line < lines && k < depth;
    panel[k][line] = is_inside ? sum<T>(widen(first[line * line_stride + k * depth_stride])) : 0;
  }
}

template <class T>
LUA_INLINE void multiply_tile(const product &p, T *result, const T *left, const T *right,
                              long long rows, long long columns) {
  __shared__ sum<T> a[step][tile + 1], b[step][tile + 1];
  const int x = threadIdx.x % side, y = threadIdx.x / side;
  sum<T> sums[each][each] = {};
  for (long long done = 0; done < p.depth; done += step) {
    load(a, left + done * p.left.column_stride, rows, p.left.row_stride, p.depth - done,
         p.left.column_stride);
    load(b, right + done * p.right.row_stride, columns, p.right.column_stride, p.depth - done,
         p.right.row_stride);
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < step; k++)
#pragma unroll
      for (int i = 0; i < each * each; i++)
        sums[i / each][i % each] += a[k][y + i / each * side] * b[k][x + i % each * side];
    __syncthreads();
  }
  // A count of true pairs cannot wrap to 0, as deeper products are taken in halves.
#pragma unroll
  for (int i = 0; i < each * each; i++) {
    const int row = y + i / each * side, column = x + i % each * side;
    if (row < rows && column < columns)
      assign(result[row * p.columns + column], sums[i / each][i % each]);
  }
}

} // namespace matmul

template <class T>
LUA_INLINE void multiply_matrices(const product &p, T *result, const T *left, const T *right) {
  using matmul::tile;
  const long long across = (p.columns + tile - 1) / tile, down = (p.rows + tile - 1) / tile;
  for (long long i = blockIdx.x; i < p.batch * down * across; i += gridDim.x) {
    const long long column = i % across * tile, row = i / across % down * tile;
    const long long matrix = i / across / down;
    matmul::multiply_tile(p, result + (matrix * p.rows + row) * p.columns + column,
                          left + matrix * p.left.batch_stride + row * p.left.row_stride,
                          right + matrix * p.right.batch_stride + column * p.right.column_stride,
                          p.rows - row, p.columns - column);
  }
}

} // namespace lua

#endif
