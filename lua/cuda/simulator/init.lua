--- Runs a kernel's function on the processor, one cluster after another, to find its mistakes.
---
---   arguments    gives the kernel checked arrays in place of its own
---   grid         says where each thread is
---   scheduler    runs a cluster's threads, each in a coroutine
---   library      is `cuda.gpu` for one thread, with `collectives` and `atomics`
---   arrays       checks each access, and `races` compares it with the earlier ones
local arguments = require "cuda.simulator.arguments"
local grid = require "cuda.simulator.grid"
local library = require "cuda.simulator.library"
local scheduler = require "cuda.simulator.scheduler"

local simulator = {}

--- Each size has three axes.
---@class cuda.simulator.Config
---@field grid integer[] in clusters
---@field cluster integer[]
---@field block integer[]

--- The function must be one that the translator accepts: only what depends on values is checked.
---@param snapshot { main: function }
---@param config cuda.simulator.Config
---@param ... any
function simulator.run(snapshot, config, ...)
  local given, has_queue = arguments.prepare(snapshot.main, ...)
  local launch = grid.launch(config, has_queue)
  local runner <close> = scheduler.new(snapshot.main, given)
  for number = 1, launch.cluster_count do
    runner:run(grid.start_cluster(launch, number, library))
  end
end

return simulator
