local cuda = require "cuda"
local support = require "spec.support"
local refuses, fake = support.refuses, support.fake

describe("LaunchConfig", function()
  it("counts the grid in clusters, and keeps the user's numbers", function()
    local config = cuda.LaunchConfig { grid = 4, cluster = 2, block = 32 }
    assert.same({ 4, 1, 1 }, config.grid)
    assert.same({ 2, 1, 1 }, config.cluster)
    assert.same({ 32, 1, 1 }, config.block)
    assert.same({ 8, 1, 1 }, config.grid_blocks)
    assert.same(
      { 4, 6, 1 },
      cuda.LaunchConfig({ grid = { 2, 3 }, cluster = { 2, 2 }, block = 1 }).grid_blocks
    )
  end)

  it("counts the grid in blocks without a cluster", function()
    local config = cuda.LaunchConfig { grid = { 5, 6, 7 }, block = { 8, 4 } }
    assert.is_nil(config.cluster)
    assert.same({ 5, 6, 7 }, config.grid_blocks)
    assert.same({ 8, 4, 1 }, config.block)
  end)

  it("has defaults for the options, and keeps those given", function()
    local function options(config)
      return {
        config.shmem_size,
        config.is_cooperative,
        config.programmatic_stream_serialization,
        config.cluster_scheduling_policy,
      }
    end
    assert.same({ 0, false, false, "default" }, options(cuda.LaunchConfig { grid = 1, block = 1 }))
    assert.same(
      { 64, true, true, "spread" },
      options(cuda.LaunchConfig {
        grid = 1,
        block = 1,
        shmem_size = 64,
        is_cooperative = true,
        programmatic_stream_serialization = true,
        cluster_scheduling_policy = "spread",
      })
    )
  end)

  it("takes whole floats as integers", function()
    local config = cuda.LaunchConfig { grid = 2 ^ 20, block = { 64 / 2 } }
    assert.equal("integer", math.type(config.grid[1]))
    assert.same({ 1 << 20, 32 }, { config.grid[1], config.block[1] })
  end)

  it("is immutable", function()
    local config = cuda.LaunchConfig { grid = 4, block = 1 }
    refuses("immutable", function()
      config.grid = 5
    end)
    config.grid[1] = 9
    assert.equal(4, config.grid[1])
  end)

  it("refuses a bad dimension at every level", function()
    local bad = {
      0,
      -1,
      2.5,
      "2",
      0 / 0,
      math.huge,
      1 << 31,
      1 << 32,
      true,
      {},
      { 1, 1, 1, 1 },
      { 1, 0 },
      { 1, "2" },
      { x = 2 },
      { 1, nil, 2 },
    }
    for _, key in ipairs { "grid", "cluster", "block" } do
      for _, value in ipairs(bad) do
        local fields = { grid = 1, block = 1 }
        fields[key] = value
        refuses(key .. ": expected", cuda.LaunchConfig, fields)
      end
    end
  end)

  it("refuses a product past the driver's range", function()
    refuses(
      { "4294967296 blocks in x", "2147483647" },
      cuda.LaunchConfig,
      { grid = 1 << 30, cluster = 4, block = 1 }
    )
    refuses(
      { "65536 blocks in y", "65535" },
      cuda.LaunchConfig,
      { grid = { 1, 32768 }, cluster = { 1, 2 }, block = 1 }
    )
    assert.equal(65535, cuda.LaunchConfig({ grid = { 1, 1, 65535 }, block = 1 }).grid_blocks[3])
  end)

  it("names the nearest key for a misspelt one", function()
    for wrong, right in pairs {
      clustre = "cluster",
      blocks = "block",
      Grid = "grid",
      shmem = "shmem_size",
      cooperative = "is_cooperative",
    } do
      refuses(
        ("did you mean '%s'"):format(right),
        cuda.LaunchConfig,
        { grid = 1, block = 1, [wrong] = 1 }
      )
    end
  end)

  it("refuses what is no configuration", function()
    refuses("grid is required", cuda.LaunchConfig, { block = 1 })
    refuses("block is required", cuda.LaunchConfig, { grid = 1 })
    refuses("named keys", cuda.LaunchConfig, { 4, 32 })
    refuses("got 4", cuda.LaunchConfig, 4)
    refuses("shmem_size", cuda.LaunchConfig, { grid = 1, block = 1, shmem_size = -1 })
    refuses("true or false", cuda.LaunchConfig, { grid = 1, block = 1, is_cooperative = 1 })
    refuses(
      "'spread'",
      cuda.LaunchConfig,
      { grid = 1, block = 1, cluster_scheduling_policy = "spred" }
    )
    refuses(
      "plain table",
      cuda.LaunchConfig,
      setmetatable({ grid = 1, block = 1 }, { __index = { cluster = 2 } })
    )
  end)

  it("has ceil_div to size a grid", function()
    assert.same(
      { 0, 1, 1, 2 },
      { cuda.ceil_div(0, 4), cuda.ceil_div(1, 4), cuda.ceil_div(4, 4), cuda.ceil_div(5.0, 4) }
    )
    assert.equal(1 << 62, cuda.ceil_div(math.maxinteger, 2))
    refuses("size", cuda.ceil_div, 1, 0)
    refuses("got 2.5", cuda.ceil_div, 2.5, 1)
  end)
end)

