-- What a launch does with its configuration, its stream and its kernel.
local cuda = require "cuda"
local launching = require "spec.support.launching"
local support = require "spec.support"
local testing = require "cuda.testing"
local refuses, fake, ONE = support.refuses, support.fake, support.ONE
local kernel, floats, refused = launching.kernel, launching.floats, launching.refused

describe("#fake a launch", function()
  it("gives the driver its grid in blocks", function()
    for _, case in ipairs {
      { { grid = 4, cluster = 2, block = 32 }, { 8, 1, 1 }, { 2, 1, 1 } },
      { { grid = { 2, 3 }, cluster = { 2, 2 }, block = 32 }, { 4, 6, 1 }, { 2, 2, 1 } },
      { { grid = { 2, 3 }, block = 32 }, { 2, 3, 1 } },
    } do
      for _, config in ipairs { case[1], cuda.LaunchConfig(case[1]) } do
        kernel "bounded"(config)
        local launch = fake.last_launch()
        assert.same(
          { case[2], { 32, 1, 1 }, case[3] },
          { launch.grid, launch.block, launch.cluster }
        )
      end
    end
  end)

  it("goes to the default stream, or to the one named", function()
    local stream = cuda.Stream()
    kernel "bounded"(ONE)
    assert.equal(cuda.Device().default_stream.handle, fake.last_launch().stream)
    cuda.launch(stream, ONE, kernel "bounded")
    assert.equal(stream.handle, fake.last_launch().stream)
  end)

  it("allocates nothing, and calls the driver only to check the context and launch", function()
    local saxpy, x, config = kernel "saxpy", floats(4), { grid = 1, cluster = 2, block = { 4, 4 } }
    saxpy(config, 1, x, x, 4)
    support.settle()
    cuda.Device():sync()
    collectgarbage "stop"
    saxpy(config, 1, x, x, 4)
    local bytes, calls = collectgarbage "count", fake.calls()
    for _ = 1, 100 do -- fewer than bring the queue to a checkpoint
      saxpy(config, 1, x, x, 4)
    end
    bytes = collectgarbage "count" - bytes
    collectgarbage "restart"
    assert.same({ 0, 200 }, { bytes, fake.calls() - calls })
  end)

  it("never reuses what it learnt of an earlier argument or configuration", function()
    local saxpy, x = kernel "saxpy", cuda.device_array("float32", 1)
    local small, large =
      cuda.LaunchConfig { grid = 2, block = 1 }, cuda.LaunchConfig { grid = 3, block = 1 }
    for _, case in ipairs {
      { small, x },
      { small, cuda.null },
      { large, x },
      { { grid = 4, block = 1 }, x },
      { large, x },
    } do
      saxpy(case[1], 1, case[2], x, 0)
      local launch, grid = fake.last_launch(), cuda.LaunchConfig(case[1]).grid
      assert.same(
        { grid, case[2] == x and x.address or 0 },
        { launch.grid, (("i8"):unpack(launch.arguments[2])) }
      )
    end
    cuda.Device(1):set_current()
    local elsewhere = cuda.Stream()
    cuda.Device(0):set_current()
    refuses("on device 0", cuda.launch, elsewhere, large, saxpy, 1, x, x, 0)
    cuda.launch(elsewhere, large, saxpy, 1, cuda.null, cuda.null, 0)
    assert.equal(1, fake.last_launch().device)
    saxpy(large, 1, x, x, 0)
    x:close()
    refuses("closed", saxpy, large, 1, x, x, 0)
    for size = 1, 200 do
      saxpy(cuda.LaunchConfig { grid = size, block = 1 }, 1, floats(1), cuda.null, 0)
      assert.equal(size, fake.last_launch().grid[1])
      collectgarbage(size % 20 == 0 and "collect" or "count")
    end
  end)

  it("sees each change to a table that it is given again", function()
    local bounded, config = kernel "bounded", { grid = 2, block = 32 }
    for _, case in ipairs {
      { "grid", 3, { 3, 32, 0 } },
      { "cluster", 2, { 6, 32, 0, 2 } },
      { "shmem_size", 64, { 6, 32, 64, 2 } },
      { "block", 64, { 6, 64, 64, 2 } },
      { "cluster", 1, { 3, 64, 64, 1 } },
      { "cluster", nil, { 3, 64, 64 } },
    } do
      bounded(config)
      refuses("at most 128", bounded, { grid = 7, block = 256 })
      bounded(config)
      config[case[1]] = case[2]
      bounded(config)
      local launch = fake.last_launch()
      assert.same(
        case[3],
        { launch.grid[1], launch.block[1], launch.shmem_size, launch.cluster and launch.cluster[1] }
      )
    end
  end)

  it("keeps nothing of a configuration that was refused", function()
    local bounded, small = kernel "bounded", { grid = 1, block = 1, is_cooperative = true }
    bounded(small)
    refuses("shared memory", bounded, { grid = 1 << 20, block = 1, shmem_size = 1 << 30 })
    cuda.Stream():capture(function()
      bounded(small)
    end)
    assert.same({ 1, 1, 1 }, fake.last_launch().grid)
  end)

  it("gives a work queue the whole grid each time", function()
    local tiles =
      cuda.kernel "#include <lua_cuda/cluster.cuh>\n__global__ void k(lua_cuda::work_queue) {}"
    local config = cuda.LaunchConfig { grid = 100000, cluster = 2, block = 32 }
    for _ = 1, 2 do
      tiles(config, cuda.WorkQueue())
      local launch = fake.last_launch()
      assert.is_true(launch.grid[1] < 100000)
      assert.equal(100000, (("xxxxxxxxI4"):unpack(launch.arguments[1])))
    end
  end)

  it("refuses a cluster below compute capability 9.0", function()
    support.contains(
      support.run(
        [[
        local kernel = cuda.kernel "__global__ void k() {}"
        print(select(2, pcall(kernel, { grid = 1, cluster = 2, block = 1 })))
        assert(fake.calls "cuLaunchKernelEx" == 0)
        kernel { grid = 3, cluster = 1, block = 1 }
        assert(fake.last_launch().cluster == nil)]],
        { FAKE_DRIVER_DEVICES = "86" }
      ),
      "compute capability 9.0",
      "has 8.6"
    )
  end)
end)

