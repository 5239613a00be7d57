// Bulk loads of a tile of an array, described by a cuda.TensorMap, into shared memory.
// If the source also includes <cuda.h>, that must come first.
#ifndef LUA_CUDA_TENSOR_MAP_CUH
#define LUA_CUDA_TENSOR_MAP_CUH

#if __CUDA_ARCH__ < 900
#error "bulk tensor loads need sm_90"
#endif

// Declare the parameter as `const __grid_constant__ CUtensorMap`.
#ifndef CU_TENSOR_MAP_NUM_QWORDS
typedef struct alignas(64) CUtensorMap_st {
  unsigned long long opaque[16];
} CUtensorMap;
#endif

namespace lua_cuda {

namespace detail {

__device__ inline unsigned shared_address(const void *shared) {
  return unsigned(__cvta_generic_to_shared(shared));
}

} // namespace detail

// In shared memory: counts the bytes of bulk loads as they land.
struct bulk_barrier {
  unsigned long long state;

  // By one thread. Synchronize the block, or for multicast the cluster, before any other use.
  __device__ void init() {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\n"
                 "fence.mbarrier_init.release.cluster;\n"
                 "fence.proxy.async.shared::cta;" ::"r"(detail::shared_address(this))
                 : "memory");
  }

  // By one thread of each receiving block, once a round. A box counts whole, even past an edge.
  __device__ void expect(unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(
                     detail::shared_address(this)),
                 "r"(bytes)
                 : "memory");
  }

  // By any threads. Rounds count from 0.
  __device__ void wait(unsigned round = 0) {
    for (unsigned done = 0; !done;)
      asm volatile("{\n.reg .pred done;\n"
                   "mbarrier.try_wait.parity.shared::cta.b64 done, [%1], %2;\n"
                   "selp.u32 %0, 1, 0, done;\n}"
                   : "=r"(done)
                   : "r"(detail::shared_address(this)), "r"(round & 1)
                   : "memory");
  }
};

namespace detail {

// A load into this block alone says so where it can: on sm_120, the other form is a costly call.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define LUA_CUDA_OWN_SPACE "cta"
#else
#define LUA_CUDA_OWN_SPACE "cluster"
#endif

// The instruction takes the innermost coordinate first, so the operands are listed backwards.
#define LUA_CUDA_LOAD(rank, space, multicast, coordinates, mask)                                   \
  asm volatile("cp.async.bulk.tensor." #rank "d.shared::" space                                    \
               ".global.mbarrier::complete_tx::bytes" multicast " [%0], [%1, {" coordinates        \
               "}], [%2]" mask ";" ::"r"(shared_address(tile)),                                    \
               "l"(&map), "r"(shared_address(&barrier)), "h"(ranks), "r"(at[0]), "r"(at[1]),       \
               "r"(at[2]), "r"(at[3]), "r"(at[4])                                                  \
               : "memory")
#define LUA_CUDA_LOAD_OF_RANK(rank, coordinates)                                                   \
  if (sizeof...(Index) == rank && Multicast)                                                       \
    LUA_CUDA_LOAD(rank, "cluster", ".multicast::cluster", coordinates, ", %3");                    \
  if (sizeof...(Index) == rank && !Multicast)                                                      \
  LUA_CUDA_LOAD(rank, LUA_CUDA_OWN_SPACE, "", coordinates, "")

template <bool Multicast, class... Index>
__device__ __forceinline__ void load(void *tile, const CUtensorMap &map, bulk_barrier &barrier,
                                     unsigned short ranks, Index... corner) {
  static_assert(sizeof...(Index) >= 1 && sizeof...(Index) <= 5,
                "one coordinate for each dimension");
  const int at[5] = {int(corner)...};
  LUA_CUDA_LOAD_OF_RANK(1, "%4");
  LUA_CUDA_LOAD_OF_RANK(2, "%5, %4");
  LUA_CUDA_LOAD_OF_RANK(3, "%6, %5, %4");
  LUA_CUDA_LOAD_OF_RANK(4, "%7, %6, %5, %4");
  LUA_CUDA_LOAD_OF_RANK(5, "%8, %7, %6, %5, %4");
}

#undef LUA_CUDA_LOAD_OF_RANK
#undef LUA_CUDA_LOAD
#undef LUA_CUDA_OWN_SPACE

} // namespace detail

// By one thread: starts loading the box at `corner` into `tile`, which is aligned to 128 bytes.
// Coordinates count elements from 0, in the order of the array's shape; the last must fall on a
// multiple of 16 bytes.
template <class... Index>
__device__ void bulk_load(void *tile, const CUtensorMap &map, bulk_barrier &barrier,
                          Index... corner) {
  detail::load<false>(tile, map, barrier, 0, corner...);
}

// The same load, delivered to the same tile and barrier in each block whose bit is set in `ranks`.
template <class... Index>
__device__ void bulk_load_multicast(void *tile, const CUtensorMap &map, bulk_barrier &barrier,
                                    unsigned short ranks, Index... corner) {
  detail::load<true>(tile, map, barrier, ranks, corner...);
}

} // namespace lua_cuda

#endif
