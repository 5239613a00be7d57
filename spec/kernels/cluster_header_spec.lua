local cuda = require "cuda"
local support = require "spec.support"
local refuses, fake = support.refuses, support.fake

local SOURCE = [[
  #include <lua_cuda/cluster.cuh>
  using namespace lua_cuda;
  __device__ unsigned thread() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
  __device__ unsigned threads() { return blockDim.x * blockDim.y * blockDim.z; }

  // A run of ranks. Joining two is associative and not commutative, and Run has no default value.
  struct Run {
    short first, last; char whole;
    __device__ Run(int first, int last, bool whole) : first(first), last(last), whole(whole) {}
  };

  __global__ void __launch_bounds__(1024) collectives(unsigned *right) {
    const int rank = cluster_rank() * threads() + thread(), count = cluster_size() * threads();
    bool all = true;
    for (int round = 0; round < 20; round++) {
      Run run = cluster_reduce(Run(rank + round, rank + round, true), [](Run a, Run b) {
        return Run(a.first, b.last, a.whole && b.whole && a.last + 1 == b.first);
      });
      double sum = cluster_reduce(double(rank + round), [](double a, double b) { return a + b; });
      unsigned from = round % cluster_size();
      int3 told = cluster_broadcast(make_int3(rank, round, cluster_index().x), from);
      all = all && run.whole && run.first == round && run.last == count - 1 + round
        && sum == count * (count - 1.0) / 2 + count * round
        && told.x == from * threads() && told.y == round && told.z == cluster_index().x;
    }
    atomicAdd(right, all);
  }

  // Counts, for each tile, the blocks that ran it; then prologues, epilogues and disagreements.
  __global__ void tiles(work_queue queue, dim3 grid, unsigned *visits, unsigned *totals) {
    __shared__ unsigned seen;
    if (thread() == 0) atomicAdd(totals, 1);
    for_each_cluster(queue, [&](dim3 index) {
      const unsigned flat = (index.z * grid.y + index.y) * grid.x + index.x;
      if (thread() == 0) seen = flat, atomicAdd(visits + flat, 1);
      cluster_sync();
      if (*peer(&seen, 0) != flat || index.x >= grid.x || index.y >= grid.y) atomicAdd(totals + 2, 1);
      if (flat % 97 == 0) __nanosleep(20000);
    });
    if (thread() == 0) atomicAdd(totals + 1, 1);
  }]]

local program = support.once(function()
  return cuda.Program(SOURCE)
end)

local function volume(size)
  return size[1] * size[2] * size[3]
end

describe("cluster.cuh", function()
  it("compiles without a warning below sm_90, and as C++14", function()
    local older = cuda.Program(SOURCE, { arch = "sm_80", std = "c++14" })
    assert.same({ "", nil }, { older.log, (older.ptx:find "barrier%.cluster") })
    assert.equal("lua_cuda::work_queue", older:kernel("tiles").params[1].type)
  end)

  it("steals with clusterlaunchcontrol on sm_100", function()
    if tonumber(cuda.info().nvrtc.version) < 12.8 then
      support.skip "needs NVRTC 12.8"
    end
    local blackwell = cuda.Program(SOURCE, { arch = "sm_100" })
    support.contains(
      blackwell.ptx,
      "clusterlaunchcontrol.try_cancel",
      "query_cancel.get_first_ctaid"
    )
    assert.same({ "", "\127ELF" }, { blackwell.log, blackwell.cubin:sub(1, 4) })
  end)
end)

