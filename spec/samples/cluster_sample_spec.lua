-- The sample thread_block_cluster, which `make demo` runs.
local files = require "cuda.support.files"
local support = require "spec.support"
local toolkit = require "cuda.compiler.toolkit"
local contains = support.contains

local CLUSTER_OUTPUT = [[
grid dim: (8, 1, 1)
cluster dim: (4, 1, 1)
block dim: (32, 1, 1)

Results stored in pinned memory:
  Grid dimensions (blocks):   (8, 1, 1)
  Cluster dimensions:         (4, 1, 1)
  Block dimensions (threads): (32, 1, 1)

LaunchConfig(grid=4, cluster=2) produced 8 total blocks as expected.
Done
]]

local function cluster_sample(options, environment)
  return support.cli({ "sample", "thread_block_cluster", table.unpack(options) }, environment)
end

describe("the cluster sample", function()
  local NO_DRIVER = { LUA_CUDA_DRIVER = "/nowhere/libcuda.so.1" }

  it("with no GPU compiles, shows the launch and waives", function()
    local result =
      cluster_sample({ "--grid", "2,3", "--cluster=2x2", "--block", "8", "4" }, NO_DRIVER)
    assert.equal(2, result.status)
    contains(
      result.stdout,
      "sm_90",
      "grid (4, 6, 1) blocks, cluster (2, 2, 1) blocks, block (8, 4, 1) threads"
    )
    contains(result.stderr, "waived", "no NVIDIA driver")
  end)

  it("waives without cooperative_groups.h, and says where it looked", function()
    local folder <close> = support.folder()
    folder:write("include/cuda.h", "")
    support.succeeds { "ln", "-s", files.parent(toolkit.get().nvrtc), folder.path .. "/lib" }
    local result = cluster_sample({}, { CUDA_PATH = folder.path })
    assert.equal(2, result.status)
    contains(result.stderr, "cooperative_groups.h is not in " .. folder.path .. "/include")
  end)

  it("fails on bad options", function()
    for _, options in ipairs {
      { "--grid", "0" },
      { "--grid", "1,2,3,4" },
      { "--block=1.5" },
      { "--cluster" },
      { "--grid=-2" },
      { "4" },
    } do
      local result = cluster_sample(options, NO_DRIVER)
      assert.same({ 1, "" }, { result.status, result.stdout })
    end
    contains(cluster_sample({ "--gird=2" }).stderr, "did you mean 'grid'")
  end)
end)

describe("#fake the cluster sample", function()
  it("waives on an old card, a stub and no device", function()
    for reason, environment in pairs {
      ["has 8.6"] = { FAKE_DRIVER_DEVICES = "86" },
      ["stub library"] = { FAKE_DRIVER_VERSION = "stub" },
      ["CUDA_ERROR_NO_DEVICE"] = { FAKE_DRIVER_DEVICES = " " },
    } do
      local result = cluster_sample({}, environment)
      assert.equal(2, result.status)
      contains(result.stderr, reason)
    end
  end)

  it("fails when the kernel has not run", function()
    local result = cluster_sample {}
    assert.equal(1, result.status)
    contains(result.stderr, "wrong result")
  end)
end)

describe("#gpu the cluster sample", function()
  it("prints the documented output", function()
    local result = cluster_sample {}
    assert.same({ 0, CLUSTER_OUTPUT, "" }, { result.status, result.stdout, result.stderr })
  end)

  it("takes three dimensions", function()
    local result = cluster_sample { "--grid=3,2,2", "--cluster=2,2,2", "--block=4,4,2" }
    contains(
      result.output,
      "grid dim: (6, 4, 4)",
      "cluster dim: (3, 2, 2)",
      "96 total blocks",
      "Done"
    )
  end)
end)
