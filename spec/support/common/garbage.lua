-- Running the collector, and measuring what is left.
local checkout = require "spec.support.common.checkout"
local cuda = require "cuda"
local files = require "cuda.support.files"

local garbage = {}

function garbage.collect()
  collectgarbage()
  collectgarbage()
end

-- From now on, the collector runs a whole cycle wherever it can. Returns a count of the cycles.
function garbage.collect_at_every_allocation()
  local cycles = 0
  local function count()
    cycles = cycles + 1
    setmetatable({}, { __gc = count })
  end
  if _VERSION == "Lua 5.4" then
    collectgarbage("incremental", 4, 1000, 40)
  else
    collectgarbage "incremental"
    collectgarbage("param", "pause", 0)
    collectgarbage("param", "stepmul", 0)
  end
  collectgarbage()
  count()
  return function()
    return cycles
  end
end

-- Frees all that is unreachable, and returns what the fake driver still has alive.
function garbage.settle()
  garbage.collect()
  cuda.Device():trim()
  return checkout.fake and checkout.fake.live()
end

function garbage.resident_bytes()
  return 1024 * tonumber(files.read("/proc/self/status"):match "VmRSS:%s*(%d+)")
end

return garbage