describe("#gpu barrier.cluster", function()
  local SPELLINGS = {
    ptx_release = {
      'asm volatile("barrier.cluster.arrive.release.aligned;" ::: "memory")',
      'asm volatile("barrier.cluster.wait.acquire.aligned;" ::: "memory")',
    },
    ptx_relaxed = {
      'asm volatile("fence.acq_rel.cluster; barrier.cluster.arrive.relaxed;" ::: "memory")',
      'asm volatile("barrier.cluster.wait.acquire;" ::: "memory")',
    },
    builtins = { "__cluster_barrier_arrive()", "__cluster_barrier_wait()" },
    cuda_ptx = {
      "cuda::ptx::barrier_cluster_arrive(cuda::ptx::sem_release)",
      "cuda::ptx::barrier_cluster_wait(cuda::ptx::sem_acquire)",
    },
    groups = {
      "cooperative_groups::this_cluster().barrier_arrive()",
      "cooperative_groups::this_cluster().barrier_wait()",
    },
    ours = { "lua_cuda::cluster_arrive()", "lua_cuda::cluster_wait()" },
  }

  local exchanges = support.once(function()
    local source =
      { "#include <cooperative_groups.h>\n#include <cuda/ptx>\n#include <lua_cuda/cluster.cuh>" }
    for _, name in ipairs(require("cuda.support.tables").sorted_keys(SPELLINGS)) do
      source[#source + 1] = ([[
        __global__ void %s(unsigned *out) {
          __shared__ unsigned mine[64];
          const unsigned rank = lua_cuda::cluster_rank();
          for (long long start = clock64(); clock64() - start < 200000 * rank;) {}
          mine[threadIdx.x] = 1000 * blockIdx.x + threadIdx.x;
          %s;
          unsigned independent = threadIdx.x;
          for (int i = 0; i < 100; i++) independent = independent * 3 + 1 & 0xffff;
          %s;
          out[2 * (blockIdx.x * 64 + threadIdx.x)] = lua_cuda::peer(mine, (rank + 1) %% 4)[63 - threadIdx.x];
          out[2 * (blockIdx.x * 64 + threadIdx.x) + 1] = independent;
          lua_cuda::cluster_sync();
        }]]):format(name, table.unpack(SPELLINGS[name]))
    end
    return cuda.Program(table.concat(source, "\n"))
  end)

  for name in pairs(SPELLINGS) do
    it("carries data between blocks, spelled as " .. name, function()
      local out, expected =
        cuda.device_array("uint32", 12, 64, 2), cuda.host_array("uint32", 12, 64, 2)
      exchanges():kernel(name)({ grid = 3, cluster = 4, block = 64 }, out)
      for i = 0, 12 * 64 - 1 do
        local block, independent = i // 64, i % 64
        for _ = 1, 100 do
          independent = independent * 3 + 1 & 0xffff
        end
        expected[2 * i + 1], expected[2 * i + 2] =
          1000 * (block // 4 * 4 + (block + 1) % 4) + 63 - i % 64, independent
      end
      assert.same(expected:to_table(), out:to_table())
    end)
  end
end)

describe("#gpu cluster_reduce and cluster_broadcast", function()
  it("are right in a loop, for any shape of block and cluster", function()
    for _, block in ipairs { 1, 5, 32, 33, { 7, 5, 3 }, 1000, 1024 } do
      for _, cluster in ipairs { 1, 2, 7, { 2, 3 }, 16 } do
        local config, right =
          cuda.LaunchConfig { grid = 3, cluster = cluster, block = block },
          cuda.device_array("uint32", 1)
        program():kernel "collectives"(config, right)
        assert.equal(volume(config.grid_blocks) * volume(config.block), right[1], tostring(config))
      end
    end
  end)
end)

