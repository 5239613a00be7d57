// One thread of a kernel that was translated from Lua: how it starts, meets others, fails and ends.
//
// A thread that fails reports it and exits. The hardware's barriers do not wait for such a thread,
// and those who pass one without it fail in turn, before they can use what it never wrote.
#ifndef LUA_CUDA_INTERNAL_THREAD_CUH
#define LUA_CUDA_INTERNAL_THREAD_CUH

#include "../cluster.cuh"
#include "arrays.cuh"
#include "numbers.cuh"
#include "report.h"

// Generated code has labels and variables that it may never use.
#pragma nv_diag_suppress 177, 550

namespace lua {

// How far a kernel goes into the shared memory of other blocks.
enum reach { keeps_to_itself, reads_peers, writes_peers };

// In each block of a kernel that reaches into others.
struct attendance {
  unsigned threads_running, blocks_ended;
  unsigned barriers_passed; // the fewest, of the threads that failed and the blocks that ended
};

// `absent` is the text of the failure for when some threads do not take part.
template <int X, int Y, int Z, int Blocks, bool CanFail, reach Reach> struct thread {
  static constexpr unsigned threads = X * Y * Z, warp_size = 32;
  static constexpr unsigned warps = (threads + warp_size - 1) / warp_size;

  lua_cuda_reporter reporter;
  unsigned rounds, barriers_passed, block_reductions;
  bool has_arrived;

  __device__ static unsigned rank() {
    return ((Z > 1 ? threadIdx.z * Y : 0) + (Y > 1 ? threadIdx.y : 0)) * X + threadIdx.x;
  }
  __device__ static unsigned lane() { return rank() % warp_size; }
  __device__ static unsigned lanes() {
    return threads % warp_size ? min(threads - rank() + lane(), warp_size) : warp_size;
  }
  __device__ static unsigned lane_mask() { return 0xffffffffu >> (warp_size - lanes()); }

  template <class T> __device__ static T *peer(T *shared, unsigned block) {
    return Blocks > 1 ? lua_cuda::peer(shared, block) : shared;
  }

  __device__ static attendance &block() {
    __shared__ attendance own;
    return own;
  }

  __device__ static void barrier() { Blocks > 1 ? lua_cuda::cluster_sync() : __syncthreads(); }

  __device__ void start() {
    if constexpr (Reach != keeps_to_itself) {
      if (rank() == 0)
        block() = {threads, 0, ~0u};
      barrier();
    }
  }

  // Lets every block see that this thread will miss any later barrier: count_barrier checks that.
  __device__ void tell_of_leaving() {
    for (unsigned other = 0; other < Blocks; other++)
      atomicMin(&peer(&block(), other)->barriers_passed, barriers_passed);
  }

  // A block must outlive the last use of its memory, but a closing barrier for every thread would
  // hang those who still wait in gpu.sync. So only the block's last thread stays, and takes part in
  // the cluster's barriers until every block has come this far.
  __device__ void finish() {
    if (Blocks > 1 && has_arrived) {
      lua_cuda::cluster_wait();
      barriers_passed++;
    }
    if constexpr (Blocks > 1 && Reach != keeps_to_itself) {
      if (Reach == writes_peers)
        __threadfence();
      if (atomicAdd(&block().threads_running, ~0u) != 1)
        return;
      if (CanFail)
        tell_of_leaving();
      __threadfence();
      for (unsigned other = 0; other < Blocks; other++)
        atomicAdd(&peer(&block(), other)->blocks_ended, 1);
      do {
        lua_cuda::cluster_arrive_relaxed();
        lua_cuda::cluster_wait();
      } while (*(volatile unsigned *)&block().blocks_ended != Blocks);
    }
  }

  [[noreturn]] __device__ void quit() {
    if constexpr (Reach != keeps_to_itself) {
      tell_of_leaving();
      __threadfence();
    }
    finish();
    asm volatile("exit;" ::: "memory");
    __builtin_unreachable();
  }

  __device__ void report(const char *text, long long a = 0, long long b = 0) {
    lua_cuda_report_failure(reporter, text, a, b);
  }

  __device__ void require(bool holds, const char *text) {
    if (CanFail && !holds) {
      report(text);
      quit();
    }
  }

  // For a loop that may be waiting for a thread that has failed.
  __device__ void watch() {
    if (++rounds % 1024 == 0 && lua_cuda_has_failed(reporter))
      quit();
  }

  __device__ void sync(const char *absent) {
    if constexpr (CanFail)
      require(__syncthreads_count(1) == threads, absent);
    else
      __syncthreads();
  }

  __device__ void count_barrier(const char *absent) {
    if constexpr (CanFail && Reach != keeps_to_itself)
      require(++barriers_passed <= *(volatile unsigned *)&block().barriers_passed, absent);
  }

  __device__ void cluster_arrive(const char *out_of_turn) {
    require(!has_arrived, out_of_turn);
    if (Blocks > 1)
      lua_cuda::cluster_arrive();
    has_arrived = true;
  }

  __device__ void cluster_wait(const char *absent, const char *out_of_turn) {
    require(has_arrived, out_of_turn);
    has_arrived = false;
    Blocks > 1 ? lua_cuda::cluster_wait() : sync(absent);
    count_barrier(absent);
  }

  __device__ void cluster_sync(const char *absent, const char *out_of_turn) {
    require(!has_arrived, out_of_turn);
    if (CanFail && Blocks > 1)
      sync(absent);
    cluster_arrive(out_of_turn);
    cluster_wait(absent, out_of_turn);
  }

  template <class T> __device__ T shuffle(T value, unsigned from, const char *absent) {
    if (CanFail)
      require(__ballot_sync(lane_mask(), 1) == lane_mask(), absent);
    return __shfl_sync(lane_mask(), value, from);
  }

  template <class T, class Op> __device__ static T fold_lanes(T value, Op op, unsigned count) {
    return lua_cuda::detail::fold_lanes(value, op, lane(), count, lanes());
  }

  template <class T, class Op> __device__ T warp_reduce(T value, Op op, const char *absent) {
    if (CanFail)
      require(__ballot_sync(lane_mask(), 1) == lane_mask(), absent);
    return __shfl_sync(lane_mask(), fold_lanes(value, op, lanes()), 0);
  }

  // Calls take turns with two sets of slots, so one barrier is enough.
  template <class T, class Op> __device__ T block_reduce(T value, Op op, const char *absent) {
    __shared__ T slots[2][warps];
    T *of_warps = slots[block_reductions++ % 2];
    value = warp_reduce(value, op, absent);
    if (lane() == 0)
      of_warps[rank() / warp_size] = value;
    sync(absent);
    if (threads % warp_size == 0)
      return __shfl_sync(~0u, fold_lanes(of_warps[min(lane(), warps - 1)], op, warps), 0);
    value = of_warps[0];
    for (unsigned warp = 1; warp < warps; warp++)
      value = op(value, of_warps[warp]);
    return value;
  }

  // The exchange of cluster.cuh is faster, but would wait for ever for a block that has failed.
  template <class T, class Op>
  __device__ T cluster_reduce(T value, Op op, const char *absent, const char *out_of_turn) {
    if constexpr (Blocks > 1 && !CanFail)
      return lua_cuda::cluster_reduce(value, op);
    __shared__ T slots[2];
    T *own = &slots[barriers_passed % 2];
    require(!has_arrived, out_of_turn);
    value = block_reduce(value, op, absent);
    if (Blocks == 1)
      return value;
    if (rank() == 0)
      *own = value;
    cluster_arrive(out_of_turn);
    cluster_wait(absent, out_of_turn);
    value = *peer(own, 0);
    for (unsigned other = 1; other < Blocks; other++)
      value = op(value, *peer(own, other));
    return value;
  }

  template <class Body>
  __device__ void for_each_cluster(lua_cuda::work_queue queue, Body body, const char *absent,
                                   const char *out_of_turn) {
    if (CanFail)
      cluster_sync(absent, out_of_turn);
    lua_cuda::for_each_cluster(queue, [&](dim3 tile) {
      count_barrier(absent);
      body(tile.x + 1, tile.y + 1, tile.z + 1);
      require(!has_arrived, out_of_turn);
    });
    count_barrier(absent);
  }
};

} // namespace lua

#endif
