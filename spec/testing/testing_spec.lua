local cuda = require "cuda"
local files = require "cuda.support.files"
local support = require "spec.support"
local system = require("cuda.core").system
local testing = require "cuda.testing"
local contains, refuses = support.contains, support.refuses

local function eventually_gone(pid)
  local deadline = system.monotonic() + 5
  repeat
    local status = files.read(("/proc/%d/stat"):format(pid))
    if not status or status:find "%) Z" then
      return true
    end
  until system.monotonic() > deadline
  return false
end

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

describe("testing.isolated", function()
  it("returns both streams of output, and finds the same modules", function()
    assert.same(
      { ok = true, output = cuda._VERSION .. "\nerr", timed_out = false },
      testing.isolated 'print(require("cuda")._VERSION) io.stderr:write "err"'
    )
  end)

  it("gives a result that prints", function()
    assert.equal('{ok = true, output = "", timed_out = false}', tostring(testing.isolated ""))
  end)

  it("passes arguments as data, of any size", function()
    local text = "'\"$(echo no) `x` ]] \\ %s\0\n" .. ("x"):rep(1 << 20)
    local result = testing.isolated(
      "local text, t = ... io.write(text) assert(t.n == math.mininteger and t[1] == 0.1 and arg[3] == false)",
      { args = { text, { 0.1, n = math.mininteger }, false } }
    )
    assert.is_nil(result.error)
    assert.is_true(result.output == text)
  end)

  it("says how the source failed", function()
    for source, problem in pairs {
      ['\nerror "no good"'] = "isolated:2: no good",
      ["x ="] = "isolated:1: unexpected symbol",
      ["os.exit(3)"] = "exited with status 3",
      ['os.execute "kill -KILL $PPID"'] = "killed by signal 9",
    } do
      local result = testing.isolated(source)
      assert.same({ false, false }, { result.ok, result.timed_out })
      contains(result.error, problem)
    end
  end)

  it("keeps the output and ends every process at the time-out", function()
    local result = testing.isolated(
      [[os.execute "echo $PPID; sleep 30 & echo $!" io.write "spinning" while true do end]],
      { timeout_seconds = 2 }
    )
    assert.same(
      { false, true, "timed out after 2 seconds" },
      { result.ok, result.timed_out, result.error }
    )
    local child, grandchild = result.output:match "^(%d+)\n(%d+)\nspinning$"
    assert.is_nil((system.stat("/proc/" .. child)))
    assert.is_true(eventually_gone(grandchild))
  end)

  it("does not outlive a parent that is killed", function()
    local folder <close> = support.folder()
    local child = [[os.execute "echo $PPID >pid; kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat)"
      while os.clock() < 20 do end]]
    local words = { support.lua, "-e", ('require("cuda.testing").isolated(%q)'):format(child) }
    assert.equal(128 + 9, support.execute(words, support.environment(), folder.path).status)
    assert.is_true(eventually_gone(tonumber((files.read(folder.path .. "/pid")))))
  end)

  it("refuses what it cannot pass or start", function()
    local cycle = {}
    cycle[1] = cycle
    refuses("args[1]: expected only booleans", testing.isolated, "", { args = { print } })
    refuses("cyclic", testing.isolated, "", { args = cycle })
    refuses("cannot start /nonexistent", testing.isolated, "", { interpreter = "/nonexistent" })
  end)

  it("#fake reports a fault that the source never waited for", function()
    local source = [[
      require("cuda").kernel "__global__ void f() {}" { grid = 1, block = 1 }
      require("spec.support").fake.fault(700) ]]
    for _, ending in ipairs { "", "os.exit()", "os.exit(0)", "os.exit(true, true)" } do
      contains(testing.isolated(source .. ending).error, "CUDA_ERROR_ILLEGAL_ADDRESS")
    end
    assert.is_true(testing.isolated "os.exit() error 'went on'".ok)
  end)
end)

