--- cuda.concat and cuda.stack.
local check = require "cuda.support.check"
local format = require "cuda.support.format"
local operation = require "cuda.math.operation"
local promotion = require "cuda.math.promotion"
local views = require "cuda.math.manipulation.views"

local joining = {}

local OPTIONS = { axis = operation.check_axis, out = operation.check_out }

local check_arrays = check.list(check.object "Array")

---@param call cuda.math.Call
---@return cuda.Array[] arrays
---@return cuda.Dtype dtype in which they meet
---@return integer axis as it was given
local function read_arguments(call)
  local arrays = check_arrays(call.arguments[1], call.name .. ": arrays")
  local dtype = (arrays[1] or call:refuse "the list has no arrays").dtype
  for _, array in ipairs(arrays) do
    call:place(array)
    if array.dtype ~= dtype then
      promotion.check_computable(call, dtype)
      dtype = promotion.of_pair(dtype, promotion.check_computable(call, array.dtype))
    end
  end
  return arrays, dtype, call:axis_or_options(2, OPTIONS).axis or 1
end

--- Refuses an array whose shape differs from the first's, other than along `free_axis`.
---@param call cuda.math.Call
---@param arrays cuda.Array[]
---@param free_axis integer?
local function check_shapes(call, arrays, free_axis)
  local wanted = arrays[1].shape
  for place, array in ipairs(arrays) do
    local shape = array.shape
    if free_axis and shape[free_axis] then
      shape[free_axis] = wanted[free_axis]
    end
    if format.list(shape) ~= format.list(wanted) then
      local rule = free_axis and "may differ only along axis " .. free_axis or "must be the same"
      call:refuse(
        "array 1 has shape %s and array %d has %s, which %s",
        wanted,
        place,
        array.shape,
        rule
      )
    end
  end
end

---@param make fun(): cuda.Array
---@param indices table[] of each array's part of the result
---@return cuda.math.Plan
local function filling(make, indices)
  return function(arrays)
    local result = make()
    for place, index in ipairs(indices) do
      result[index] = arrays[place]
    end
    return result
  end
end

-- Of an operand that is a table, the signature has only the type. The plan depends on each array's
-- layout, so the list is not counted as an operand.
joining.concat = operation.define {
  name = "concat",
  operands = 0,
  arguments = 2,
  plan = function(call)
    local arrays, dtype, given = read_arguments(call)
    local shape, indices, last = arrays[1].shape, {}, 0
    local axis = call:axis(given, shape)
    check_shapes(call, arrays, axis)
    for place, array in ipairs(arrays) do
      local extent = array.shape[axis]
      if extent > math.maxinteger - 1 - last then
        call:refuse("the extents along axis %d overflow 64 bits", axis)
      end
      indices[place], last = views.along(axis, { last + 1, last + extent }), last + extent
    end
    shape[axis] = last
    return filling(call:maker(dtype, shape), indices)
  end,
}

joining.stack = operation.define {
  name = "stack",
  operands = 0,
  arguments = 2,
  plan = function(call)
    local arrays, dtype, given = read_arguments(call)
    local shape, indices = arrays[1].shape, {}
    local axis = views.new_axis(call, given, shape)
    check_shapes(call, arrays)
    for place = 1, #arrays do
      indices[place] = views.along(axis, place)
    end
    table.insert(shape, axis, #arrays)
    return filling(call:maker(dtype, shape), indices)
  end,
}

return joining
