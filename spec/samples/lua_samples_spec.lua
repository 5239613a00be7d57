-- The samples whose kernels are in Lua. samples_spec.lua runs them too, under compute-sanitizer.
local cuda = require "cuda"
local files = require "cuda.support.files"
local home = require "cuda.support.home"
local sample = require "cuda.sample"
local support = require "spec.support"
local contains = support.contains

local NO_DRIVER = { LUA_CUDA_DRIVER = "/nowhere/libcuda.so.1" }
local SIMULATED = "in the simulator, not on a GPU"

-- For each sample: what it says by default in the simulator and on a GPU, and some awkward sizes.
local SAMPLES = {
  lua_thread_block_cluster = {
    simulated = "Ran 8 blocks in 4 clusters",
    real = "Ran 8 blocks in 4 clusters",
    sizes = { "--grid=3,2,2 --cluster=2,2,2 --block=4,4,2", "--grid=1 --cluster=1 --block=35" },
  },
  lua_tiled_matmul = {
    simulated = "Multiplied 20 x 35 by 35 x 18",
    real = "Multiplied 300 x 200 by 200 x 250",
    sizes = { "--rows=1 --inner=1 --columns=1", "--rows=16 --inner=32 --columns=17" },
  },
  mandelbrot = {
    simulated = "Drew 160 x 120 pixels",
    real = "Drew 1600 x 1200 pixels",
    sizes = { "--size=1 --iterations=1", "--size=33,7" },
  },
  lua_halo_exchange = {
    simulated = "Blurred 3 strips for 4 steps",
    real = "Blurred 8 strips for 50 steps",
    sizes = { "--cluster=1 --steps=2", "--cluster=2 --steps=3", "--cluster=16 --steps=1" },
  },
}

local function run(command, environment)
  local words = { "sample" }
  for word in command:gmatch "%S+" do
    words[#words + 1] = word
  end
  return support.cli(words, environment)
end

local function passes(command, text, environment)
  local result = run(command, environment)
  assert.same({ 0, "" }, { result.status, result.stderr })
  contains(result.stdout, text, "Done")
  return result.stdout
end

for name, case in pairs(SAMPLES) do
  describe("the sample " .. name, function()
    it("passes in the simulator, and says where it ran", function()
      passes(name .. " --simulate", case.simulated .. " " .. SIMULATED, NO_DRIVER)
      for _, size in ipairs(case.sizes) do
        passes(name .. " --simulate " .. size, SIMULATED, NO_DRIVER)
      end
    end)

    it("waives with no GPU, and names --simulate", function()
      local result = run(name, NO_DRIVER)
      assert.same({ 2, "" }, { result.status, result.stdout })
      contains(result.stderr, "waived", "Add --simulate")
    end)

    it("compiles and launches its kernel, and notices that it has not run #fake", function()
      local result = run(name)
      assert.equal(1, result.status)
      contains(result.stderr, "wrong result")
    end)

    it("passes on a GPU #gpu", function()
      local place = " on " .. cuda.Device().name
      passes(name, case.real .. place)
      for _, size in ipairs(case.sizes) do
        passes(name .. " " .. size, place)
      end
    end)
  end)
end

describe("the Lua twin of the cluster sample", function()
  local PRINTED = "grid dim:\t8\t1\t1\ncluster dim:\t4\t1\t1\nblock dim:\t32\t1\t1\n\nResults"

  it("prints from its kernel in the simulator", function()
    passes("lua_thread_block_cluster --simulate", PRINTED)
  end)

  it("prints the same on a GPU #gpu", function()
    passes("lua_thread_block_cluster", PRINTED)
  end)

  it("is what make demo runs, after it says that the real one was waived", function()
    local words = { "make", "--old-file=" .. support.build .. "/cuda/core.so", "run-demo" }
    table.move({ "BUILD=" .. support.build, "LUA=" .. support.lua }, 1, 2, #words + 1, words)
    local output = support.succeeds(words, support.environment(NO_DRIVER), support.root)
    assert.matches("The sample was waived: nothing ran on a GPU.*" .. SIMULATED, output)
  end)
end)

describe("--simulate", function()
  it("takes no value, and only where the kernel is in Lua", function()
    contains(run("lua_tiled_matmul --simulate=no").stderr, "--simulate takes no value, got 'no'")
    contains(run("vector_add --simulate").stderr, "unknown option --simulate")
    contains(run("lua_tiled_matmul --help").stdout, "--rows 300  [--simulate]")
  end)

  for name, barriers in pairs { lua_tiled_matmul = 2, lua_halo_exchange = 2 } do
    it("finds each barrier that is taken out of " .. name, function()
      local source, removed = files.read(("%s/samples/%s.lua"):format(home.folder, name)), 0
      for first, past in source:gmatch "()gpu%.[%l_]*sync%(%)()" do
        local broken = load(source:sub(1, first - 1) .. source:sub(past), "=broken")()
        local ok, message = pcall(broken.run, sample.parse_options(broken, { "--simulate" }))
        assert.same({ false, "kernel" }, { ok, cuda.error_kind(message) })
        assert.is_truthy(message:find "data race" or message:find "before any barrier", message)
        removed = removed + 1
      end
      assert.equal(barriers, removed)
    end)
  end
end)
