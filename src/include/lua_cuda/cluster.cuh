// Thread block clusters: positions, barriers, distributed shared memory and work stealing.
// It includes nothing, so it compiles quickly. Below sm_90 a cluster is one block.
#ifndef LUA_CUDA_CLUSTER_CUH
#define LUA_CUDA_CLUSTER_CUH

namespace lua_cuda {

#if __CUDA_ARCH__ >= 900

#define LUA_CUDA_REGISTER(name)                                                                    \
  [] {                                                                                             \
    unsigned value;                                                                                \
    asm("mov.u32 %0, %%" name ";" : "=r"(value));                                                  \
    return value;                                                                                  \
  }()
#define LUA_CUDA_DIM3(name)                                                                        \
  dim3(LUA_CUDA_REGISTER(name ".x"), LUA_CUDA_REGISTER(name ".y"), LUA_CUDA_REGISTER(name ".z"))

// This block's place among the cluster's blocks, and how many those are.
__device__ inline unsigned cluster_rank() { return LUA_CUDA_REGISTER("cluster_ctarank"); }
__device__ inline unsigned cluster_size() { return LUA_CUDA_REGISTER("cluster_nctarank"); }
__device__ inline dim3 cluster_dims() { return LUA_CUDA_DIM3("cluster_nctaid"); }

// This cluster's place in the grid, and the grid counted in clusters.
__device__ inline dim3 cluster_index() { return LUA_CUDA_DIM3("clusterid"); }
__device__ inline dim3 cluster_count() { return LUA_CUDA_DIM3("nclusterid"); }

#undef LUA_CUDA_DIM3
#undef LUA_CUDA_REGISTER

// What a thread wrote before cluster_arrive, the whole cluster sees after cluster_wait.
// The relaxed form only says that the thread has come this far.
__device__ inline void cluster_arrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
__device__ inline void cluster_arrive_relaxed() {
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}
__device__ inline void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// The same shared variable in another block, which must have started and must not have exited.
template <class T> __device__ T *peer(T *shared, unsigned rank) {
  unsigned long long mapped;
  asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(shared), "r"(rank));
  return reinterpret_cast<T *>(mapped);
}

#else

// PTX for an older target also runs on a card that has clusters. Using any of these leaves a
// variable in the program, by which a launch knows to refuse clusters of more than one block.
__device__ inline void assume_one_block() {
  static char __lua_cuda_one_block;
  asm volatile("" ::"l"(&__lua_cuda_one_block));
}

__device__ inline unsigned cluster_rank() { return assume_one_block(), 0; }
__device__ inline unsigned cluster_size() { return assume_one_block(), 1; }
__device__ inline dim3 cluster_dims() { return assume_one_block(), dim3(1, 1, 1); }
__device__ inline dim3 cluster_index() { return assume_one_block(), blockIdx; }
__device__ inline dim3 cluster_count() { return assume_one_block(), gridDim; }
__device__ inline void cluster_arrive() {}
__device__ inline void cluster_arrive_relaxed() {}
__device__ inline void cluster_wait() { assume_one_block(), __syncthreads(); }
template <class T> __device__ T *peer(T *shared, unsigned) { return assume_one_block(), shared; }

#endif

__device__ inline void cluster_sync() {
  cluster_arrive();
  cluster_wait();
}

namespace detail {

constexpr unsigned warp_size = 32, largest_cluster = 16;

__device__ inline unsigned thread_rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }

// A value as plain words, because a shuffle moves words and shared memory runs no constructor.
template <class T> struct alignas(alignof(T) > 4 ? alignof(T) : 4) packed {
  static_assert(__is_trivially_copyable(T), "the value is copied as bytes");
  unsigned words[(sizeof(T) + 3) / 4];

  __device__ static packed of(const T &value) {
    packed result = {};
    memcpy(result.words, &value, sizeof(T));
    return result;
  }

  // `like` stands in for the default constructor that T may lack.
  __device__ T value(T like) const {
    memcpy(&like, words, sizeof(T));
    return like;
  }
};

// Folds the first `count` lanes of a warp of `lanes`, in order, into lane 0.
template <class T, class Op>
__device__ T fold_lanes(T value, Op op, unsigned lane, unsigned count, unsigned lanes) {
  const unsigned mask = 0xffffffffu >> (warp_size - lanes);
#pragma unroll
  for (unsigned step = 1; step < warp_size; step *= 2) {
    if (step >= count)
      break;
    const bool has_partner = lane + step < count;
    packed<T> other = packed<T>::of(value);
    for (unsigned &word : other.words)
      word = __shfl_sync(mask, word, has_partner ? lane + step : lane);
    if (has_partner)
      value = op(value, other.value(value));
  }
  return value;
}

