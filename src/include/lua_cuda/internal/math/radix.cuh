// Sorts long rows by one byte of the key after another, from the lowest. One kernel counts all the
// digits, and then each pass reads and writes the elements once: the method is Adinets and
// Merrill's "Onesweep".
#ifndef LUA_CUDA_INTERNAL_MATH_RADIX_CUH
#define LUA_CUDA_INTERNAL_MATH_RADIX_CUH

#include "keys.cuh"

namespace lua {

// `totals` starts as zeros, and gets a count for each row, pass and digit.
template <int Threads, class T, class Count>
LUA_INLINE void count_digits(const T *source, Count *totals, int64_t length, int share,
                             unsigned shares_in_row, bool descending) {
  constexpr int passes = sizeof(T);
  __shared__ unsigned counts[passes * digits];
  for (int i = threadIdx.x; i < passes * digits; i += Threads)
    counts[i] = 0;
  __syncthreads();
  const int64_t row = blockIdx.x / shares_in_row,
                first = int64_t(blockIdx.x % shares_in_row) * share;
  visit_elements<Threads>(source + row * length, first, min(first + share, length), [&](T element) {
#pragma unroll
    for (int pass = 0; pass < passes; pass++)
      atomicAdd(&counts[pass * digits + digit_of(key(element, descending), pass)], 1);
  });
  __syncthreads();
  for (int i = threadIdx.x; i < passes * digits; i += Threads)
    atomicAdd(&totals[row * passes * digits + i], Count(counts[i]));
}

// What a tile tells the later ones of its row about one digit, in one word so that it needs no
// fence: at first nothing, then how many it has, and at last where they end in the row.
template <class Count> struct notice {
  static constexpr Count is_count = Count(1) << (8 * sizeof(Count) - 2), is_end = 2 * is_count;
  static constexpr int read_at_once = 4;

  volatile Count *word;

  LUA_INLINE void post_count(Count count) const { *word = is_count | count; }
  LUA_INLINE void post_end(Count end) const { *word = is_end | end; }

  // Adds up the earlier tiles' counts, back to one that knows its end. The row's first always does.
  LUA_INLINE Count await_start(int earlier_tiles) const {
    Count start = 0;
    for (int nearest = 1;; nearest += read_at_once) {
      const auto read = [&](int i) { return word[-digits * min(nearest + i, earlier_tiles)]; };
      Count seen[read_at_once];
#pragma unroll
      for (int i = 0; i < read_at_once; i++)
        seen[i] = read(i);
#pragma unroll
      for (int i = 0; i < read_at_once; i++) {
        while (seen[i] == 0)
          seen[i] = read(i);
        start += seen[i] % is_count;
        if (seen[i] & is_end)
          return start;
      }
    }
  }
};

// The lanes that have this one's digit. __match_any_sync would take a step for each distinct value,
// and the same loop in C++ compiles to twice the instructions.
LUA_INLINE unsigned lanes_with(unsigned digit) {
  unsigned lanes = whole_warp;
#pragma unroll
  for (int bit = 1; bit < digits; bit *= 2) {
    unsigned agreeing;
    asm volatile("{ .reg .pred is_set;"
                 "  setp.ne.u32 is_set, %1, 0;"
                 "  vote.sync.ballot.b32 %0, is_set, -1;"
                 "  @!is_set not.b32 %0, %0; }"
                 : "=r"(agreeing)
                 : "r"(digit & bit));
    lanes &= agreeing;
  }
  return lanes;
}

// Gives the warp's lanes the next places for their digits, in the order of the lanes.
LUA_INLINE unsigned take_place(unsigned *next_places, unsigned digit) {
  const unsigned lane = threadIdx.x % 32, peers = lanes_with(digit);
  const unsigned place = next_places[digit] + __popc(peers & ((1u << lane) - 1));
  __syncwarp();
  if (peers >> lane == 1)
    next_places[digit] = place + 1;
  __syncwarp();
  return place;
}

// The arrays of one pass. Indices count from 1. The first pass has none to read, and the last
// writes `final_indices` in place of `target_indices`. Its `target` is null if those are all that
// is wanted.
template <class T, class Count> struct radix_arrays {
  const T *source;
  T *target;
  const Count *source_indices;
  Count *target_indices;
  int64_t *final_indices;
};

// A block sorts a tile by one digit in shared memory, and writes each digit's run to its place.
// `ledger` has the totals of count_digits, and then zeros: for each pass, a counter in the room of
// one tile's notices, and the notices of every tile.
template <int Threads, int Items, bool WithIndices, class T, class Count>
LUA_INLINE void radix_pass(radix_arrays<T, Count> arrays, Count *ledger, int64_t length, int pass,
                           bool descending) {
  constexpr int passes = sizeof(T), warps = Threads / 32, tile_size = Threads * Items;
  extern __shared__ uint4 staging[];
  __shared__ unsigned next_places[warps][digits], drawn;
  __shared__ Count shifts[digits]; // from a place in the tile to one in the row
  T *staged = (T *)staging;
  Count *staged_indices = (Count *)(staged + tile_size);
  const int thread = threadIdx.x, warp = thread / 32;
  const bool has_digit = thread < digits;
  const unsigned tiles_in_row = (length + tile_size - 1) / tile_size;
  const int64_t rows = gridDim.x / tiles_in_row;
  Count *counter = ledger + (rows * passes + pass * (gridDim.x + 1ll)) * digits;

  // Tiles are drawn in order, so a block only ever waits for ones that have started.
  if (thread == 0)
    drawn = atomicAdd(counter, Count(1));
  for (int digit = thread % 32; digit < digits; digit += 32)
    next_places[warp][digit] = 0;
  __syncthreads();
  const int64_t row = drawn / tiles_in_row, row_start = row * length;
  const int earlier_tiles = drawn % tiles_in_row;
  const int64_t tile_start = int64_t(earlier_tiles) * tile_size;
  const int count = min(length - tile_start, int64_t(tile_size));
  const notice<Count> own_notice{counter + (drawn + 1ll) * digits + thread};

  // What a row's last tile lacks is sorted to its end.
  const int first = warp * 32 * Items + thread % 32;
  const T *own_source = arrays.source + (row_start + tile_start + first);
  T elements[Items];
#pragma unroll
  for (int i = 0; i < Items; i++)
    elements[i] = 32 * i < count - first ? own_source[32 * i] : last_element<T>(descending);
  const auto digit_in = [&](T element) { return digit_of(key(element, descending), pass); };
  unsigned own_digits[Items / 4] = {}; // four to a register
#pragma unroll
  for (int i = 0; i < Items; i++) {
    const unsigned digit = digit_in(elements[i]);
    own_digits[i / 4] += digit << i % 4 * 8;
    atomicAdd(&next_places[warp][digit], 1);
  }
  Count indices[Items];
  const Count *own_indices = arrays.source_indices + (row_start + tile_start + first);
#pragma unroll
  for (int i = 0; WithIndices && i < Items; i++)
    indices[i] = pass > 0 && 32 * i < count - first ? own_indices[32 * i]
                                                    : Count(tile_start + first + 32 * i + 1);
  __syncthreads();

  unsigned run_length = 0;
  if (has_digit) {
#pragma unroll
    for (int each = 0; each < warps; each++)
      run_length += next_places[each][thread];
    if (earlier_tiles > 0)
      own_notice.post_count(run_length);
  }
  const unsigned run_start = sum_of_lower_digits(run_length);
  if (has_digit) {
    unsigned place = run_start;
#pragma unroll
    for (int each = 0; each < warps; each++) {
      const unsigned taken = next_places[each][thread];
      next_places[each][thread] = place;
      place += taken;
    }
  }
  __syncthreads();

#pragma unroll
  for (int i = 0; i < Items; i++) {
    const unsigned place = take_place(next_places[warp], digit_of(own_digits[i / 4], i % 4));
    staged[place] = elements[i];
    if constexpr (WithIndices)
      staged_indices[place] = indices[i];
  }

  Count start = 0;
  if (earlier_tiles == 0)
    start = sum_of_lower_digits(has_digit ? ledger[(row * passes + pass) * digits + thread] : 0);
  else if (has_digit)
    start = own_notice.await_start(earlier_tiles);
  if (has_digit) {
    own_notice.post_end(start + run_length);
    shifts[thread] = start - run_start;
  }
  __syncthreads();

#pragma unroll 4
  for (int place = thread; place < count; place += Threads) {
    const T element = staged[place];
    const int64_t to = row_start + Count(shifts[digit_in(element)] + place);
    if (!WithIndices || arrays.target)
      arrays.target[to] = element;
    if (WithIndices && pass < passes - 1)
      arrays.target_indices[to] = staged_indices[place];
    else if (WithIndices)
      arrays.final_indices[to] = staged_indices[place];
  }
}

} // namespace lua

#endif
