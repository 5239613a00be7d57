local cuda = require "cuda"
local refuses = require("spec.support").refuses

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
