// Lists the flat positions of the elements that are not zero, in two kernels with a scan between.
//
// A warp takes 1,024 neighbouring positions in 32 rounds. A thread's flags have a bit for each
// round.
#ifndef LUA_CUDA_INTERNAL_MATH_NONZERO_CUH
#define LUA_CUDA_INTERNAL_MATH_NONZERO_CUH

#include "layout.cuh"

namespace lua {

LUA_INLINE integer thread_number() { return integer(blockIdx.x) * blockDim.x + threadIdx.x; }
LUA_INLINE integer first_position() { return thread_number() / 32 * 1024 + threadIdx.x % 32; }

template <class Layout, class T>
LUA_INLINE void flag_nonzero(const Layout &layout, const T *array, unsigned *flags, int *counts) {
  const typename Layout::index first = first_position();
  unsigned own = 0;
#pragma unroll
  for (int round = 0; round < 32; round++) { // with no branch, which would hold up the next load
    const auto position = first + 32 * round;
    const T element = array[layout.offset(0, min(position, layout.length - 1))];
    own |= unsigned(as<bool>(element) & (position < layout.length)) << round;
  }
  flags[thread_number()] = own;
  int count = __popc(own);
  for (int distance = 16; distance > 0; distance /= 2)
    count += __shfl_xor_sync(~0u, count, distance);
  if (threadIdx.x % 32 == 0)
    counts[thread_number() / 32] = count;
}

// `ends` has the running totals of the warps' counts.
LUA_INLINE void list_flagged(const unsigned *flags, const integer *ends, integer *positions) {
  const integer warp = thread_number() / 32;
  const unsigned own = flags[thread_number()], lower_lanes = (1u << threadIdx.x % 32) - 1;
  integer *next = positions + (warp > 0 ? ends[warp - 1] : 0);
#pragma unroll 8
  for (int round = 0; round < 32; round++) {
    const bool is_flagged = own >> round & 1;
    const unsigned flagged_lanes = __ballot_sync(~0u, is_flagged);
    if (is_flagged)
      next[__popc(flagged_lanes & lower_lanes)] = first_position() + 32 * round;
    next += __popc(flagged_lanes);
  }
}

} // namespace lua

#endif
