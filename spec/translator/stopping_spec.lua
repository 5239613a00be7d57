-- A failed check stops a kernel on the GPU, whatever the other threads are waiting for.
local cuda = require "cuda"
local support = require "spec.support"
local gpu = cuda.gpu

local add = require("spec.support.simulation").add

-- Fails in one thread, on the line that BAD_LINE gives.
local BAD_LINE = debug.getinfo(1, "l").currentline + 3
local function stumble(out, culprit)
  if gpu.index() == culprit then
    out[#out + 1] = 0
  end
end

local KERNELS = {}

KERNELS["gpu.sync"] = function(out, culprit)
  stumble(out, culprit)
  gpu.sync()
  out[gpu.index()] = 1
end

KERNELS["gpu.shuffle"] = function(out, culprit)
  stumble(out, culprit)
  out[gpu.index()] = gpu.shuffle(1, 1) * gpu.warp_reduce(1, math.max)
end

KERNELS["gpu.cluster_reduce, in a loop"] = function(out, culprit)
  for round = 1, 4 do
    stumble(out, round == 3 and culprit or 0)
    out[gpu.index()] = gpu.cluster_reduce(1, add) // (gpu.cluster_size() * gpu.block_size())
  end
end

KERNELS["a peer's memory"] = function(out, culprit)
  local own = gpu.shared("int32", 64)
  stumble(out, culprit)
  own[gpu.thread()] = gpu.thread()
  gpu.cluster_sync()
  local at = gpu.peer(own, gpu.cluster_rank() % gpu.cluster_size() + 1)[gpu.thread()]
  out[gpu.index()] = own[at] // gpu.thread()
end

KERNELS["gpu.cluster_wait"] = function(out, culprit)
  gpu.cluster_arrive()
  stumble(out, culprit)
  gpu.cluster_wait()
  gpu.cluster_sync()
  out[gpu.index()] = 1
end

describe("a check that fails before", function()
  for name, main in pairs(KERNELS) do
    it(name .. " has its line in the simulator", function()
      local kernel, out = cuda.kernel(main, support.SM_90), cuda.host_array("int32", 128)
      local config = { grid = 1, cluster = 2, block = 64 }
      kernel:compile(config, out, 70)
      local _, message = pcall(kernel.simulate, kernel, config, out, 70)
      support.contains(message, ("stopping_spec.lua:%d: index 129"):format(BAD_LINE))
    end)

    for _, config in ipairs {
      { grid = 600, cluster = 4, block = 64 },
      { grid = 3, cluster = 2, block = 1 },
      { grid = 5, cluster = 1, block = 45 },
    } do
      local title = "%s ends %d blocks of %d, and the next launch works #gpu"
      it(title:format(name, config.cluster, config.block), function()
        local kernel = cuda.kernel(main)
        local out = cuda.device_array("int32", config.grid * config.cluster * config.block)
        for _, culprit in ipairs { 1, #out // 2, #out } do
          kernel(config, out, culprit)
          local _, message = pcall(out.to_table, out)
          local thread, block = (culprit - 1) % config.block + 1, (culprit - 1) // config.block + 1
          support.contains(
            message,
            ("stopping_spec.lua:%d: index %d"):format(BAD_LINE, #out + 1),
            ("thread %d of block %d"):format(thread, block)
          )
          assert.equal("kernel", cuda.error_kind(message))
          pcall(cuda.Device().sync, cuda.Device())
          kernel(config, out:fill(0), 0)
          assert.equal(cuda.host_array("int32", #out):fill(1):to_bytes(), out:to_bytes())
        end
      end)
    end
  end
end)

describe("#gpu a checked kernel", function()
  local function failure_of(main, config, ...)
    cuda.kernel(main)(config, ...)
    local ok, message = pcall(cuda.Device().sync, cuda.Device())
    assert.is_false(ok)
    return message
  end

  for name, group in pairs { sync = "block", cluster_sync = "cluster", warp_reduce = "warp" } do
    it("fails when a thread returns before gpu." .. name, function()
      local function reduce()
        gpu.warp_reduce(1, add)
      end
      local meet = group == "warp" and reduce or gpu[name]
      local message = failure_of(function()
        if gpu.index() ~= 70 then
          meet()
        end
      end, { grid = 2, cluster = 2, block = 64 })
      support.contains(
        message,
        ("of the %s ended without reaching this gpu.%s"):format(group, name)
      )
    end)
  end

  it("fails when a whole block stays away from its cluster's barrier", function()
    local message = failure_of(function()
      if gpu.cluster_rank() ~= 3 then
        gpu.cluster_sync()
      end
    end, { grid = 2, cluster = 4, block = 64 })
    support.contains(message, "of the cluster ended without reaching this gpu.cluster_sync")
  end)

  it("fails on a barrier out of turn", function()
    local message = failure_of(function()
      gpu.cluster_arrive()
      gpu.cluster_sync()
    end, { grid = 1, cluster = 2, block = 64 })
    support.contains(message, "gpu.cluster_sync is out of turn")
  end)

  it("fails inside a work queue, and inside the function of a reduction", function()
    local config = { grid = 2000, cluster = 2, block = 64 }
    support.contains(
      failure_of(function(queue)
        gpu.for_each_cluster(queue, function(tile)
          assert(tile ~= 1500 or gpu.thread() ~= 9, "a bad tile")
          gpu.cluster_reduce(1, add)
        end)
      end, config, cuda.WorkQueue()),
      "a bad tile"
    )
    support.contains(
      failure_of(function()
        gpu.cluster_reduce(gpu.index(), function(a, b)
          assert(b ~= 1000, "a bad value")
          return math.max(a, b)
        end)
      end, config),
      "a bad value"
    )
  end)
end)

describe("#gpu in the REPL,", function()
  it("a kernel runs, a bad index gives its line, and the next launch works", function()
    local folder <close> = support.folder()
    local typed = folder:write(
      "typed",
      [[
cuda = require "cuda"
double = cuda.kernel(function(x)
  local i = cuda.gpu.index()
  x[i] = 2 * x[i]
end)
x = cuda.device_array("int32", { 1, 2, 3 })
double({ grid = 1, block = 4 }, x)
x[1]
x = cuda.device_array("int32", { 10, 20, 30 })
double({ grid = 1, block = 3 }, x)
print("third", x[3])
double = cuda.kernel(function() print("from the GPU", 7, 0.5, true) end)
double { grid = 1, block = 1 } cuda.Device():sync()
]]
    )
    local result = support.execute(
      { "sh", "-c", 'exec "$0" -i <"$1"', support.lua, typed },
      support.environment()
    )
    support.contains(
      result.output,
      "stdin:3: index 4",
      "thread 4 of block 1",
      "third\t60",
      "from the GPU\t7\t0.5\ttrue"
    )
  end)
end)
