// The loop that applies a formula at every position of its operands.
//
// A thread works on runs of a few positions. It asks each operand to load a run, calls the formula
// with a reference to one element of each, and asks each operand to store the run.
#ifndef LUA_CUDA_INTERNAL_MATH_ELEMENTWISE_CUH
#define LUA_CUDA_INTERNAL_MATH_ELEMENTWISE_CUH

#include "layout.cuh"

namespace lua {

// How a run's elements lie in one array, from the cheapest way to the dearest.
enum access {
  dense,     // aligned and side by side, at the run's own flat position
  packed,    // aligned and side by side
  repeated,  // they are one element
  stepped,   // evenly spaced
  scattered, // each must be located
  crosswise, // the array runs along a tile's other axis: see tiled.cuh
};

// Positions that follow each other in row-major order.
template <class Layout, int Count> struct flat_run {
  static constexpr int count = Count;
  const Layout &layout;
  typename Layout::index first;

  LUA_INLINE bool has(int) const { return first + Count <= layout.length; }
  LUA_INLINE auto offset(int array, int i) const { return layout.offset(array, first + i); }
  LUA_INLINE auto step(int array) const { return layout.strides[array][Layout::rank - 1]; }
};

// `Array` is its place in the layout.
template <access Access, int Array, class T> struct input {
  const T *data;

  template <class Run> LUA_INLINE pack<T, Run::count> load(const Run &run) const {
    pack<T, Run::count> elements;
    if constexpr (Access == crosswise) {
      elements = run.template load_crosswise<Array>(data);
    } else if constexpr (Access == dense || Access == packed) {
      if (run.has(0))
        elements =
            load_pack<Run::count>(data + (Access == dense ? run.first : run.offset(Array, 0)));
    } else {
#pragma unroll
      for (int i = 0; i < Run::count; i++)
        if (run.has(i))
          elements[i] = data[Access == scattered ? run.offset(Array, i)
                             : Access == stepped ? run.offset(Array, 0) + i * run.step(Array)
                                                 : run.offset(Array, 0)];
    }
    return elements;
  }

  template <class Run, class Pack> LUA_INLINE void store(const Run &, const Pack &) const {}
};

template <access Access, int Array, class T> struct output {
  T *data;

  template <class Run> LUA_INLINE pack<T, Run::count> load(const Run &) const { return {}; }

  template <class Run> LUA_INLINE void store(const Run &run, pack<T, Run::count> elements) const {
    if constexpr (Access == dense || Access == packed) {
      if (run.has(0))
        store_pack(data + (Access == dense ? run.first : run.offset(Array, 0)), elements);
    } else {
#pragma unroll
      for (int i = 0; i < Run::count; i++)
        if (run.has(i))
          data[run.offset(Array, i)] = elements[i];
    }
  }
};

// The operand whose elements are their own flat positions.
struct positions {
  long long first;

  LUA_INLINE long long operator[](int i) const { return first + i; }
  template <class Run> LUA_INLINE positions load(const Run &run) const { return {run.first}; }
  template <class Run> LUA_INLINE void store(const Run &, const positions &) const {}
};

// Loads the runs from `Turn` on before it stores any, so that all those loads are in flight
// together.
template <int Turn, int Turns, class RunOf, class Formula, class... Operands>
LUA_INLINE void take_turns(RunOf run_of, Formula formula, Operands... operands) {
  const auto run = run_of(Turn);
  [&](auto... loaded) {
    if constexpr (Turn + 1 < Turns)
      take_turns<Turn + 1, Turns>(run_of, formula, operands...);
#pragma unroll
    for (int i = 0; i < run.count; i++)
      if (run.has(i))
        formula(loaded[i]...);
    (operands.store(run, loaded), ...);
  }(operands.load(run)...);
}

// Each thread takes `Turns` runs of `Count`, and the first block takes what is left over.
template <int Threads, int Count, int Turns, class Layout, class Formula, class... Operands>
LUA_INLINE void elementwise(const Layout &layout, Formula formula, Operands... operands) {
  using index = typename Layout::index;
  const index first = index(blockIdx.x) * (Threads * Turns) + index(threadIdx.x);
  take_turns<0, Turns>(
      [&](int turn) {
        return flat_run<Layout, Count>{layout, (first + turn * Threads) * Count};
      },
      formula, operands...);
  if constexpr (Count > 1) {
    const index left_over = layout.length % Count;
    if (first < left_over)
      take_turns<0, 1>(
          [&](int) {
            return flat_run<Layout, 1>{layout, layout.length - 1 - first};
          },
          formula, operands...);
  }
}

} // namespace lua

#endif