describe("#device a launch", function()
  it("runs once", function()
    local before = launching.work_done()
    kernel "bounded"(ONE)
    assert.equal(before + 1, launching.work_done())
  end)

  it("refuses a block past the kernel's limit", function()
    refused(
      "block of 256 threads: this kernel allows at most 128",
      "bounded",
      { grid = 1, block = { 16, 16 } }
    )
    refused(
      "block of 1025 threads: this kernel allows at most 1024",
      "where",
      { grid = 1, block = 1025 },
      cuda.null
    )
    refused("at most 64 deep", "bounded", { grid = 1, block = { 1, 1, 65 } })
    refused("at most 128", "bounded", { grid = 1, block = { 1 << 30, 1 << 30, 1 << 30 } })
    refused("did you mean 'cluster'", "bounded", { grid = 1, block = 1, clusters = 2 })
  end)

  it("works after its program is closed, and not after its kernel is", function()
    local own = cuda.Program "__global__ void k(int n) {}"
    local k = own:kernel "k"
    own:close()
    support.collect()
    k(ONE, 1)
    assert.equal(1024, k.attributes.max_threads_per_block)
    refuses("closed", own.kernel, own, "k")
    k:close()
    k:close()
    refuses("this cuda.Kernel is closed", k, ONE, 1)
  end)
end)

describe("#gpu a kernel", function()
  it("computes, and reading the result waits for it", function()
    local x, y = cuda.pinned_array("float32", { 1, 2, 3 }), floats(3)
    kernel "saxpy"({ grid = 4, cluster = 2, block = 32 }, 2, x, y, #x)
    assert.equal(6.0, y[3])
  end)

  it("sees its clusters in one, two and three dimensions", function()
    for _, case in ipairs {
      { { 4 }, { 2 }, { 8, 1, 1, 4, 1, 1, 2, 1, 1 } },
      { { 2, 3 }, { 2, 2 }, { 4, 6, 1, 2, 3, 1, 2, 2, 1 } },
      { { 3, 1, 2 }, { 1, 2, 3 }, { 3, 2, 6, 3, 1, 2, 1, 2, 3 } },
    } do
      local seen = case[3]
      local out = testing.guarded("uint32", seen[1] * seen[2] * seen[3], 9)
      kernel "where"({ grid = case[1], cluster = case[2], block = 1 }, out)
      assert.array_equal(cuda.host_array("uint32", seen):broadcast_to(out.shape), out)
      assert.intact(out)
    end
  end)
end)
