--- What the threads of a warp, a block or a cluster do together. Each is a meeting of them all.
local checks = require "cuda.simulator.checks"
local core = require "cuda.core"
local grid = require "cuda.simulator.grid"
local scheduler = require "cuda.simulator.scheduler"

local fail = scheduler.fail

---@type table<string, fun(thread: cuda.simulator.Thread, ...: any): any>
local collectives = {}

--- Calls are inlined on the GPU, so a barrier that is reached by other calls is another barrier.
---@param name string
---@return string
local function call_site(name)
  local lines = {}
  repeat
    local line = core.caller(#lines + 1)
    lines[#lines + 1] = line
  until not line
  return ("gpu.%s at %s"):format(name, table.concat(lines, ", called from "))
end

---@param thread cuda.simulator.Thread
---@param group cuda.simulator.Group
---@param name string
local function fail_for_absence(thread, group, name)
  for offset = group.first, group.first + group.size - 1 do
    local other = thread.groups.cluster.threads[offset + 1]
    if not other.worker then
      fail(
        ("some threads of the %s ended without reaching this gpu.%s"):format(group.kind, name),
        grid.name(other) .. " has returned"
      )
    elseif other.waits_in ~= thread.waits_in then
      fail(
        ("only some threads of the %s reach this gpu.%s"):format(group.kind, name),
        ("%s waits in %s"):format(grid.name(other), other.waits_in)
      )
    end
  end
end

--- Waits for the whole group. The last to come calls `conclude` with their values, in order.
---@param thread cuda.simulator.Thread
---@param group cuda.simulator.Group
---@param name string
---@param conclude fun(values: any[]): any
---@param value any
---@return any # what `conclude` gave
local function meet(thread, group, name, conclude, value)
  local site, cluster = call_site(name), thread.groups.cluster
  local meeting = group.meetings[site] or { count = 0, values = {} }
  meeting.count, meeting.values[thread.offset - group.first + 1] = meeting.count + 1, value
  group.meetings[site], thread.waits_in = meeting, site
  if meeting.count == group.size then
    meeting.result = conclude(meeting.values)
    group.meetings[site], cluster.changes = nil, cluster.changes + 1
    for offset = group.first, group.first + group.size - 1 do
      scheduler.wake(cluster.threads[offset + 1])
    end
  end
  if not scheduler.wait() then
    fail_for_absence(thread, group, name)
  end
  return meeting.result
end

--- Combines neighbours, then neighbouring pairs, and so on.
---@param values any[]
---@param combine function
---@return any
local function fold(values, combine)
  local step = 1
  while step < #values do
    for i = 1, #values - step, 2 * step do
      values[i] = combine(values[i], values[i + step])
    end
    step = 2 * step
  end
  return values[1]
end

---@param name string
---@param is_in_turn boolean?
local function check_turn(name, is_in_turn)
  if not is_in_turn then
    fail(
      ("gpu.%s is out of turn: each gpu.cluster_arrive needs its gpu.cluster_wait, "):format(name)
        .. "with no other barrier of the cluster between them"
    )
  end
end

function collectives.sync(thread)
  local block = thread.groups.block
  meet(thread, block, "sync", function()
    block.ordered_before = grid.tick(thread.launch)
  end)
end

---@param thread cuda.simulator.Thread
---@param name string
local function sync_cluster(thread, name)
  local cluster = thread.groups.cluster
  check_turn(name, not thread.has_arrived)
  meet(thread, cluster, name, function()
    cluster.ordered_before, cluster.has_met = grid.tick(thread.launch), true
  end)
end

function collectives.cluster_sync(thread)
  sync_cluster(thread, "cluster_sync")
end

--- The threads meet here too, so that one reading of the clock divides before from after.
function collectives.cluster_arrive(thread)
  local cluster = thread.groups.cluster
  check_turn("cluster_arrive", not thread.has_arrived)
  thread.has_arrived = true
  meet(thread, cluster, "cluster_arrive", function()
    cluster.arrived_at = grid.tick(thread.launch)
  end)
end

function collectives.cluster_wait(thread)
  local cluster = thread.groups.cluster
  check_turn("cluster_wait", thread.has_arrived)
  thread.has_arrived = false
  meet(thread, cluster, "cluster_wait", function()
    cluster.ordered_before, cluster.has_met = cluster.arrived_at, true
  end)
end

function collectives.shuffle(thread, value, lane)
  local warp = thread.groups.warp
  lane = checks.member(lane, "lane", "warp", warp.size)
  return meet(thread, warp, "shuffle", function(values)
    return values
  end, value)[lane]
end

function collectives.warp_reduce(thread, value, combine)
  return meet(thread, thread.groups.warp, "warp_reduce", function(values)
    return fold(values, combine)
  end, value)
end

function collectives.block_reduce(thread, value, combine)
  local block = thread.groups.block
  return meet(thread, block, "block_reduce", function(values)
    local result = fold(values, combine)
    block.ordered_before = grid.tick(thread.launch)
    return result
  end, value)
end

--- It orders each block's memory, but the blocks exchange nothing besides their values.
function collectives.cluster_reduce(thread, value, combine)
  local cluster = thread.groups.cluster
  check_turn("cluster_reduce", not thread.has_arrived)
  return meet(thread, cluster, "cluster_reduce", function(values)
    local result, now = fold(values, combine), grid.tick(thread.launch)
    for _, block in ipairs(cluster.blocks) do
      block.ordered_before = now
    end
    cluster.has_met = true
    return result
  end, value)
end

function collectives.for_each_cluster(thread, _, body)
  local launch = thread.launch
  sync_cluster(thread, "for_each_cluster")
  for tile = thread.groups.cluster.number, grid.volume(launch.tiles), launch.cluster_count do
    body(table.unpack(grid.position(tile - 1, launch.tiles)))
    sync_cluster(thread, "for_each_cluster")
  end
end

return collectives
