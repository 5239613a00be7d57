--- The rearrangements that copy nothing.
local format = require "cuda.support.format"
local geometry = require "cuda.math.geometry"
local operation = require "cuda.math.operation"
local tables = require "cuda.support.tables"

local views = {}

--- The index that selects a range or a position of one axis.
---@param axis integer
---@param range integer[]|integer
---@return table
function views.along(axis, range)
  local index = {}
  for i = 1, axis do
    index[i] = i == axis and range or {}
  end
  return index
end

--- The axis that is inserted at a place in a shape, which may count from the new shape's end.
---@param call cuda.math.Call
---@param axis any
---@param shape integer[]
---@return integer
function views.new_axis(call, axis, shape)
  local number, rank = operation.check_axis(axis, call.name .. ": axis"), #shape + 1
  if number == 0 or number > rank or number < -rank then
    call:refuse("shape %s takes a new axis at 1 to %d, got %d", format.list(shape), rank, number)
  end
  return number < 0 and number + rank + 1 or number
end

---@param name string
---@param arguments integer
---@param plan fun(call: cuda.math.Call, shape: integer[], ...: any): cuda.math.Plan
local function define(name, arguments, plan)
  views[name] = operation.define {
    name = name,
    operands = 1,
    arguments = arguments,
    plan = function(call, array, ...)
      return plan(call, call:array(array).shape, ...)
    end,
  }
end

--- The axis that follows the array, alone or as an option.
---@param call cuda.math.Call
---@param check_axis cuda.Check
---@return any
local function given_axis(call, check_axis)
  return call:axis_or_options(2, { axis = check_axis }).axis
end

---@param shape integer[]
---@return cuda.math.Plan
local function reshaping(shape)
  return function(array)
    return array:reshape(shape)
  end
end

define("expand_dims", 2, function(call, shape)
  table.insert(shape, views.new_axis(call, given_axis(call, operation.check_axis) or 1, shape), 1)
  return reshaping(shape)
end)

define("squeeze", 2, function(call, shape)
  local axes = given_axis(call, operation.check_axes)
  local named, kept = axes and select(2, call:axes(axes, shape)), {}
  for axis, extent in ipairs(shape) do
    if named and named[axis] and extent ~= 1 then
      call:refuse("axis %d of shape %s has an extent of %d, not 1", axis, shape, extent)
    elseif extent ~= 1 or named and not named[axis] then
      kept[#kept + 1] = extent
    end
  end
  return reshaping(kept)
end)

define("flip", 2, function(call, shape)
  local axes = given_axis(call, operation.check_axes)
  local named = axes and select(2, call:axes(axes, shape))
  local index = tables.map(shape, function(_, axis)
    return (not named or named[axis]) and { nil, nil, -1 } or {}
  end)
  return #shape == 0 and reshaping(shape) or function(array)
    return array[index]
  end
end)

define("moveaxis", 3, function(call, shape, source, destination)
  local sources, is_moved = call:axes(source, shape)
  local destinations, places = call:axes(destination, shape)
  if #sources ~= #destinations then
    call:refuse(
      "got %s and %s",
      format.count(#sources, "source"),
      format.count(#destinations, "destination")
    )
  end
  local order = {}
  for axis = 1, #shape do
    order[#order + 1] = not is_moved[axis] and axis or nil
  end
  for axis = 1, #shape do
    if places[axis] then
      table.insert(order, axis, sources[places[axis]])
    end
  end
  return function(array)
    return array:permute(order)
  end
end)

--- Each part takes memory, even of an array that is empty or broadcast and so has almost none.
local MOST_PARTS = 1 << 24

define("unstack", 2, function(call, shape)
  local axis = call:axis(given_axis(call, operation.check_axis) or 1, shape)
  local extent = table.remove(shape, axis)
  if extent > MOST_PARTS then
    call:refuse("it would give %d arrays, and the limit is %d", extent, MOST_PARTS)
  end
  return function(array)
    local parts = {}
    for i = 1, extent do -- by a range, as an integer would give a number if there is one axis
      local part <close> = array[views.along(axis, { i, i })]
      parts[i] = part:reshape(shape)
    end
    return parts
  end
end)

local ANY_NUMBER = 1 << 30

views.broadcast_arrays = operation.define {
  name = "broadcast_arrays",
  operands = ANY_NUMBER,
  arguments = ANY_NUMBER,
  plan = function(call)
    local shapes = {}
    for i = 1, call.arguments.n do
      shapes[i] = call:array(call.arguments[i], "argument " .. i).shape
    end
    local shape = geometry.broadcast(call, shapes)
    return function(...)
      return table.unpack(tables.map({ ... }, function(array)
        return array:broadcast_to(shape)
      end))
    end
  end,
}

return views
