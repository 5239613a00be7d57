--- The metatable of a simulated thread, with a method for each function of `cuda.gpu` that needs one.
local arrays = require "cuda.simulator.arrays"
local atomics = require "cuda.simulator.atomics"
local checks = require "cuda.simulator.checks"
local collectives = require "cuda.simulator.collectives"
local grid = require "cuda.simulator.grid"
local races = require "cuda.simulator.races"
local tables = require "cuda.support.tables"

---@type table<string, fun(thread: cuda.simulator.Thread, ...: any): any>
local gpu = tables.merged(collectives, atomics)

function gpu.thread(thread, axis)
  return grid.position(thread.offset - thread.groups.block.first, thread.launch.block)[axis or 1]
end

function gpu.block(thread, axis)
  return thread.groups.block.position[axis or 1]
end

function gpu.cluster(thread, axis)
  return thread.groups.cluster.position[axis or 1]
end

function gpu.block_size(thread, axis)
  return thread.launch.block[axis or 1]
end

function gpu.cluster_count(thread, axis)
  return thread.launch.clusters[axis or 1]
end

function gpu.grid_size(thread, axis)
  return gpu.cluster_count(thread, axis) * thread.launch.cluster[axis or 1]
end

function gpu.index(thread, axis)
  return (gpu.block(thread, axis) - 1) * gpu.block_size(thread, axis) + gpu.thread(thread, axis)
end

function gpu.cluster_rank(thread)
  return thread.groups.block.rank
end

function gpu.cluster_size(thread)
  return #thread.groups.cluster.blocks
end

function gpu.lane(thread)
  return thread.offset - thread.groups.warp.first + 1
end

---@param ... number
---@return integer[]
local function shape_of(...)
  local shape = {}
  for axis, extent in ipairs { ... } do
    shape[axis] = math.tointeger(extent)
  end
  return shape
end

function gpu.scratch(_, dtype, ...)
  return arrays.new({ dtype = dtype, shape = shape_of(...), elements = {} }).handle
end

--- A block's array is made by the first to ask for it, which may be a thread of another block.
---@param block cuda.simulator.Block
---@param ordinal integer
---@param dtype cuda.Dtype
---@param shape integer[]
---@return cuda.simulator.Array
local function shared_array(block, ordinal, dtype, shape)
  block.shared[ordinal] = block.shared[ordinal]
    or arrays.new {
      dtype = dtype,
      shape = shape,
      elements = {},
      history = races.new_history(),
      ordinal = ordinal,
    }
  return block.shared[ordinal]
end

--- The call cannot be in a loop or a condition, so each thread's nth call means the same array.
function gpu.shared(thread, dtype, ...)
  thread.shared_count = (thread.shared_count or 0) + 1
  return shared_array(thread.groups.block, thread.shared_count, dtype, shape_of(...)).handle
end

function gpu.peer(thread, handle, rank)
  local array, blocks = arrays.of(handle), thread.groups.cluster.blocks
  local block = blocks[checks.member(rank, "rank", "cluster", #blocks)]
  local theirs = shared_array(block, array.ordinal, array.dtype, array.shape)
  local view = tables.merge({}, theirs)
  view.source, view.is_remote = array.source or array, block ~= thread.groups.block
  return arrays.new(view).handle
end

return { __index = gpu }
