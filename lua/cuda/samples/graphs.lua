--- Captures many small launches once, and replays them with a value that changes.
local cuda = require "cuda"
local sample = require "cuda.sample"

local SOURCE = [[
__global__ void add(int *totals, const int *amount) { totals[threadIdx.x] += *amount; }
]]

---@param options table
local function run(options)
  local stream = sample.device().default_stream
  local add, config = cuda.kernel(SOURCE), cuda.LaunchConfig { grid = 1, block = 32 }
  local totals = cuda.device_array("int32", 32)
  local amount = cuda.device_array("int32", 1) -- a number would be frozen into the graph

  local function launch_all()
    for _ = 1, options.launches do
      add(config, totals, amount)
    end
  end
  local graph = stream:capture(launch_all)

  for step = 1, 4 do
    amount:fill(step, stream)
    graph:launch()
  end
  local expected = cuda.host_array("int64", #totals):fill((1 + 2 + 3 + 4) * options.launches)
  sample.verify_equal(expected, totals, "the totals")

  local direct = cuda.bench(launch_all).median
  local replayed = cuda.bench(function()
    graph:launch()
  end).median
  print(("%d launches, one by one: %.3f ms"):format(options.launches, direct))
  print(("%d launches, as a graph: %.3f ms"):format(options.launches, replayed))
  print "Done"
end

---@type cuda.Sample
return {
  summary = "capture launches into a graph and replay it",
  options = { launches = 100 },
  run = run,
}
