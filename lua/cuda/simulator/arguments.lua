--- Prepares a kernel's arguments. Arrays whose memory overlaps get one history of accesses.
local arrays = require "cuda.simulator.arrays"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local races = require "cuda.simulator.races"

local arguments = {}

--- Where an array with elements lies. All but the strides are in bytes.
---@class cuda.simulator.Extent
---@field array cuda.simulator.Array
---@field origin integer the address of the first element
---@field low integer
---@field high integer just past the highest element
---@field size integer of an element

---@param array cuda.simulator.Array
---@return cuda.simulator.Extent
local function extent_of(array)
  local size, strides = core.dtypes[array.dtype].size, array.elements.strides
  local corner, low, high = {}, 0, size
  for axis, count in ipairs(array.shape) do
    local reach = (count - 1) * strides[axis] * size
    corner[axis], low, high = { 1, 1 }, low + math.min(reach, 0), high + math.max(reach, 0)
  end
  local first <close> = corner[1] and array.elements[corner] -- a strided view has no address
  local origin = (first or array.elements).address
  return { array = array, origin = origin, low = origin + low, high = origin + high, size = size }
end

---@param extent cuda.simulator.Extent
---@param base integer the address of the history's first place
---@param unit integer the bytes in a place
local function map_to_places(extent, base, unit)
  local array, first, width = extent.array, (extent.origin - base) // unit + 1, extent.size // unit
  local shape, strides = array.shape, array.elements.strides
  array.width = width
  function array.place_of(index)
    local offset, distance = index - 1, 0
    for axis = #shape, 1, -1 do
      offset, distance = offset // shape[axis], distance + offset % shape[axis] * strides[axis]
    end
    return first + distance * width
  end
end

--- A place is the largest run of bytes that no element of these arrays starts or ends within.
---@param overlapping cuda.simulator.Extent[] the lowest first
local function share_history(overlapping)
  local history, base, bits = races.new_history(), overlapping[1].low, 0
  for _, extent in ipairs(overlapping) do
    bits = bits | extent.size | (extent.origin - base)
  end
  local unit = bits & -bits -- the largest power of two that divides every size and offset
  for _, extent in ipairs(overlapping) do
    extent.array.history = history
    map_to_places(extent, base, unit)
  end
end

---@param extents cuda.simulator.Extent[]
local function give_histories(extents)
  table.sort(extents, function(a, b)
    return a.low < b.low
  end)
  local overlapping, high = {}, 0
  for i, extent in ipairs(extents) do
    overlapping[#overlapping + 1], high = extent, math.max(high, extent.high)
    if not extents[i + 1] or extents[i + 1].low >= high then
      share_history(overlapping)
      overlapping = {}
    end
  end
end

---@param value any
---@param name string
---@param found { extents: cuda.simulator.Extent[], has_queue: boolean }
---@return any
local function prepare(value, name, found)
  if type(value) == "table" then
    local copy = {}
    for key, field in pairs(value) do
      local form = type(key) == "string" and "%s.%s" or "%s[%s]"
      copy[key] = prepare(field, form:format(name, key), found)
    end
    return copy
  elseif core.class_of(value) ~= "Array" then
    found.has_queue = found.has_queue or core.class_of(value) == "WorkQueue"
    return value
  elseif value.kind == "device" then
    errors.raise(
      "simulate: '%s' is a device array, which the processor cannot reach: "
        .. "pass the copy cuda.host_array(%s)",
      name,
      name
    )
  end
  local array =
    arrays.new { dtype = value.dtype, shape = value.shape, elements = value, name = name }
  if array.length > 0 then
    table.insert(found.extents, extent_of(array))
  end
  return array.handle
end

---@param main function
---@param ... any
---@return table arguments packed
---@return boolean has_queue
function arguments.prepare(main, ...)
  local given, found = table.pack(...), { extents = {}, has_queue = false }
  for i = 1, given.n do
    given[i] = prepare(given[i], debug.getlocal(main, i) or "?", found)
  end
  give_histories(found.extents)
  return given, found.has_queue
end

return arguments
