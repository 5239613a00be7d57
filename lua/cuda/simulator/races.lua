--- Finds two accesses to one place, by two threads, that no barrier puts in order. It goes by the
--- barriers alone, so it finds a race whichever thread happens to run first.
---
--- A record of an access is one integer: the moment, and the number of the Lua line. A place keeps
--- its last write. Of its reads, and likewise of its atomic updates, it keeps the last, the last by
--- another thread and the last by another block. What is ordered after those is after all the rest.
local core = require "cuda.core"
local grid = require "cuda.simulator.grid"

local races = {}

local LINE_BITS = 20
local LAST, OTHER_THREAD, OTHER_BLOCK = 1, 2, 3

---@alias cuda.simulator.Access "reads"|"writes"|"atomically updates"

--- For each kind of access, tables of records by place.
---@alias cuda.simulator.History table<cuda.simulator.Access, table<integer, integer>[]>

local CONFLICTS = {
  reads = { "writes", "atomically updates" },
  writes = { "writes", "reads", "atomically updates" },
  ["atomically updates"] = { "writes", "reads" },
}

---@return cuda.simulator.History
function races.new_history()
  return { reads = { {}, {}, {} }, writes = { {} }, ["atomically updates"] = { {}, {}, {} } }
end

--- The smallest group that holds both the thread and the one whose record this is.
---@param thread cuda.simulator.Thread
---@param record integer
---@return "thread"|"block"|"cluster"|"grid"
local function common_group(thread, record)
  local moment, block, cluster = record >> LINE_BITS, thread.groups.block, thread.groups.cluster
  local offset = moment % cluster.size
  if moment < cluster.started_at then
    return "grid"
  elseif offset < block.first or offset >= block.first + block.size then
    return "cluster"
  end
  return offset == thread.offset and "thread" or "block"
end

---@param thread cuda.simulator.Thread
---@param record integer
---@return boolean
local function is_ordered(thread, record)
  local group, moment = common_group(thread, record), record >> LINE_BITS
  if group == "thread" or group == "grid" then
    return group == "thread"
  end
  return moment < thread.groups[group].ordered_before
    or moment < thread.groups.cluster.ordered_before
end

local MISSING = {
  block = "with no gpu.sync between them",
  cluster = "with no gpu.cluster_sync between them",
  grid = "and no barrier orders different clusters",
}

---@param thread cuda.simulator.Thread
---@param access cuda.simulator.Access
---@param record integer
---@return string
local function describe(thread, access, record)
  return ("%s %s it at %s, %s"):format(
    grid.describe(thread.launch, record >> LINE_BITS),
    access,
    thread.launch.lines[record & ((1 << LINE_BITS) - 1)],
    MISSING[common_group(thread, record)]
  )
end

---@param thread cuda.simulator.Thread
---@return integer
local function new_record(thread)
  local lines, line = thread.launch.lines, core.caller(1) or "?"
  if not lines[line] then
    lines[#lines + 1], lines[line] = line, #lines + 1
  end
  return (thread.launch.clock + thread.offset) << LINE_BITS | lines[line]
end

--- Records an access, unless it races.
---@param thread cuda.simulator.Thread
---@param history cuda.simulator.History
---@param place integer
---@param access cuda.simulator.Access
---@return string? rival describes the access that it races with
function races.note(thread, history, place, access)
  local conflicts = CONFLICTS[access]
  for i = 1, #conflicts do
    local kept = history[conflicts[i]]
    for which = LAST, kept[LAST][place] and #kept or 0 do
      local record = kept[which][place]
      if record and not is_ordered(thread, record) then
        return describe(thread, conflicts[i], record)
      end
    end
  end
  local kept = history[access]
  local last = kept[LAST][place]
  if last and access ~= "writes" then
    local group, distant = common_group(thread, last), kept[OTHER_BLOCK][place]
    if group == "block" then
      kept[OTHER_THREAD][place] = last
    elseif group ~= "thread" and not (distant and common_group(thread, distant) == "grid") then
      kept[OTHER_BLOCK][place] = last -- but one from an earlier cluster stays, as it always races
    end
  end
  kept[LAST][place] = new_record(thread)
end

return races
