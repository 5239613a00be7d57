// What a fused kernel needs in order to keep a row in the registers of `Lanes` threads: some of a
// warp, a block, or a cluster.
//
// A row is cut into packs of `Count` elements that are aligned in the outputs, and the threads take
// packs in turn. In a ragged row, the first threads also take one element each from its two ends. A
// thread that has no pack left repeats another's, so only sums and stores need a check.
#ifndef LUA_CUDA_INTERNAL_MATH_ROWS_CUH
#define LUA_CUDA_INTERNAL_MATH_ROWS_CUH

#include "exchange.cuh"
#include "layout.cuh"

namespace lua {

// How a row's packs lie in an input.
enum row_access { packed, shifted, stepped };

template <class Rows, int Arrays> struct row_layout {
  Rows rows;
  long long columns, steps[Arrays];
};

// `slot` is where a thread keeps the first of these elements, among all of its own. Their column is
// in two parts, since a `distance` that is constant costs no arithmetic on addresses.
template <int Count> struct row_run {
  static constexpr int count = Count;
  int slot, origin, distance;
  bool is_own;

  LUA_INLINE int column(int i) const { return origin + distance + i; }

  template <class T> LUA_INLINE T *in(T *row) const {
    // The asm keeps the compiler from adding the two parts first. Given a pointer to a struct of
    // one byte in place of a void *, NVRTC fails.
    const void *first = row + origin;
    asm("" : "+l"(first));
    __builtin_assume(__isGlobal(first));
    return (T *)first + distance;
  }
};

// No output shares memory with an input, so these loads may come before earlier stores.
template <int Count, class T> LUA_INLINE pack<T, Count> load_constant(const T *first) {
  return bit_cast<pack<T, Count>>(__ldg((const word<pack<T, Count>> *)first));
}

// The pack that begins `skip` elements into the aligned one at `first`, and ends in the next.
template <int Count, class T> LUA_INLINE pack<T, Count> load_shifted(const T *first, int skip) {
  using half = pack<T, Count>;
  constexpr int words = (sizeof(half) + 3) / 4;
  const half halves[2] = {load_constant<Count>(first), load_constant<Count>(first + Count)};
  const unsigned bytes = skip * sizeof(T);
  unsigned both[2 * words] = {};
  memcpy(both, halves, sizeof halves);
#pragma unroll
  for (int step = words / 2; step > 0; step /= 2)
#pragma unroll
    for (int i = 0; i < words + step; i++)
      both[i] = bytes & 4 * step ? both[i + step] : both[i];
#pragma unroll
  for (int i = 0; i < words && sizeof(T) < 4; i++)
    both[i] = __funnelshift_r(both[i], both[i + 1], 8 * bytes);
  half elements;
  memcpy(&elements, both, sizeof elements);
  return elements;
}

// Divides by one value in half the instructions, with no branch. A quotient that a float can hold
// is still exact, and any other is off by at most one in the last place.
struct divider {
  float scale, size, reciprocal;

  LUA_INLINE explicit divider(float value)
      : scale(copysignf(fabsf(value) < 0x1p-100f ? 0x1p32f : 1, value)), size(value * scale),
        reciprocal(1 / size) {}

  LUA_INLINE float operator()(float dividend) const {
    const float rough = dividend * reciprocal;
    const float better = fmaf(-fmaf(size, rough, -dividend), reciprocal, rough);
    return (better == better ? better : rough) * scale; // an infinity or a 0 spoils the correction
  }
};

// A thread's share of one input.
template <class T, int Count, int Packs> struct loaded_row {
  pack<T, Count> packs[Packs];
  pack<T, 1> end;

  template <int Size> LUA_INLINE pack<T, Size> operator[](row_run<Size> run) const {
    if constexpr (Size == Count)
      return packs[run.slot / Count];
    else
      return end;
  }
};

// Every thread has its first `WholePacks`, in any row.
template <int Threads, int Lanes, int Count, int Packs, int WholePacks, int Exchanges,
          bool IsRagged, class Layout>
struct row : exchanger<Threads, Lanes, Exchanges> {
  static constexpr int size = Packs * Count + IsRagged;

  Layout &layout;
  long long index;
  bool is_real; // the last block may have threads to spare
  int lane, head, packs;

  // Each end is at least a pack long, so that a shifted load stays within the row.
  LUA_INLINE explicit row(Layout &layout) : layout(layout) {
    const bits thread = bits(blockIdx.x) * Threads + threadIdx.x;
    is_real = Lanes >= Threads || thread / Lanes < layout.rows.length;
    index = is_real ? thread / Lanes : 0;
    lane = thread % Lanes;
    head = IsRagged ? Count + (0 - unsigned(index) * unsigned(layout.columns)) % Count : 0;
    packs = unsigned(layout.columns - head) / Count - IsRagged;
  }

  template <class Use> LUA_INLINE void each(Use use) const {
#pragma unroll
    for (int turn = 0; turn < Packs; turn++) {
      const int origin = head + lane * Count, distance = turn * Lanes * Count;
      const bool is_own = turn * Lanes + lane < packs;
      use(turn < WholePacks
              ? row_run<Count>{turn * Count, origin, distance, true}
              : row_run<Count>{turn * Count, is_own ? origin + distance : head, 0, is_own});
    }
    if constexpr (IsRagged) {
      const int column = lane < head ? lane : lane + packs * Count;
      use(row_run<1>{Packs * Count, column < layout.columns ? column : 0, 0,
                     column < layout.columns});
    }
  }

  // `Array` is its place in the layout.
  template <int Array, class T> LUA_INLINE const T *start(const T *data) const {
    return data + layout.rows.offset(Array, index);
  }

  template <row_access Access, int Array, class T, int Size>
  LUA_INLINE pack<T, Size> load(const T *data, row_run<Size> run) const {
    const T *first = start<Array>(data);
    if constexpr (Access == stepped) {
      pack<T, Size> elements;
#pragma unroll
      for (int i = 0; i < Size; i++)
        elements[i] = load_constant<1>(first + run.column(i) * layout.steps[Array])[0];
      return elements;
    } else if constexpr (Access == shifted && Size > 1) {
      const int skip = bits(first + head) / sizeof(T) % Size;
      return load_shifted<Size>(run.in(first - skip), skip);
    } else {
      return load_constant<Size>(run.in(first));
    }
  }

  template <row_access Access, int Array, class T>
  LUA_INLINE loaded_row<T, Count, Packs> load(const T *data) const {
    loaded_row<T, Count, Packs> loaded;
    each([&](auto run) {
      if constexpr (decltype(run)::count == Count)
        loaded.packs[run.slot / Count] = load<Access, Array>(data, run);
      else
        loaded.end = load<Access, Array>(data, run);
    });
    return loaded;
  }

  template <class T, int Size>
  LUA_INLINE void store(T *data, row_run<Size> run, pack<T, Size> elements) const {
    if (is_real && run.is_own)
      store_pack(run.in(data + index * layout.columns), elements);
  }

  // For an output with one element in each row.
  template <class T, class Value> LUA_INLINE void put(T *data, Value value) const {
    if (is_real && lane == 0)
      assign(data[index], value);
  }
};

} // namespace lua

#endif
