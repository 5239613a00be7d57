-- Every sample, at a small size.
local support = require "spec.support"
local contains = support.contains

-- Each sample's options for a run small enough for compute-sanitizer.
local SMALL = {
  cluster_barrier = { "--steps=3", "--cluster=3" },
  cluster_gemm = { "--m=130", "--n=72", "--k=456", "--runs=1" },
  cluster_softmax = { "--columns=9001", "--elements=18002" },
  conjugate_gradient = { "--size=12" },
  device_query = {},
  tma_multicast = { "--tiles=3", "--cluster=4" },
  work_stealing = {
    "--size=70,40",
    "--iterations=50",
    "--output=" .. support.build .. "/work_stealing.ppm",
  },
  graphs = { "--launches=3" },
  heat = { "--size=33", "--steps=3" },
  linking = {},
  lua_halo_exchange = { "--cluster=3", "--steps=4" },
  lua_thread_block_cluster = {},
  lua_tiled_matmul = { "--rows=20", "--inner=35", "--columns=18" },
  managed_memory = { "--length=1001" },
  mandelbrot = { "--size=70,41", "--iterations=20" },
  partitions = { "--multiprocessors=8" },
  shared_arrays = { "--length=1001", "--rounds=2" },
  templates = {},
  texture_rotation = { "--size=70,41" },
  stream_overlap = { "--mebibytes=1", "--streams=3", "--rounds=2" },
  thread_block_cluster = {},
  vector_add = { "--length=1001" },
  zero_copy = { "--length=1001" },
}

-- Without this feature the sample is waived.
local NEEDS = { cluster_gemm = "blas" }

local TOOLS = { "memcheck", "racecheck", "synccheck" }

-- CUDA 13.0's memcheck faults by itself on a graph's loop of many kernels, in plain C++ too.
local FEWER_TOOLS = { conjugate_gradient = { "racecheck", "synccheck" } }

describe("the samples", function()
  it("are all listed, and all run below", function()
    local listed = {}
    for name in support.cli({ "sample" }).stdout:gmatch "%f[^\n\0]([%l_]+)  " do
      listed[name] = SMALL[name] or "not run"
    end
    assert.truthy(listed.semantic_search) -- which needs a model, and has specs of its own
    listed.semantic_search = nil
    assert.truthy(listed.heat_ranks) -- which needs a launcher, and runs in spec/collectives/
    listed.heat_ranks = nil
    assert.same(SMALL, listed)
  end)
end)

describe("#gpu the sample", function()
  for name, options in pairs(SMALL) do
    it(name .. " checks its own result", function()
      support.needs(NEEDS[name])
      local result = support.cli { "sample", name, table.unpack(options) }
      assert.equal(0, result.status, result.output)
      contains(result.stdout, "Done")
    end)

    it(name .. " is clean under compute-sanitizer", function()
      support.needs(NEEDS[name])
      if not support.has_program "compute-sanitizer" then
        support.skip "needs compute-sanitizer"
      end
      local running = {}
      for _, tool in ipairs(FEWER_TOOLS[name] or TOOLS) do
        local words = {
          "compute-sanitizer",
          "--tool",
          tool,
          "--error-exitcode=9",
          support.lua,
          "lua/lua-cuda.lua",
          "sample",
          name,
          table.unpack(options),
        }
        running[tool] = io.popen(support.command_line(words, support.environment()) .. " 2>&1")
      end
      for tool, pipe in pairs(running) do
        local output = pipe:read "a"
        assert.is_true(pipe:close(), tool .. ": " .. output)
        contains(output, "Done", "SUMMARY: 0 ")
      end
    end)
  end
end)
