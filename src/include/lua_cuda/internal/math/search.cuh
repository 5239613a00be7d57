// Searches in a sorted list, and histograms.
#ifndef LUA_CUDA_INTERNAL_MATH_SEARCH_CUH
#define LUA_CUDA_INTERNAL_MATH_SEARCH_CUH

#include "keys.cuh"

namespace lua {

// How many elements are less than `sought`, or with `counts_equal` not greater.
template <class T, class Common>
LUA_INLINE int64_t count_before(const T *sorted, int64_t length, int64_t stride, Common sought,
                                bool counts_equal) {
  const auto sought_key = key(sought);
  int64_t low = 0, high = length;
  while (low < high) {
    const int64_t middle = (low + high) >> 1;
    const auto found = key(as<Common>(sorted[middle * stride]));
    if (found < sought_key || (counts_equal && found == sought_key))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// A thread writes each edge. It rounds twice, as NumPy and the host do, since an edge's last bit
// decides where an element that lies on it goes.
template <class Edge>
LUA_INLINE void space_edges(Edge *edges, int bins, double low, double high,
                            lua_cuda_reporter reporter) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at == 0 && !isfinite(high - low))
    lua_cuda_report_failure(reporter,
                            "histogram: the elements' range, \2 to \2, is not finite: give a range",
                            __double_as_longlong(low), __double_as_longlong(high));
  if (low == high)
    low -= 0.5, high += 0.5;
  if (at <= bins)
    edges[at] = at == bins ? high : __dadd_rn(__dmul_rn(at, (high - low) / bins), low);
}

// Adds a share of the elements to `counts`. With `is_staged`, the block has shared memory for a
// counter for each bin.
template <int Threads, class Common, class T, class Edge>
LUA_INLINE void count_in_bins(const T *source, const Edge *edges, int64_t *counts, int64_t length,
                              int share, int bins, bool is_staged, lua_cuda_reporter reporter) {
  extern __shared__ unsigned staged_counts[];
  const auto edge = [&](int at) { return as<Common>(edges[at]); };
  for (int64_t bin = blockIdx.x * Threads + threadIdx.x; bin < bins; bin += gridDim.x * Threads)
    if (!(edge(bin) <= edge(bin + 1)))
      lua_cuda_report_failure(reporter,
                              "histogram: the edges must ascend, and edges \1 and \1 do not",
                              bin + 1, bin + 2);
  for (int bin = threadIdx.x; is_staged && bin < bins; bin += Threads)
    staged_counts[bin] = 0;
  __syncthreads();

  const Common low = edge(0), high = edge(bins);
  const float scale = bins / float(high - low);
  const int64_t first = int64_t(blockIdx.x) * share;
  visit_elements<Threads>(source, first, min(first + share, length), [&](T element) {
    const Common x = as<Common>(element);
    if (!(x >= low && x <= high))
      return;
    // The guess is nearly always right if the edges are evenly spaced.
    int bin = min(__float2uint_rz(float(x - low) * scale), unsigned(bins - 1));
    if (x < edge(bin) || x >= edge(bin + 1))
      bin = count_before(edges + 1, bins - 1, 1, x, true);
    if (is_staged)
      atomicAdd(&staged_counts[bin], 1);
    else
      atomicAdd((uint64_t *)&counts[bin], 1ull);
  });

  __syncthreads();
  for (int bin = threadIdx.x; is_staged && bin < bins; bin += Threads)
    if (staged_counts[bin] != 0)
      atomicAdd((uint64_t *)&counts[bin], uint64_t(staged_counts[bin]));
}

} // namespace lua

#endif