describe("the key threads", function()
  it("rounds up to whole blocks and clusters, with a block for each number of axes", function()
    for _, case in ipairs {
      { { threads = 1 }, { 1, 1, 1 }, { 256, 1, 1 } },
      { { threads = 256 }, { 1, 1, 1 }, { 256, 1, 1 } },
      { { threads = { 257.0 } }, { 2, 1, 1 }, { 256, 1, 1 } },
      { { threads = { 33, 1 } }, { 2, 1, 1 }, { 32, 8, 1 } },
      { { threads = { 64, 9, 5 } }, { 2, 3, 3 }, { 32, 4, 2 } },
      { { threads = { 100, 3 }, block = 10 }, { 10, 3, 1 }, { 10, 1, 1 } },
      { { threads = 1000, cluster = 3 }, { 6, 1, 1 }, { 256, 1, 1 } },
      { { threads = 5, block = 2, cluster = { 2, 2 } }, { 4, 2, 1 }, { 2, 1, 1 } },
      { { threads = (1 << 33) + 1 }, { (1 << 25) + 1, 1, 1 }, { 256, 1, 1 } },
      { { threads = { 5, 0 } }, { 1, 0, 1 }, { 32, 8, 1 } },
    } do
      local config = cuda.LaunchConfig(case[1])
      assert.same({ case[2], case[3] }, { config.grid_blocks, config.block })
    end
  end)

  it("is kept as given", function()
    local config = cuda.LaunchConfig(cuda.LaunchConfig { threads = 1000 })
    assert.same({ 1000, 1, 1 }, config.threads)
    assert.equal("LaunchConfig: 4 blocks x 256 threads, to cover 1000 threads", tostring(config))
    assert.is_nil(cuda.LaunchConfig(support.ONE).threads)
  end)

  it("stops where the grid does", function()
    local most = ((1 << 31) - 1) * 256
    assert.equal((1 << 31) - 1, cuda.LaunchConfig({ threads = most }).grid[1])
    refuses({ "2147483648 blocks in x", "2147483647" }, cuda.LaunchConfig, { threads = most + 1 })
    refuses("2147483648 blocks in x", cuda.LaunchConfig, { threads = most, cluster = 2 })
    refuses("65536 blocks in y", cuda.LaunchConfig, { threads = { 1, 65535 * 8 + 1 } })
    refuses("blocks in z", cuda.LaunchConfig, { threads = { 1, 1, math.maxinteger }, block = 1 })
  end)

  it("refuses what is no count, and a grid beside it", function()
    for _, value in ipairs { -1, 2.5, "2", 0 / 0, 2 ^ 63, {}, { 1, -1 }, { 1, 1, 1, 1 } } do
      refuses("threads: expected", cuda.LaunchConfig, { threads = value })
    end
    refuses("grid or threads, not both", cuda.LaunchConfig, { grid = 1, threads = 32 })
  end)

  local program = support.once(function()
    return cuda.Program [[
      #include <lua_cuda/cluster.cuh>
      __global__ void count(unsigned long long *total) { atomicAdd(total, 1); }
      __global__ void __cluster_dims__(4, 2) paired(unsigned long long *total) { atomicAdd(total, 1); }
      __global__ void queued(lua_cuda::work_queue) {}]]
  end)

  it("#fake rounds up to a kernel's own clusters", function()
    local paired = program():kernel "paired"
    paired({ threads = 5 * 256 }, cuda.null)
    assert.same({ 8, 2, 1 }, fake.last_launch().grid)
    refuses("does not divide", paired, { grid = 5, block = 256 }, cuda.null)
    refuses("65536 blocks in y", paired, { threads = { 1, 65535 }, block = 1 }, cuda.null)
  end)

  it("#fake launches nothing for 0, and still checks the call", function()
    local count = program():kernel "count"
    count({ threads = 3 * 256 }, cuda.null)
    count({ threads = 0 }, cuda.null)
    program():kernel "paired"({ threads = { 4, 0 } }, cuda.null)
    program():kernel "queued"({ threads = 0 }, cuda.WorkQueue())
    assert.same({ 3, 1, 1 }, fake.last_launch().grid)
    refuses("argument 1", count, { threads = 0 }, "text")
    refuses("block of 2048 threads", count, { threads = 0, block = 2048 }, cuda.null)
    local graph = cuda.Stream():capture(function()
      count({ threads = 0 }, cuda.null)
    end)
    assert.equal(0, graph.operations)
  end)

  it("#fake is covered by each of a kernel's cluster shapes", function()
    local fields = { threads = 1000, block = 100 }
    for _, config in ipairs { fields, cuda.LaunchConfig(fields) } do
      local pair = require("cuda.testing").cluster_shapes(program():kernel "count", config)[2]
      assert.same({ { 2, 1, 1 }, { 5, 1, 1 } }, { pair.cluster, pair.grid })
    end
  end)

  it("#gpu starts the threads that it rounds up to", function()
    for _, case in ipairs {
      { "count", { threads = 1000 }, 1024 },
      { "count", { threads = { 33, 9 }, cluster = 4 }, 128 * 16 },
      { "count", { threads = 0 }, 0 },
      { "paired", { threads = 5, block = 1 }, 16 },
    } do
      local total = cuda.device_array("uint64", 1)
      program():kernel(case[1])(case[2], total)
      assert.equal(case[3], total[1])
    end
  end)
end)