// For the block's first warp; the result is in lane 0.
template <class T, class Op>
__device__ T fold_slots(const packed<T> *slots, unsigned count, T like, Op op) {
  const unsigned lane = thread_rank(), lanes = min(block_size(), warp_size);
  if (lanes >= count)
    return fold_lanes(slots[min(lane, count - 1)].value(like), op, lane, count, lanes);
  T total = slots[0].value(like);
  for (unsigned i = 1; i < count; i++)
    total = op(total, slots[i].value(like));
  return total;
}

#if __CUDA_ARCH__ >= 900
// Gathers one value from each block into every block. The values travel by asynchronous stores,
// counted by a barrier in the receiver: a releasing cluster barrier would fence the whole device.
template <class T> struct exchange {
  packed<T> slots[largest_cluster];
  unsigned long long arrivals;

  __device__ unsigned barrier() { return unsigned(__cvta_generic_to_shared(&arrivals)); }

  // By one thread, before a cluster barrier.
  __device__ void open() {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\n"
                 "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;\n"
                 "fence.mbarrier_init.release.cluster;" ::"r"(barrier()),
                 "r"(cluster_size() * unsigned(sizeof(packed<T>::words)))
                 : "memory");
  }

  __device__ void send(const packed<T> &value, unsigned rank) {
    unsigned slot = unsigned(__cvta_generic_to_shared(&slots[cluster_rank()])), theirs = barrier();
    asm("mapa.shared::cluster.u32 %0, %0, %2;\n"
        "mapa.shared::cluster.u32 %1, %1, %2;"
        : "+r"(slot), "+r"(theirs)
        : "r"(rank));
    for (unsigned word : value.words) {
      asm volatile(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
              slot),
          "r"(word), "r"(theirs)
          : "memory");
      slot += sizeof word;
    }
  }

  __device__ void wait() {
    for (unsigned done = 0; !done;)
      asm volatile("{\n.reg .pred done;\n"
                   "mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%1], 0;\n"
                   "selp.u32 %0, 1, 0, done;\n}"
                   : "=r"(done)
                   : "r"(barrier())
                   : "memory");
  }

  __device__ void close() {
    asm volatile("mbarrier.inval.shared::cta.b64 [%0];" ::"r"(barrier()) : "memory");
  }
};
#else
template <class T> struct exchange {
  packed<T> slots[1];
  __device__ void open() {}
  __device__ void send(const packed<T> &, unsigned) {}
  __device__ void wait() {}
  __device__ void close() {}
};
#endif

} // namespace detail

// Combines the values of all threads of the cluster, in order of rank, and gives every thread the
// same result. `op` must be associative. Every thread calls it, and not between arrive and wait.
//
// Blocks read only their own memory, so any may exit on return. It orders no other memory.
template <class T, class Op> __device__ T cluster_reduce(T value, Op op) {
  using namespace detail;
  __shared__ packed<T> of_warps[warp_size], result;
  __shared__ exchange<T> of_blocks;
  const unsigned thread = thread_rank(), threads = block_size(), blocks = cluster_size();
  const unsigned lane = thread % warp_size, warp = thread / warp_size;
  const unsigned lanes = min(threads - warp * warp_size, warp_size);

  if (blocks > 1) {
    if (thread == 0)
      of_blocks.open();
    cluster_arrive_relaxed(); // this block has started, and is done with an earlier call's slots
  }
  value = fold_lanes(value, op, lane, lanes, lanes);
  if (lane == 0)
    of_warps[warp] = packed<T>::of(value);
  __syncthreads();
  if (warp == 0)
    value = fold_slots(of_warps, (threads + warp_size - 1) / warp_size, value, op);

  if (blocks > 1)
    cluster_wait();
  if (blocks > 1 && warp == 0) {
    packed<T> own = packed<T>::of(value);
    for (unsigned &word : own.words)
      word = __shfl_sync(0xffffffffu >> (warp_size - lanes), word, 0);
    for (unsigned rank = lane; rank < blocks; rank += lanes)
      of_blocks.send(own, rank);
    of_blocks.wait();
    value = fold_slots(of_blocks.slots, blocks, value, op);
  }
  if (thread == 0)
    result = packed<T>::of(value);
  __syncthreads();
  if (blocks > 1 && thread == 0)
    of_blocks.close();
  return result.value(value);
}

// Gives every thread the value that thread 0 of block `rank` has. The same rules hold.
template <class T> __device__ T cluster_broadcast(T value, unsigned rank) {
  using namespace detail;
  __shared__ packed<T> slot;
  cluster_arrive_relaxed();
  cluster_wait();
  if (cluster_rank() == rank && thread_rank() == 0)
    for (unsigned target = 0; target < cluster_size(); target++)
      *peer(&slot, target) = packed<T>::of(value);
  cluster_sync();
  value = slot.value(value);
  __syncthreads(); // the slot is read before the next call's relaxed arrival frees it
  return value;
}

