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
