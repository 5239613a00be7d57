local cuda = require "cuda"
local support = require "spec.support"
local refuses, fake = support.refuses, support.fake

local program = support.once(function()
  return cuda.Program [[
    #include <lua_cuda/cluster.cuh>
    using namespace lua_cuda;
    // The shape, and a sum of ranks that is right only if every block ran.
    __device__ void report(unsigned *out) {
      dim3 size = cluster_dims(), count = cluster_count();
      unsigned all[] = {size.x, size.y, size.z, count.x, count.y, count.z};
      if (threadIdx.x > 0) return;
      for (int i = 0; i < 6; i++) out[i] = all[i];
      atomicAdd(out + 6, cluster_rank() + 1);
    }
    __global__ void plain(unsigned *out) { report(out); }
    __global__ void __cluster_dims__(2, 2) own(unsigned *out) { report(out); }
    __global__ void __attribute__((cluster_dims(16, 1, 1))) own_large(unsigned *out) { report(out); }
    __global__ void __launch_bounds__(64, 1, 4) bounded(unsigned *out) { report(out); }
    #if __CUDACC_VER_MAJOR__ >= 13
    __global__ void __cluster_dims__() unsized(unsigned *out) { report(out); }
    __global__ void __block_size__((32, 1, 1), (2, 1, 1)) block_sized(unsigned *out) { report(out); }
    #endif
    __global__ void roomy(unsigned *out, unsigned bytes) {
      __shared__ unsigned char fixed[4096];
      extern __shared__ unsigned char dynamic[];
      fixed[threadIdx.x] = 3, dynamic[bytes - 1] = 4;
      cluster_sync();
      *out = fixed[bytes % 32] + peer(dynamic, cluster_size() - 1)[bytes - 1];
      cluster_sync();
    }]]
end)

local function kernel(name)
  return program():kernel(name)
end

