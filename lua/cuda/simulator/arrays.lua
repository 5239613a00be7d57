--- Arrays as a simulated kernel has them. The checks, and their words, are those of the GPU.
local checks = require "cuda.simulator.checks"
local core = require "cuda.core"
local races = require "cuda.simulator.races"
local running = require "cuda.simulator.running"
local scheduler = require "cuda.simulator.scheduler"

local fail = scheduler.fail

local arrays = {}

---@class cuda.simulator.Array
---@field dtype cuda.Dtype
---@field shape integer[]
---@field length integer
---@field elements any the argument; or else a table, in which an unset element is nil
---@field history cuda.simulator.History? nil for a thread's own array
---@field place_of (fun(index: integer): integer)? where an element starts; by default its index
---@field width integer? how many places of the history an element covers; by default one
---@field name string? an argument's
---@field ordinal integer? which of its block's shared arrays it is
---@field is_remote boolean? it belongs to another block
---@field source cuda.simulator.Array? what gpu.peer was given
---@field handle table what the kernel holds

--- The key under which a handle has its array. No kernel can name it.
local ARRAY = {}

---@param handle table
---@return cuda.simulator.Array
function arrays.of(handle)
  return handle[ARRAY]
end

local FOLDER = debug.getinfo(1, "S").source:match "^.*/"

--- An array that is no argument goes by the kernel's outermost variable that holds it.
---@param array cuda.simulator.Array
---@return string?
local function variable_of(array)
  local found
  for level = 1, math.maxinteger do
    local frame = debug.getinfo(level, "S")
    if not frame then
      return found
    end
    for slot = 1, frame.source:find(FOLDER, 1, true) and 0 or math.maxinteger do
      local name, value = debug.getlocal(level, slot)
      if not name then
        break
      elseif rawequal(value, array.handle) and not name:find "^%(" then
        found = name
        break
      end
    end
  end
end

---@param array cuda.simulator.Array
---@return string
local function name_of(array)
  local name = array.name or variable_of(array)
  return name and ("'%s'"):format(name) or "an array"
end

---@param array cuda.simulator.Array
---@param given any
---@return integer
function arrays.check_index(array, given)
  local index = checks.integer(given, "index with")
  if index < 1 or index > array.length then
    local text = "index %d is out of range for %s, whose length is %d"
    fail(text:format(index, name_of(array), array.length))
  end
  return index
end

---@param array cuda.simulator.Array
---@param ... any an index for each axis
---@return integer index in row-major order
local function flatten(array, ...)
  local offset, shape = 0, array.shape
  for axis = 1, #shape do
    local index, extent = checks.integer((select(axis, ...)), "index with"), shape[axis]
    if index < 1 or index > extent then
      local text = "index %d is out of range for dimension %d of %s, whose extent is %d"
      fail(text:format(index, axis, name_of(array), extent))
    end
    offset = offset * extent + index - 1
  end
  return offset + 1
end

--- An array of one element for each float dtype, which rounds as a store does. They are made in
--- the threads' coroutines, which are in no `cuda.scope`.
local cells = {}

--- The value as an element of the array would hold it.
---@param array cuda.simulator.Array
---@param value any
---@return any
function arrays.convert(array, value)
  local dtype = array.dtype
  local info = core.dtypes[dtype]
  if type(value) ~= (info.category == "bool" and "boolean" or "number") then
    fail(("attempt to store a %s value"):format(type(value)))
  elseif info.category == "bool" then
    return value
  elseif info.category == "float" then
    cells[dtype] = cells[dtype] or core.host_array(dtype, 1)
    cells[dtype][1] = value
    return cells[dtype][1]
  end
  local integer, fits
  if dtype == "uint64" and math.type(value) == "float" then
    -- An integer stands for its bits there, and a float for its value.
    fits = value >= 0 and value < 2.0 ^ 64 and value % 1 == 0
    integer = fits and (math.tointeger(value) or math.tointeger(value - 2.0 ^ 64))
  else
    integer = checks.integer(value, "store")
    fits = integer >= info.least and integer <= info.most
  end
  if not fits then
    fail(("%s does not fit the %s elements of %s"):format(integer or value, dtype, name_of(array)))
  end
  return integer
end

--- As in "element (2, 3) of 'tile'".
---@param array cuda.simulator.Array
---@param index integer
---@return string
local function element_text(array, index)
  local indices, offset = {}, index - 1
  for axis = #array.shape, 1, -1 do
    indices[axis], offset = offset % array.shape[axis] + 1, offset // array.shape[axis]
  end
  local position = indices[2] and ("(%s)"):format(table.concat(indices, ", ")) or index
  local owner = array.is_remote and "another block's " or ""
  return ("element %s of %s%s"):format(position, owner, name_of(array.source or array))
end

--- What each takes from a thread's turn. One that uses atomics may be waiting, so it gives way sooner.
local COSTS = { reads = 1, writes = 1, ["atomically updates"] = 128 }

--- Checks an access that is about to be made.
---@param array cuda.simulator.Array
---@param index integer
---@param access cuda.simulator.Access
---@return any element what it holds, unless the access is a plain write
function arrays.access(array, index, access)
  local thread = running.thread --[[@as cuda.simulator.Thread]]
  scheduler.spend(thread, COSTS[access])
  if array.is_remote and not thread.groups.cluster.has_met then
    fail(
      ("%s is used before any barrier of the cluster"):format(element_text(array, index)),
      "that block may not have started, so call gpu.cluster_sync first"
    )
  end
  if array.history then
    local first = array.place_of and array.place_of(index) or index
    for place = first, first + (array.width or 1) - 1 do
      local rival = races.note(thread, array.history, place, access)
      if rival then
        fail(("data race: this line %s %s"):format(access, element_text(array, index)), rival)
      end
    end
  end
  if access == "writes" then
    return nil
  end
  local element = array.elements[index]
  if element == nil then
    -- The others run first: if one writes it with no barrier, that race is the better message.
    thread.is_suspect = true
    scheduler.wait()
    fail(("%s is read, but nobody has written it"):format(element_text(array, index)))
  end
  return element
end

---@param array cuda.simulator.Array
---@param index integer
---@param element any converted
function arrays.put(array, index, element)
  local cluster = running.thread.groups.cluster
  array.elements[index], cluster.changes = element, cluster.changes + 1
end

---@param array cuda.simulator.Array
---@param index integer
---@param value any
local function store(array, index, value)
  local element = arrays.convert(array, value)
  arrays.access(array, index, "writes")
  arrays.put(array, index, element)
end

local methods = {}

methods.get = core.keeping_caller(function(handle, ...)
  return arrays.access(handle[ARRAY], flatten(handle[ARRAY], ...), "reads")
end)

methods.set = core.keeping_caller(function(handle, ...)
  store(handle[ARRAY], flatten(handle[ARRAY], ...), (select(-1, ...)))
end)

local Handle = { __name = "array" }

function Handle:__index(key)
  return methods[key] or arrays.access(self[ARRAY], arrays.check_index(self[ARRAY], key), "reads")
end

function Handle:__newindex(key, value)
  store(self[ARRAY], arrays.check_index(self[ARRAY], key), value)
end

function Handle:__len()
  return self[ARRAY].length
end

--- Completes an array with its length and its handle.
---@param array table
---@return cuda.simulator.Array
function arrays.new(array)
  array.length = 1
  for _, extent in ipairs(array.shape) do
    array.length = array.length * extent
  end
  array.handle = setmetatable({ [ARRAY] = array, dtype = array.dtype, shape = array.shape }, Handle)
  return array
end

return arrays
