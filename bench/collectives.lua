--- What a collective costs the host, against the same call to NCCL from C.
---
--- Our share is the same for any number of ranks, so this takes one, where NCCL's own is least and
--- steadiest: nothing in place, and a copy otherwise.
local baseline = require "nccl_baseline"
local cuda = require "cuda"
local measure = require "bench.measure"
local report = require "bench.report"

local CALLS, LENGTH = 200, 256 -- few enough calls for neither side to wait for the GPU

local usable, reason = cuda.has "nccl"
if not usable then
  report.text("Not measured: " .. reason)
  return
end

local world <close> = cuda.Communicator { rank = 0, size = 1 }
local stream = world.device.default_stream
local array, other = cuda.device_array("float32", LENGTH), cuda.device_array("float32", LENGTH)
world:all_reduce(array, { out = other })
stream:sync()
baseline.start((require("cuda.collectives.library").open()))

---@param title string
---@param options table?
local function compare(title, options)
  local source, target = array.ptr, (options and options.out or array).ptr
  local medians = measure.row {
    title = title,
    unit = "µs",
    per = CALLS,
    rounds = 201,
    between = function()
      stream:sync()
    end,
    {
      "C",
      function()
        return baseline.all_reduce(source, target, LENGTH, stream.handle, CALLS)
      end,
    },
    {
      "lua-cuda",
      measure.timed(function()
        for _ = 1, CALLS do
          world:all_reduce(array, options)
        end
      end),
    },
  }
  report.figure("the difference", "%.2f µs", (medians["lua-cuda"] - medians.C) / CALLS * 1e6)
end

compare "queue an all_reduce of 1 KiB, in place"
compare("the same with op and out", { op = "sum", out = other })
baseline.stop()
