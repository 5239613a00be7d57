--- How soon a coroutine in an event loop wakes, against a blocking sync, and what its wait costs.
local baseline = require "baseline"
local cuda = require "cuda"
local loops = require "spec.support.loops"
local measure = require "bench.measure"
local now = require("cuda.core").system.monotonic
local report = require "bench.report"
local support = require "spec.support"

local WAITS = 100000

local array, delay = support.ints("device", { 1 }), support.delayed_copy()
local stream = cuda.Device().default_stream
local rivals = { luv = loops.luv(), cqueues = loops.cqueues() }

--- A turn is a launch and the wait for it, less the kernel's own length. Lengths vary by a tenth,
--- so that no way of waiting falls into step with them.
---@param microseconds integer
---@param wait function
---@return number
local function lateness(microseconds, wait)
  local length = microseconds + math.random(0, microseconds // 10)
  local start = now()
  delay(support.ONE, array, array, 0, length)
  wait(array)
  return now() - start - length / 1e6
end

---@param name string
---@param microseconds integer
---@return { [1]: string, [2]: fun(): number }
local function in_loop(name, microseconds)
  local function turn()
    local seconds
    rivals[name].run(function()
      seconds = lateness(microseconds, rivals[name].await)
    end)
    return seconds
  end
  return { name, turn }
end

---@param name string
---@param microseconds integer
---@param wait function
---@return { [1]: string, [2]: fun(): number }
local function blocking(name, microseconds, wait)
  local function turn()
    return lateness(microseconds, wait)
  end
  return { name, turn }
end

for _, case in ipairs { { 200, 301 }, { 1000, 101 }, { 5000, 61 }, { 100000, 9 } } do
  local microseconds, rounds = table.unpack(case)
  measure.row {
    title = ("launch and wake, beyond a kernel of %g ms"):format(microseconds / 1000),
    unit = "µs",
    per = 1,
    rounds = rounds,
    against = "sync",
    blocking("sync", microseconds, function()
      stream:sync()
    end),
    blocking("asleep in the driver", microseconds, function()
      baseline.sleep_until_done(stream.handle)
    end),
    in_loop("luv", microseconds),
    in_loop("cqueues", microseconds),
  }
end

local busy = { title = "share of a core during a kernel of 2 s" }
local leaked = { title = "descriptors left open by 100,000 waits" }
for i, name in ipairs { "luv", "cqueues" } do
  local loop, processor = rivals[name], os.clock()
  in_loop(name, 2000000)[2]()
  busy[i] = { name, ("%.1f%%"):format(100 * (os.clock() - processor) / 2) }

  local before = loops.open_descriptors()
  loop.run(function()
    for _ = 1, WAITS do
      delay(support.ONE, array, array, 0, 10)
      loop.await(array)
    end
  end)
  leaked[i] = { name, tostring(loops.open_descriptors() - before) }
end
report.line(busy)
report.line(leaked)
