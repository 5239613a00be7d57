// Merges a state from each of `Lanes` threads, and gives them all the very same result.
//
// Each warp merges its own, and sends that to every block of the cluster. A block waits only for
// what is sent to it, so no barrier joins the cluster but the one at its start, and a block may end
// while others go on.
#ifndef LUA_CUDA_INTERNAL_MATH_EXCHANGE_CUH
#define LUA_CUDA_INTERNAL_MATH_EXCHANGE_CUH

#include "words.cuh"

namespace lua {

// Only the first of each `Width` lanes gets their merged state.
template <int Width, class State, class Merge> LUA_INLINE void merge_down(State &own, Merge merge) {
#pragma unroll
  for (int step = Width / 2; step > 0; step /= 2)
    merge(own, shuffle_words(own, [&](unsigned word) { return __shfl_xor_sync(~0u, word, step); }));
}

template <int Width, class State> LUA_INLINE void take_first(State &own) {
  own = shuffle_words(own, [](unsigned word) { return __shfl_sync(~0u, word, 0, Width); });
}

LUA_INLINE unsigned shared_address(const void *pointer) {
  return __cvta_generic_to_shared(pointer);
}

template <int Threads, int Lanes, int Exchanges> struct exchanger {
  static constexpr int blocks = Lanes / Threads, warps = Lanes / 32;
  static constexpr bool is_cluster = blocks > 1 && Exchanges > 0;

  // Each counts the bytes that have come for one exchange.
  LUA_INLINE static unsigned barrier(int exchange) {
    __shared__ bits barriers[Exchanges + 1];
    return shared_address(barriers + exchange);
  }

  LUA_INLINE exchanger() {
    if constexpr (is_cluster) {
      if (threadIdx.x < Exchanges)
        asm volatile(
            "mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(
                barrier(threadIdx.x))
            : "memory");
      __syncthreads();
      asm volatile("barrier.cluster.arrive.relaxed.aligned;");
    }
  }

  template <int Exchange, class Words> LUA_INLINE static void send_to_all(Words *inbox, Words own) {
    const unsigned block = threadIdx.x % 32,
                   warp = (blockIdx.x % blocks * Threads + threadIdx.x) / 32;
    if constexpr (Exchange == 0) // by now, every block has set up its barriers
      asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
    if (threadIdx.x == 0)
      asm volatile(
          "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier(Exchange)),
          "n"(warps * Words::count * 4)
          : "memory");
    if (block < blocks) {
      const auto in_block = [&](unsigned address) {
        asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
        return address;
      };
      const unsigned target = in_block(shared_address(inbox + warp)),
                     counter = in_block(barrier(Exchange));
#pragma unroll
      for (int i = 0; i < Words::count; i++)
        asm volatile(
            "st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
                target + 4 * i),
            "r"(own.words[i]), "r"(counter)
            : "memory");
    }
    for (unsigned has_come = 0; !has_come;)
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 "
                   "%0, 1, 0, p; }"
                   : "=r"(has_come)
                   : "r"(barrier(Exchange))
                   : "memory");
  }

  template <int Exchange, class State, class Merge>
  LUA_INLINE static void exchange(State &own, Merge merge) {
    constexpr int in_warp = Lanes < 32 ? Lanes : 32;
    merge_down<in_warp>(own, merge);
    take_first<in_warp>(own);
    if constexpr (warps > 1) {
      constexpr int width = warps < 32 ? warps : 32;
      __shared__ in_words<State> inbox[warps];
      if constexpr (is_cluster) {
        send_to_all<Exchange>(inbox, in_words<State>::of(own));
      } else {
        if (threadIdx.x % 32 == 0)
          inbox[threadIdx.x / 32] = in_words<State>::of(own);
        __syncthreads();
      }
      own = inbox[threadIdx.x % width].value();
#pragma unroll
      for (int first = width; first < warps; first += width)
        merge(own, inbox[first + threadIdx.x % width].value());
      merge_down<width>(own, merge);
      take_first<width>(own);
    }
  }
};

} // namespace lua

#endif
