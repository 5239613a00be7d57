local files = require "cuda.support.files"
local ranks = require "spec.support.ranks"
local support = require "spec.support"
local tables = require "cuda.support.tables"
local contains = support.contains

local OPEN = 'print(pcall(require("cuda.collectives.library").open))'

describe("the real NCCL", function()
  local function with_library(source, environment)
    local variables = tables.merge(tables.merge({}, ranks.ON_LOOPBACK), environment)
    local opening = support.run(OPEN, variables)
    if not opening:find "^true" then
      support.skip(opening)
    end
    return (support.run(OPEN .. source, variables))
  end

  it("opens with no GPU, and makes ids that differ and name a port on loopback", function()
    local output = with_library [[
      local ids = require "cuda.collectives.ids"
      print(ids.check(ids.new(), "id"), ids.new())]]
    local version, first, second = output:match "\t(%d+)\n(%x+)\t(%x+)\n$"
    assert.is_true(tonumber(version) >= 22200, output)
    assert.are_not.equal(first, second)
    assert.truthy(first:find "7f000001" or first:find(("0"):rep(31) .. "1"), first)
  end)

  it("makes the same id every time from NCCL_COMM_ID, or says what is wrong with that", function()
    local source = [[
      local ids = require "cuda.collectives.ids"
      print(pcall(function() return ids.new() == ids.new() end))]]
    contains(with_library(source, { NCCL_COMM_ID = "127.0.0.1:45871" }), "\ntrue\ttrue\n")
    contains(with_library(source, { NCCL_COMM_ID = "127.0.0.1" }), "must be HOST:PORT")
    contains(
      with_library(source, { NCCL_COMM_ID = "[::1:45871" }),
      "could not make an id",
      "NCCL_COMM_ID"
    )
  end)
end)

describe("finding NCCL", function()
  it("looks among pip's wheels", function()
    local folder <close> = support.folder()
    local wheel = folder.path .. "/lib/python3.12/site-packages/nvidia/nccl/lib/libnccl.so.2"
    folder:write(wheel:sub(#folder.path + 2), files.read(support.fake_path))
    local hide_loader = 'require("cuda.core").preload = error; '
    local environment =
      { VIRTUAL_ENV = folder.path, CUDA_PATH = false, CUDA_HOME = false, CONDA_PREFIX = false }
    assert.equal(
      ("true\t%s\t22809\n"):format(wheel),
      (support.run(hide_loader .. OPEN, environment))
    )
  end)

  it("says what to install", function()
    local hide_all = [[
      require("cuda.core").preload, require("cuda.compiler.toolkit").each_place = error, function() end; ]]
    contains(
      support.run(hide_all .. OPEN, { CUDA_PATH = false }),
      "nvidia-nccl-cu12",
      "LUA_CUDA_NCCL"
    )
  end)

  it("refuses an old one, and a file that is not NCCL", function()
    local old = { LUA_CUDA_NCCL = support.fake_path, FAKE_NCCL_VERSION = "22105" }
    contains(support.run(OPEN, old), "is version 2.21, and 2.22 or later is needed")
    contains(support.run(OPEN, { LUA_CUDA_NCCL = "libm.so.6" }), "libm.so.6 is not NCCL")
  end)
end)

describe("cuda.has 'nccl'", function()
  local ASK = 'print(cuda.has "nccl"); print(pcall(cuda.Communicator))'

  it("is false with no GPU, and a communicator says so too", function()
    local output = support.run(ASK, { LUA_CUDA_DRIVER = "/nowhere/libcuda.so" })
    contains(output, "false\tno NVIDIA driver", "Communicator: no NVIDIA driver")
  end)

  it("#fake is false with a driver that NCCL would not use", function()
    contains(support.run(ASK), "false\tcannot use NCCL: it works only with libcuda.so.1")
  end)

  it("#gpu is true where PyTorch has one", function()
    local find = "import nvidia.nccl as n; print(list(n.__path__)[0])"
    local found = support.execute { "python3", "-c", find }
    if found.status ~= 0 then
      support.skip "needs pip's wheel of NCCL"
    end
    local usable, reason = require("cuda").has "nccl"
    assert.is_true(usable, ("%s; the wheel is in %s"):format(reason, found.stdout))
  end)
end)