// A kernel parameter that takes a cuda.WorkQueue. The launch fills it in.
struct work_queue {
  unsigned long long *tickets; // zero between launches
  unsigned x, y, z;            // the grid that was asked for, in clusters
  unsigned hardware;
};

namespace detail {

// Where the cluster's first thread gets the next tile. It asks before a tile and reads the answer
// after it, so the trip to memory costs nothing. A tile at or past `total` means that none is left.
struct ticket_source {
  unsigned long long *tickets, total, ticket;

  __device__ unsigned long long first(const work_queue &) { return cluster_index().x; }

  __device__ void open() {
#if __CUDA_ARCH__ >= 900
    // A programmatic launch may overlap the one before it, which has the same counter.
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  }

  __device__ void ask() { ticket = atomicAdd(tickets, 1ull); }

  // Each tile draws one ticket, so the last to be drawn can reset the counter.
  __device__ unsigned long long answer(const work_queue &) {
    if (ticket == total - 1)
      *tickets = 0;
    return cluster_count().x + ticket;
  }
};

#if __CUDA_ARCH__ >= 1000
// Takes over a cluster of the real grid that has not started yet.
struct cancel_source {
  unsigned long long total;
  unsigned response, barrier, phase; // the first two are shared-memory addresses

  __device__ static unsigned long long flatten(const work_queue &queue, dim3 index) {
    return (1ull * index.z * queue.y + index.y) * queue.x + index.x;
  }

  __device__ unsigned long long first(const work_queue &queue) {
    return flatten(queue, cluster_index());
  }

  __device__ void open() {
    __shared__ uint4 response_storage;
    __shared__ unsigned long long barrier_storage;
    response = unsigned(__cvta_generic_to_shared(&response_storage));
    barrier = unsigned(__cvta_generic_to_shared(&barrier_storage));
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
  }

  __device__ void ask() {
    asm volatile(
        "fence.proxy.async.shared::cta;\n"
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%1], 16;\n"
        "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128"
        " [%0], [%1];" ::"r"(response),
        "r"(barrier)
        : "memory");
  }

  __device__ unsigned long long answer(const work_queue &queue) {
    unsigned taken, x = 0, y = 0, z = 0;
    asm volatile("{\n.reg .pred done, cancelled;\n.reg .b128 answer;\n"
                 "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%5], %6;\n"
                 "@!done bra again;\n"
                 "ld.shared.b128 answer, [%4];\n"
                 "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 cancelled, answer;\n"
                 "selp.u32 %0, 1, 0, cancelled;\n"
                 "@cancelled clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128"
                 " {%1, %2, %3, _}, answer;\n}"
                 : "=r"(taken), "+r"(x), "+r"(y), "+r"(z)
                 : "r"(response), "r"(barrier), "r"(phase)
                 : "memory");
    phase ^= 1;
    const dim3 size = cluster_dims();
    return taken ? flatten(queue, dim3(x / size.x, y / size.y, z / size.z)) : total;
  }
};
#endif

__device__ inline dim3 unflatten(const work_queue &queue, unsigned long long tile) {
  if (queue.y == 1 && queue.z == 1)
    return dim3(unsigned(tile), 0, 0);
  const unsigned row = unsigned(tile / queue.x);
  return dim3(unsigned(tile - 1ull * row * queue.x), row % queue.y, row / queue.y);
}

template <class Source, class F>
__device__ void run_tiles(const work_queue &queue, Source source, F &body) {
  // Two slots, so that the next answer cannot overwrite one that a slow block has yet to read.
  __shared__ unsigned long long next[2];
  const bool leads = cluster_rank() == 0 && thread_rank() == 0;
  if (leads)
    source.open();
  cluster_sync();
  unsigned long long tile = source.first(queue);
  for (unsigned slot = 0; tile < source.total; slot ^= 1) {
    if (leads)
      source.ask();
    body(unflatten(queue, tile));
    if (leads) {
      tile = source.answer(queue);
      for (unsigned rank = 0; rank < cluster_size(); rank++)
        *peer(&next[slot], rank) = tile;
    }
    cluster_sync();
    tile = next[slot];
  }
}

} // namespace detail

// Calls body(dim3 index) once for each cluster of the grid, on whichever running cluster is free.
// Every thread calls it once. The cluster is synchronized before, between and after the tiles.
template <class F> __device__ void for_each_cluster(work_queue queue, F body) {
  const unsigned long long total = 1ull * queue.x * queue.y * queue.z;
#if __CUDA_ARCH__ >= 1000
  if (queue.hardware)
    return detail::run_tiles(queue, detail::cancel_source{total, 0, 0, 0}, body);
#else
  if (queue.hardware)
    __trap(); // compiled for an older card than it runs on
#endif
  detail::run_tiles(queue, detail::ticket_source{queue.tickets, total, 0}, body);
}

} // namespace lua_cuda

#endif
