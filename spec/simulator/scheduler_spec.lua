local cuda = require "cuda"
local simulation = require "spec.support.simulation"
local support = require "spec.support"
local gpu, run = cuda.gpu, simulation.run

describe("the simulator's scheduler", function()
  local function coroutines_of(config, waits)
    local seen, count = {}, 0
    run(config, function()
      count = count + (seen[coroutine.running()] and 0 or 1)
      seen[coroutine.running()] = true
      if waits then
        gpu.cluster_sync()
      end
    end)
    return count
  end

  it("needs a coroutine only for each thread that waits", function()
    assert.equal(1, coroutines_of { grid = 10, block = 100 })
    assert.equal(200, coroutines_of({ grid = 10, cluster = 2, block = 100 }, true))
  end)

  it("holds one cluster, and a few words for each element that is used", function()
    local function bytes_at_the_end(clusters, length)
      local used
      run({ grid = clusters, block = 64 }, function(y)
        local tile, i = gpu.shared("float32", 64), gpu.index()
        tile[gpu.thread()] = 1
        gpu.sync()
        if i <= #y then
          y[i] = y[i] + tile[1]
        elseif i == 64 * clusters then
          support.collect()
          used = 1024 * collectgarbage "count"
        end
      end, cuda.host_array("float32", length))
      return used
    end
    local least = bytes_at_the_end(1, 0)
    assert.is_true(bytes_at_the_end(300, 0) - least < 300 * 64)
    assert.is_true(bytes_at_the_end(257, 1 << 14) - least < 40 << 14)
  end)

  it("gives the caller's hook the kernel's lines", function()
    local lines = {}
    local function kernel()
      gpu.sync()
    end
    debug.sethook(function(_, line)
      lines[#lines + 1] = debug.getinfo(2, "f").func == kernel and line or nil
    end, "l")
    run({ block = 2 }, kernel)
    debug.sethook()
    local first = debug.getinfo(kernel, "S").linedefined + 1
    assert.same({ first, first, first + 1, first + 1 }, lines)
  end)

  it("stops at Ctrl-C, even in a loop that calls nothing", function()
    local output = support.run [[
      local pid = io.open("/proc/self/stat"):read "n"
      print(pcall(require("spec.support.simulation").run, {}, function()
        io.popen("kill -INT " .. pid):close()
        while true do end
      end))
      print(pcall(cuda.gpu.index))]]
    support.contains(output, "interrupted!", "works only inside a kernel")
  end)

  it("runs inside a coroutine and a scope, more than once", function()
    for value = 1, 2 do
      coroutine.wrap(cuda.scope)(function()
        local out = cuda.host_array("bfloat16", 1)
        run({ block = 2 }, function(y)
          if gpu.block_reduce(1, simulation.add) == gpu.thread() then
            y[1] = value
          end
        end, out)
        assert.equal(value, out[1])
      end)
    end
  end)
end)