describe("#gpu for_each_cluster", function()
  local function job(fields)
    local config = cuda.LaunchConfig(fields)
    local kernel, blocks = program():kernel "tiles", volume(config.cluster or { 1, 1, 1 })
    local visits, totals =
      cuda.device_array("uint32", volume(config.grid)), cuda.device_array("uint32", 3)
    local running = blocks * math.min(#visits, kernel:max_active_clusters(config))
    return function(queue, stream)
      cuda.launch(stream, config, kernel, queue, config.grid, visits, totals)
    end, function(launches)
      assert.is_true(
        visits:to_bytes() == ("<I4"):pack(launches * blocks):rep(#visits),
        tostring(config)
      )
      assert.same({ launches * running, launches * running, 0 }, totals:to_table())
    end
  end

  it("runs every tile once, and the prologue and epilogue once for each running cluster", function()
    local queue, stream = cuda.WorkQueue(), cuda.Stream()
    for _, grid in ipairs { 1, 7, 50000, { 3, 2 }, { 301, 67 }, { 31, 17, 29 } } do
      for _, cluster in ipairs { false, 2, { 2, 2, 2 }, 13 } do
        local launch, verify = job { grid = grid, cluster = cluster or nil, block = { 16, 6 } }
        launch(queue, stream)
        verify(1)
      end
    end
  end)

  it("shares a queue among streams, graph replays and overlapping launches", function()
    local queue, streams, checks =
      cuda.WorkQueue(), { cuda.Stream(), cuda.Stream(), cuda.Stream() }, {}
    for _, stream in ipairs(streams) do
      local launch, verify = job {
        grid = 3000,
        cluster = 2,
        block = 64,
        programmatic_stream_serialization = stream == streams[1],
      }
      local graph = streams[1]:capture(function(capturing)
        launch(queue, capturing)
        launch(queue, capturing)
      end)
      for _ = 1, 5 do
        launch(queue, stream)
        launch(queue, stream)
        graph:launch(stream)
      end
      checks[#checks + 1] = verify
    end
    queue:close()
    for _, verify in ipairs(checks) do
      verify(20)
    end
  end)
end)

describe("#fake a WorkQueue", function()
  local function launch(queue, stream, grid)
    cuda.launch(
      stream,
      { grid = grid or 1, cluster = 2, block = 1024 },
      program():kernel "tiles",
      queue,
      { 1 },
      cuda.null,
      cuda.null
    )
    return { ("<i8 I4I4I4 I4"):unpack(fake.last_launch().arguments[1]) }
  end

  it("starts only the clusters that fit, and passes the whole grid", function()
    local queue, stream = cuda.WorkQueue(), cuda.Stream()
    assert.same({ 500, 40, 3, 0 }, { table.unpack(launch(queue, stream, { 500, 40, 3 }), 2, 5) })
    assert.same({ 264, 1, 1 }, fake.last_launch().grid)
    launch(queue, stream, { 2, 3 })
    assert.same({ 12, 1, 1 }, fake.last_launch().grid)
  end)

  it("has a counter for each stream and each captured launch, and frees them", function()
    launch(cuda.WorkQueue(), cuda.Device().default_stream)
    local before = support.settle()
    do
      local queue, stream, counters = cuda.WorkQueue(), cuda.Stream(), {}
      assert.equal(launch(queue, stream)[1], launch(queue, stream)[1])
      counters[launch(queue, stream)[1]], counters[launch(queue, cuda.Stream())[1]] = 1, 2
      local graph = stream:capture(function()
        counters[launch(queue, stream)[1]], counters[launch(queue, stream)[1]] = 3, 4
      end)
      local distinct = 0
      for _ in pairs(counters) do
        distinct = distinct + 1
      end
      assert.equal(4, distinct)
      queue:close()
      support.settle()
      graph:launch()
      refuses("this cuda.WorkQueue is closed", launch, queue, stream)
    end
    assert.same(before, support.settle())
  end)

  it("in hardware is refused below sm_100, and gets the whole grid there", function()
    refuses({ "needs sm_100", "sm_90" }, cuda.WorkQueue, { hardware = true })
    refuses("expected a cuda.WorkQueue", launch, {}, cuda.Stream())
    if tonumber(cuda.info().nvrtc.version) >= 12.8 then
      assert.equal(
        "1000\t40\t1\n",
        (
          support.run(
            [[
        local kernel = cuda.kernel "#include <lua_cuda/cluster.cuh>\n__global__ void k(lua_cuda::work_queue) {}"
        kernel({ grid = { 500, 40 }, cluster = 2, block = 1 }, cuda.WorkQueue { hardware = true })
        local launch = fake.last_launch()
        print(launch.grid[1], launch.grid[2], launch.arguments[1]:byte(21))]],
            { FAKE_DRIVER_DEVICES = "100" }
          )
        )
      )
    end
  end)
end)
