// Scans down the columns of contiguous matrices. A thread takes a few neighbouring columns, through
// one chunk of the rows.
#ifndef LUA_CUDA_INTERNAL_MATH_SCAN_COLUMNS_CUH
#define LUA_CUDA_INTERNAL_MATH_SCAN_COLUMNS_CUH

#include "scan.cuh"

namespace lua {

// `threads` has three axes: the matrices, the chunks of one, and its groups of columns.
struct column_layout {
  layout<long long, 3, 1> threads;
  long long rows, columns, chunk_rows;
};

// `totals` has a row for each chunk. With `OnlyTotals` they are written, in place of the result.
// Otherwise they have been scanned, and each chunk but the first starts from the row before its
// own. A thread loads `Batch` rows before it stores any, so that those loads are in flight
// together.
template <bool OnlyTotals, int Width, int Batch, class T, class From, class Total, class Combine>
LUA_INLINE void scan_columns(const column_layout &layout, const From *source, T *result,
                             Total *totals, Combine combine) {
  const long long thread = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (thread >= layout.threads.length)
    return;
  auto at = layout.threads.locate(thread);
  const long long chunk = at[1], start = layout.threads.offset(0, at), step = layout.columns;
  source += start, result += start, totals += thread * Width;

  running_total<value<T>> sums[Width] = {};
  if (!OnlyTotals && chunk > 0) {
#pragma unroll
    for (int i = 0; i < Width; i++)
      sums[i] = {widen(totals[i - step]), true};
  }

#pragma unroll 1
  for (long long left = min(layout.rows - chunk * layout.chunk_rows, layout.chunk_rows); left > 0;
       left -= Batch) {
    const int count = min(left, (long long)Batch);
    word<pack<From, Width>> loaded[Batch];
#pragma unroll
    for (int row = 0; row < Batch; row++, source += step)
      if (row < count)
        loaded[row] = *(const word<pack<From, Width>> *)source;
#pragma unroll
    for (int row = 0; row < Batch; row++, result += step) {
      if (row >= count)
        break;
      auto elements = convert_pack<T>(bit_cast<pack<From, Width>>(loaded[row]));
#pragma unroll
      for (int i = 0; i < Width; i++) {
        sums[i].add(widen(elements[i]), combine);
        assign(elements[i], sums[i].value);
      }
      if constexpr (!OnlyTotals)
        store_pack(result, elements);
    }
  }

  if constexpr (OnlyTotals) {
#pragma unroll
    for (int i = 0; i < Width; i++)
      assign(totals[i], sums[i].value);
  }
}

} // namespace lua

#endif
