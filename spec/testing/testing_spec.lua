-- The kit as a whole: in a user's project, and beside NVIDIA's own tool.
local support = require "spec.support"
local testing = require "cuda.testing"
local contains = support.contains

describe("the kit in another project", function()
  local function busted(environment, ...)
    local folder <close> = support.folder()
    folder:write("run.lua", 'require "busted.runner" { standalone = false }')
    folder:write(
      "spec/their_spec.lua",
      [[
      local testing = require "cuda.testing"
      it("passes", function() assert.array_equal({ 1 }, { 1 }) end)
      it("fails", function() assert.array_equal({ 1 }, { 2 }) end)
      it("needs a GPU", function() testing.requires { compute_capability = { 9, 0 } } error "went on" end)]]
    )
    environment.LUA_CUDA_DRIVER = "/nonexistent/libcuda.so.1"
    local words = { support.lua, "run.lua", ... }
    return support.execute(words, support.environment(environment), folder.path).output
  end

  it("passes, fails at the user's line, and ends a test that needs a GPU", function()
    contains(
      busted { LUA_CUDA_REQUIRE_GPU = false },
      "1 success / 1 failure / 0 errors / 1 pending",
      "their_spec.lua:3: 1 of 1 element differs",
      "their_spec.lua:4: needs a GPU: no NVIDIA driver"
    )
  end)

  it("does not skip under LUA_CUDA_REQUIRE_GPU", function()
    contains(busted { LUA_CUDA_REQUIRE_GPU = "1" }, "0 pending", "LUA_CUDA_REQUIRE_GPU is set")
  end)

  it("loads without busted", function()
    local environment =
      { LUA_PATH = ("%s/lua/?.lua;%s/lua/?/init.lua"):format(support.root, support.root) }
    local code =
      'print(#require("cuda.testing").random("int8", { shape = 3 }), package.loaded.luassert)'
    assert.equal(
      "3\tnil\n",
      support.succeeds({ support.lua, "-e", code }, support.environment(environment))
    )
  end)
end)

describe("#fake testing.meets", function()
  it("gives the reason", function()
    assert.is_true(
      testing.meets { compute_capability = { 9, 0 }, properties = { "cluster_launch" } }
    )
    contains(select(2, testing.meets { compute_capability = { 10, 0 } }), "10.0", "has 9.0")
    contains(select(2, testing.meets { devices = 9 }), "needs 9 devices")
    contains(select(2, testing.meets { memory = 1 << 50 }), "bytes of device memory")
  end)
end)

describe("#gpu compute-sanitizer", function()
  it("names the Lua file and line of a bad access", function()
    if not support.has_program "compute-sanitizer" then
      support.skip "needs compute-sanitizer on PATH"
    end
    local folder <close> = support.folder()
    folder:write(
      "overrun.lua",
      [=[
      local cuda = require "cuda"
      local kernel = cuda.kernel([[
        __global__ void overrun(int *out) {
          out[threadIdx.x] = 1;
        }]], { lineinfo = true })
      local out = cuda.device_array("int32", 100)
      kernel({ grid = 1, block = 101 }, out)
      print(out[1])]=]
    )
    local words = { "compute-sanitizer", support.lua, "overrun.lua" }
    local result = support.execute(words, support.environment(), folder.path)
    contains(result.output, "Invalid __global__ write of size 4", "overrun.lua:4")
  end)
end)
