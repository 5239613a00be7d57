local support = require "spec.support"
local testing = require "cuda.testing"
local contains = support.contains

local PREAMBLE = [[
  local cuda, testing = require "cuda", require "cuda.testing"
  local count = cuda.kernel(function(out) out[cuda.gpu.index()] = cuda.gpu.index() end)
]]

local PASSES = [[
  testing.it("counts", function(target)
    local out = target.guarded("int32", 3)
    target.launch(count, { grid = 1, block = 3 }, out)
    assert.array_equal({ 1, 2, 3 }, out)
    assert.intact(out)
    assert.equal(target.is_simulated and "host" or "device", target.array("int8", 1).kind)
  end)
]]

local OVERRUNS = [[
  testing.it("overruns", function(target)
    target.launch(count, { grid = 1, block = 4 }, target.array("int32", 3))
  end)
]]

local NO_GPU = { LUA_CUDA_DRIVER = "/nonexistent/libcuda.so.1", LUA_CUDA_REQUIRE_GPU = false }

-- Runs each body as a file of a user's, where it starts on line 3.
local function busted(bodies, environment, ...)
  local folder <close> = support.folder()
  for i, body in ipairs(bodies) do
    folder:write(("spec/file%d_spec.lua"):format(i), PREAMBLE .. body)
  end
  local words = { support.lua, support.root .. "/spec/support/run.lua", "--busted", ... }
  return support.execute(words, support.environment(environment), folder.path)
end

describe("testing.it with no GPU", function()
  it("simulates, and says so in each name and once at the end", function()
    local result = busted({ PASSES, PASSES }, NO_GPU, "--output=TAP")
    assert.equal(
      ("ok %d - counts (in the simulator)\n"):rep(2):format(1, 2) .. "1..2\n",
      result.stdout
    )
    assert.matches(
      "^2 tests ran in the simulator, not on a GPU %(needs a GPU: no NVIDIA",
      result.stderr
    )
    assert.is_nil(result.stderr:find("ran in", 10, true))
  end)

  it("fails on a bad index or an unwritten element, at the user's lines", function()
    local unwritten = [[
      testing.it("skips", function(target) assert.fully_written(target.guarded("float32", 2)) end)]]
    contains(
      busted({ OVERRUNS, unwritten }, NO_GPU).stdout,
      "0 successes",
      "file1_spec.lua @ 3\noverruns (in the simulator)",
      "file1_spec.lua:2: ",
      "file2_spec.lua:3: 2 of 2 elements never written"
    )
  end)

  it("leaves busted's hooks, tags and pending as they are", function()
    local body = [[
      before_each(function() print "before" end)
      testing.it("is #chosen", function()
        finally(function() print "after" end)
        pending "not yet"
      end)
      testing.it("is not", error)]]
    local result = busted({ body }, NO_GPU, "--tags=chosen")
    contains(result.stdout, "before\nafter\n", "0 failures / 0 errors / 1 pending")
    contains(result.stderr, "1 test ran")
  end)

  it("does not simulate under LUA_CUDA_REQUIRE_GPU", function()
    local result = busted(
      { PASSES },
      { LUA_CUDA_DRIVER = NO_GPU.LUA_CUDA_DRIVER, LUA_CUDA_REQUIRE_GPU = "1" }
    )
    contains(result.stdout, "0 successes", "LUA_CUDA_REQUIRE_GPU is set")
    assert.equal("", result.stderr)
  end)

  it("refuses what it cannot run", function()
    support.refuses("name: expected a string", testing.it, print)
    support.refuses("body: expected a function, got nil", testing.it, "name", {})
    support.refuses("did you mean 'devices'", testing.it, "name", { device = 2 }, print)
    contains(support.run 'print(pcall(require("cuda.testing").it, "name", print))', "under busted")
    local body = [[
      testing.it("a", function(target) target.launch({ threads = 1 }, count) end)
      testing.it("b", function(target) target.lanch() end)]]
    contains(busted({ body }, NO_GPU).stdout, "kernel: expected a cuda.LuaKernel", "mean 'launch'")
  end)
end)

describe("#device testing.it with a GPU", function()
  it("uses it, unless it falls short of the needs", function()
    local body = [[
      local function check(kind)
        return function(target)
          local out = target.array("int32", 1)
          target.launch(count, { grid = 1, block = 1 }, out)
          assert.same({ kind, kind }, { out.kind, target.guarded("int8", 1).kind })
        end
      end
      testing.it("a", check "device")
      testing.it("b", { devices = 999 }, check "host")]]
    local result = busted({ body }, { LUA_CUDA_REQUIRE_GPU = false }, "--output=TAP")
    assert.equal("ok 1 - a (on the GPU)\nok 2 - b (in the simulator)\n1..2\n", result.stdout)
    contains(result.stderr, "1 test ran in the simulator", "needs 999 devices")
  end)
end)

describe("#gpu testing.it", function()
  it("gives the results that the simulator does, and goes on after a failure", function()
    local result = busted({ OVERRUNS .. PASSES }, {}, "--output=TAP")
    contains(
      result.stdout,
      "not ok 1 - overruns (on the GPU)",
      "file1_spec.lua:2",
      "\nok 2 - counts (on the GPU)"
    )
  end)

  it("simulates when the devices are hidden", function()
    local result = busted({ PASSES }, { CUDA_VISIBLE_DEVICES = "", LUA_CUDA_REQUIRE_GPU = false })
    assert.equal(0, result.status, result.output)
    contains(result.stderr, "1 test ran in the simulator")
  end)
end)
