--- The threads of a launch, the groups that they form, and the clock that orders what they do.
---
--- The clock moves on at each barrier, by as many steps as a cluster has threads. The clock plus a
--- thread's offset in its cluster is a moment: one integer that says both when and who.
local grid = {}

local WARP_SIZE = 32

---@class cuda.simulator.Launch
---@field block integer[]
---@field cluster integer[]
---@field clusters integer[] those that run
---@field tiles integer[] the clusters that were asked for
---@field cluster_count integer
---@field block_threads integer
---@field cluster_threads integer
---@field clock integer
---@field starts integer[] the clock when each cluster started
---@field lines table each "file:line" by its number, and the reverse

--- A warp, a block or a cluster. Its threads are consecutive.
---@class cuda.simulator.Group
---@field kind "warp"|"block"|"cluster"
---@field first integer the offset of its first thread
---@field size integer
---@field meetings table<string, table> those that some of its threads wait in
---@field ordered_before integer its threads see whatever any of them did at an earlier moment

---@class cuda.simulator.Block: cuda.simulator.Group
---@field rank integer
---@field position integer[]
---@field shared cuda.simulator.Array[] in the order of their making

---@class cuda.simulator.Cluster: cuda.simulator.Group
---@field number integer
---@field position integer[]
---@field started_at integer
---@field threads cuda.simulator.Thread[]
---@field blocks cuda.simulator.Block[]
---@field ready cuda.simulator.Thread[] those that run in the next round
---@field changes integer counts all that could end a wait: stores, and meetings
---@field arrived_at integer? the clock after its last gpu.cluster_arrive
---@field has_met boolean? each block knows that the others have started

---@class cuda.simulator.Thread
---@field launch cuda.simulator.Launch
---@field offset integer in its cluster, from 0
---@field groups { warp: cuda.simulator.Group, block: cuda.simulator.Block, cluster: cuda.simulator.Cluster }
---@field shared_count integer? how many shared arrays it has asked for
---@field has_arrived boolean?
---@field turn integer how many more accesses it may make before the next thread runs
---@field worker thread? from its start to its end
---@field waits_in string?
---@field is_suspect boolean? it has read an unset element
---@field loop table? what the scheduler has seen of a loop that may never end

---@param size integer[]
---@return integer
function grid.volume(size)
  return size[1] * size[2] * size[3]
end

--- The position, from 1, of what comes at an offset when axis 1 counts first.
---@param offset integer
---@param size integer[]
---@return integer[]
function grid.position(offset, size)
  local row = offset // size[1]
  return { offset % size[1] + 1, row % size[2] + 1, row // size[2] + 1 }
end

--- As on a GPU, a work queue leaves one row of clusters. It has about half as many as there are
--- tiles, so that neighbouring tiles can race, and a cluster also meets its last tile's leftovers.
---@param config cuda.simulator.Config
---@param has_queue boolean
---@return cuda.simulator.Launch
function grid.launch(config, has_queue)
  local clusters, tiles = config.grid, grid.volume(config.grid)
  if has_queue then
    clusters = { math.min(tiles, tiles // 2 + 1), 1, 1 }
  end
  return {
    block = config.block,
    cluster = config.cluster,
    clusters = clusters,
    tiles = config.grid,
    cluster_count = grid.volume(clusters),
    block_threads = grid.volume(config.block),
    cluster_threads = grid.volume(config.block) * grid.volume(config.cluster),
    clock = 0,
    starts = {},
    lines = {},
  }
end

---@param launch cuda.simulator.Launch
---@return integer clock later than every moment so far
function grid.tick(launch)
  launch.clock = launch.clock + launch.cluster_threads
  return launch.clock
end

---@param launch cuda.simulator.Launch
---@param cluster_number integer
---@param rank integer
---@return integer[]
local function block_position(launch, cluster_number, rank)
  local outer = grid.position(cluster_number - 1, launch.clusters)
  local position = grid.position(rank - 1, launch.cluster)
  for axis = 1, 3 do
    position[axis] = (outer[axis] - 1) * launch.cluster[axis] + position[axis]
  end
  return position
end

---@param kind string
---@param first integer
---@param size integer
---@return any
local function new_group(kind, first, size)
  return { kind = kind, first = first, size = size, meetings = {}, ordered_before = 0 }
end

---@param launch cuda.simulator.Launch
---@param number integer
---@param class table the threads' metatable
---@return cuda.simulator.Cluster
function grid.start_cluster(launch, number, class)
  local cluster, threads = new_group("cluster", 0, launch.cluster_threads), {}
  cluster.number, cluster.position = number, grid.position(number - 1, launch.clusters)
  cluster.threads, cluster.blocks, cluster.changes = threads, {}, 0
  cluster.started_at = grid.tick(launch)
  launch.starts[number] = cluster.started_at
  for rank = 1, grid.volume(launch.cluster) do
    local block = new_group("block", #threads, launch.block_threads)
    block.rank, block.position, block.shared = rank, block_position(launch, number, rank), {}
    cluster.blocks[rank] = block
    for first = 0, block.size - 1, WARP_SIZE do
      local warp = new_group("warp", #threads, math.min(block.size - first, WARP_SIZE))
      local groups = { warp = warp, block = block, cluster = cluster }
      for offset = warp.first, warp.first + warp.size - 1 do
        local thread = { launch = launch, offset = offset, groups = groups, turn = 0 }
        threads[offset + 1] = setmetatable(thread, class)
      end
    end
  end
  return cluster
end

---@param position integer[]
---@return string
local function position_text(position)
  if position[2] == 1 and position[3] == 1 then
    return tostring(position[1])
  end
  return ("(%d, %d, %d)"):format(table.unpack(position))
end

--- Whose moment it is, as in "thread 1 of block 3".
---@param launch cuda.simulator.Launch
---@param moment integer
---@return string
function grid.describe(launch, moment)
  local number, offset = #launch.starts, moment % launch.cluster_threads
  while launch.starts[number] > moment do
    number = number - 1
  end
  return ("thread %s of block %s"):format(
    position_text(grid.position(offset % launch.block_threads, launch.block)),
    position_text(block_position(launch, number, offset // launch.block_threads + 1))
  )
end

---@param thread cuda.simulator.Thread
---@return string
function grid.name(thread)
  return grid.describe(thread.launch, thread.launch.clock + thread.offset)
end

return grid