-- The cluster's shape and the grid in clusters, as the hardware or else the fake driver saw them.
local function launched(name, config)
  local out = cuda.pinned_array("uint32", 7)
  kernel(name)(config, out)
  if fake then
    local launch, seen = fake.last_launch(), {}
    for axis = 1, 3 do
      seen[axis] = launch.cluster[axis]
      seen[axis + 3] = launch.grid[axis] // (name == "block_sized" and 1 or seen[axis])
    end
    return seen
  end
  local seen = out:slice(1, 6):to_table()
  local size = seen[1] * seen[2] * seen[3]
  assert.equal(seen[4] * seen[5] * seen[6] * size * (size + 1) // 2, out[7])
  return seen
end

describe("#device a cluster launch", function()
  it("takes every shape of 1 to 16 blocks", function()
    for x = 1, 16 do
      for y = 1, 16 // x do
        for z = 1, 16 // (x * y) do
          assert.same(
            { x, y, z, 3, 2, 1 },
            launched("plain", { grid = { 3, 2 }, cluster = { x, y, z }, block = 32 })
          )
        end
      end
    end
  end)

  it("names the limit on a cluster's size", function()
    refuses(
      "cluster of 32 blocks: this kernel allows at most 16 on this device",
      launched,
      "plain",
      { grid = 1, cluster = 32, block = 1 }
    )
    refuses(
      "cluster of 18 blocks",
      launched,
      "plain",
      { grid = 1, cluster = { 2, 3, 3 }, block = 1 }
    )
    refuses(
      "cluster of 5 blocks: this kernel allows at most 4",
      launched,
      "bounded",
      { grid = 1, cluster = 5, block = 1 }
    )
    assert.same({ 16, 4 }, {
      kernel("plain"):max_cluster_size { block = 32 },
      kernel("bounded"):max_cluster_size { block = 32 },
    })
  end)

  it("counts blocks without a cluster key, even for a kernel with its own cluster", function()
    assert.same({ 2, 2, 1, 2, 3, 1 }, launched("own", { grid = { 4, 6 }, block = 1 }))
    assert.same(
      { 2, 2, 1, 4, 6, 1 },
      launched("own", { grid = { 4, 6 }, cluster = { 2, 2 }, block = 1 })
    )
    assert.same({ 16, 1, 1, 2, 1, 1 }, launched("own_large", { grid = 32, block = 1 }))
    refuses(
      { "grid of (4, 3, 1) blocks", "clusters of (2, 2, 1)" },
      launched,
      "own",
      { grid = { 4, 3 }, block = 1 }
    )
    refuses(
      { "cluster of 4 blocks", "clusters of (2, 2, 1)" },
      launched,
      "own",
      { grid = 1, cluster = 4, block = 1 }
    )
  end)

  it("keeps those units for CUDA 13's spellings", function()
    if tonumber(cuda.info().nvrtc.version) < 13 then
      support.skip "needs NVRTC 13"
    end
    assert.same({ 2, 1, 1, 4, 1, 1 }, launched("block_sized", { grid = 8, block = 32 }))
    assert.same(
      { 2, 1, 1, 8, 1, 1 },
      launched("block_sized", { grid = 8, cluster = 2, block = 32 })
    )
    refuses("compiled for blocks of 32", launched, "block_sized", { grid = 8, block = 64 })
    assert.same({ 3, 1, 1, 2, 1, 1 }, launched("unsized", { grid = 2, cluster = 3, block = 1 }))
    refuses("needs a cluster key", launched, "unsized", { grid = 2, block = 1 })
  end)

  it("opts into shared memory up to the device's limit, static and dynamic together", function()
    local out, most =
      cuda.pinned_array("uint32", 1),
      cuda.Device().properties.max_shared_memory_per_block_optin - 4096
    for _, bytes in ipairs { 48 * 1024 - 4096 + 1, most, 16 } do
      kernel "roomy"({ grid = 1, cluster = 2, block = 32, shmem_size = bytes }, out:fill(0), bytes)
      if fake then
        assert.equal(bytes, fake.last_launch().shmem_size)
      else
        assert.equal(7, out[1])
      end
    end
    refuses(
      { "4096 of static", "at most " .. most },
      kernel "roomy",
      { grid = 1, block = 1, shmem_size = most + 1 },
      out,
      1
    )
  end)

  it("can be cooperative, up to a limit in clusters", function()
    local config = { cluster = 4, block = 512, is_cooperative = true }
    local most = kernel("plain"):max_active_clusters(config)
    config.grid = most
    assert.same({ 4, 1, 1, most, 1, 1 }, launched("plain", config))
    config.grid = most + 1
    refuses({
      ("cooperative launch of %d clusters"):format(most + 1),
      ("at most %d clusters"):format(most),
    }, launched, "plain", config)
    refuses(
      "blocks of this shape",
      launched,
      "plain",
      { grid = 100000, block = 512, is_cooperative = true }
    )
  end)

  it("takes a scheduling policy and programmatic serialization", function()
    for code, policy in ipairs { "spread", "load_balancing" } do
      local config = {
        grid = 5,
        cluster = 2,
        block = 1,
        cluster_scheduling_policy = policy,
        programmatic_stream_serialization = true,
      }
      assert.same({ 2, 1, 1, 5, 1, 1 }, launched("plain", config))
      if fake then
        assert.same({ code, 1 }, { fake.last_launch().policy, fake.last_launch().programmatic })
      end
    end
  end)

  it("has its occupancy worked out with no grid", function()
    local plain, multiprocessors = kernel "plain", cuda.Device().properties.multiprocessor_count
    assert.equal(2, plain:max_active_blocks { block = 1024 })
    assert.equal(2 * multiprocessors, plain:max_active_clusters { block = 1024 })
    assert.equal(multiprocessors, plain:max_active_clusters { block = 1024, cluster = 2 })
    assert.is_true(kernel("own"):max_active_clusters { block = 1024 } <= multiprocessors // 2)
    local block, grid = kernel("bounded"):best_block_size()
    assert.is_true(block <= 64 and grid >= multiprocessors)
    refuses("at most 16", plain.max_active_clusters, plain, { block = 1, cluster = 17 })
  end)

  it("that faults mentions the usual cause", function()
    support.contains(
      support.run [=[
      local kernel = cuda.kernel [[
        #include <lua_cuda/cluster.cuh>
        __global__ void early_exit(int *out) {
          __shared__ int value;
          value = 1;
          lua_cuda::cluster_sync();
          for (int i = 0; lua_cuda::cluster_rank() == 0 && i < 20000; i++)
            *out += *(volatile int *)lua_cuda::peer(&value, 1);
        }]]
      kernel({ grid = 1, cluster = 2, block = 1 }, cuda.device_array("int32", 1))
      if fake then fake.fault(support.RESULT.LAUNCH_FAILED) end
      print(pcall(cuda.Device().sync, cuda.Device()))]=],
      "has faulted",
      "exits while a peer still reads its shared memory"
    )
  end)
end)

describe("#gpu a programmatic launch", function()
  it("starts before the kernel ahead of it ends, and can still wait for it", function()
    local own = cuda.Program [[
      __global__ void first(volatile int *flags) {
        asm volatile("griddepcontrol.launch_dependents;");
        for (long long start = clock64(); !flags[0] && clock64() - start < 1000000000;) {}
        flags[1] = flags[0];
      }
      __global__ void second(volatile int *flags) {
        flags[0] = 1;
        asm volatile("griddepcontrol.wait;" ::: "memory");
        flags[2] = flags[1];
      }]]
    local first, second, flags =
      own:kernel "first", own:kernel "second", cuda.device_array("int32", { 0, 0, 0 })
    assert.is_true(second.attributes.num_regs > 0) -- loads it, which would wait for the first
    first(support.ONE, flags)
    second({ grid = 1, block = 1, programmatic_stream_serialization = true }, flags)
    assert.same({ 1, 1, 1 }, flags:to_table())
  end)
end)