describe("#gpu testing.isolated", function()
  local SOURCE = [=[
    local cuda, bug = require "cuda", ...
    local kernel = cuda.kernel [[
      #include <assert.h>
      __global__ void misbehave(int bug, int *nowhere) {
        if (bug == 0) printf("hello from %d\n", 42);
        if (bug == 1) __trap();
        assert(bug != 2);
        if (bug == 3) *nowhere = 1;
        unsigned long long start, now;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
        do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
        while (bug == 4 && now - start < 8000000000ull);
      }]]
    kernel({ grid = 1, block = 1 }, bug, cuda.null)
    print "launched"]=]

  local function run(bug, timeout_seconds)
    local result = testing.isolated(SOURCE, { args = { bug }, timeout_seconds = timeout_seconds })
    local healthy = cuda.device_array("int32", 2)
    support.slow_copy(healthy, cuda.device_array("int32", { 1, 2 }), nil, 1)
    assert.array_equal({ 1, 2 }, healthy)
    assert.equal(bug == 0, result.ok, tostring(result.error) .. result.output)
    return result
  end

  it("returns what a kernel printed", function()
    contains(run(0).output, "hello from 42\n")
  end)

  it("contains a trap", function()
    -- Which code a trap gives depends on the architecture.
    local problem = run(1).error
    assert.is_truthy(problem:find "LAUNCH_FAILED" or problem:find "ILLEGAL_INSTRUCTION", problem)
  end)

  it("contains a failed assert", function()
    local result = run(2)
    contains(result.error, "CUDA_ERROR_ASSERT")
    contains(result.output, "bug != 2")
  end)

  it("contains an illegal address", function()
    contains(run(3).error, "CUDA_ERROR_ILLEGAL_ADDRESS")
  end)

  it("contains a kernel that overruns its time", function()
    local result = run(4, 4)
    assert.is_true(result.timed_out)
    contains(result.output, "launched")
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

describe("#device testing.cluster_shapes", function()
  it("gives a kernel in Lua the shapes of one in C++", function()
    local out = cuda.device_array("int32", 1)
    local in_lua = cuda.kernel(function(size)
      size[1] = cuda.gpu.cluster_size()
    end, { checked = false })
    local function shapes(...)
      local found = {}
      for i, config in ipairs(testing.cluster_shapes(...)) do
        found[i] = config.cluster
      end
      return found
    end
    local expected = shapes(cuda.kernel "__global__ void k() {}", { block = 1 })
    assert.same(expected, shapes(in_lua, { block = 1 }, out))
    support.refuses("expected 1 argument", testing.cluster_shapes, in_lua, { block = 1 })
  end)
end)

describe("#fake testing.cluster_shapes", function()
  local function shapes(qualifier, config)
    local kernel = cuda.kernel(("__global__ void %s f() {}"):format(qualifier))
    local configs, names = testing.cluster_shapes(kernel, config), {}
    for i, each in ipairs(configs) do
      kernel(each)
      names[i] = table.concat(each.cluster, "x")
    end
    return names, configs
  end

  it("gives every shape up to the kernel's limit, keeping the rest of the config", function()
    local names, configs =
      shapes("", cuda.LaunchConfig { grid = 3, cluster = 2, block = 64, shmem_size = 16 })
    assert.equal(110, #names) -- the ordered triples whose product is at most 16
    assert.same({ "1x1x1", "2x1x1", "1x2x1", "1x1x2" }, { table.unpack(names, 1, 4) })
    assert.same(
      { 3, 64, 16 },
      { configs[110].grid[1], configs[110].block[1], configs[110].shmem_size }
    )
    assert.equal(7, #shapes("__launch_bounds__(32, 1, 3)", { block = 32 }))
    assert.same({ "2x2x1" }, (shapes("__cluster_dims__(2, 2, 1)", { block = 32 })))
  end)

  it("leaves out what cannot launch, and never gives an empty list", function()
    for _, name in ipairs((shapes("", { grid = { 1, 65535 }, block = 1 }))) do
      assert.matches("x1x", name)
    end
    refuses("no cluster shape", shapes, "", { grid = 100000, block = 32, is_cooperative = true })
    refuses("did you mean 'block'", shapes, "", { blocks = 32 })
  end)
end)
