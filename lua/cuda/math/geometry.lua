--- The arithmetic of shapes, and of the axes that a loop walks over several arrays at once.
local format = require "cuda.support.format"

---@class cuda.math.Axis
---@field extent integer
---@field [integer] integer the stride in each array

local geometry = {}

---@param count integer
---@param size integer
---@return integer
function geometry.ceil_div(count, size)
  return -(-count // size)
end

--- The least power of two that is at least `count`, but no more than `most`.
---@param count integer
---@param most integer
---@return integer
function geometry.power_of_two(count, most)
  local power = 1
  while power < count and 2 * power <= most do
    power = 2 * power
  end
  return power
end

---@param shape integer[]
---@return integer
function geometry.length_of(shape)
  local length = 1
  for _, extent in ipairs(shape) do
    length = length * extent
  end
  return length
end

---@param call cuda.math.Call
---@param shapes integer[][]
---@return integer[]
function geometry.broadcast(call, shapes)
  local common = {}
  for _, shape in ipairs(shapes) do
    local joined, rank = {}, math.max(#common, #shape)
    for axis = 1, rank do
      local a, b = common[axis - rank + #common] or 1, shape[axis - rank + #shape] or 1
      if a ~= b and a ~= 1 and b ~= 1 then
        call:refuse(
          "shapes %s and %s do not broadcast: from the last axis back, extents must be equal or 1",
          format.list(common),
          format.list(shape)
        )
      end
      joined[axis] = a == 1 and b or a
    end
    common = joined
  end
  return common
end

--- As in an assignment, `own` may have more axes than `shape` if their extents are 1.
---@param own integer[]
---@param shape integer[]
---@return boolean
function geometry.broadcasts_to(own, shape)
  for axis, extent in ipairs(own) do
    if extent ~= 1 and extent ~= shape[axis - #own + #shape] then
      return false
    end
  end
  return true
end

---@param shape integer[]
---@return integer[]
function geometry.row_major(shape)
  local strides, stride = {}, 1
  for axis = #shape, 1, -1 do
    strides[axis], stride = stride, stride * shape[axis]
  end
  return strides
end

--- The axes of `shape`, for arrays that broadcast to it.
---@param shape integer[]
---@param arrays { shape: integer[], strides: integer[] }[]
---@return cuda.math.Axis[]
function geometry.axes(shape, arrays)
  local axes = {}
  for axis, extent in ipairs(shape) do
    axes[axis] = { extent = extent }
  end
  for i, array in ipairs(arrays) do
    local own, strides = array.shape, array.strides
    for axis = 1, #shape do
      local own_axis = axis - #shape + #own
      axes[axis][i] = (own[own_axis] or 1) > 1 and strides[own_axis] or 0
    end
  end
  return axes
end

--- Puts the axes in the order of one array's addresses, with its smallest stride last.
---@param axes cuda.math.Axis[]
---@param array integer
function geometry.sort(axes, array)
  for i = 2, #axes do -- by insertion, which is stable
    local axis, place = axes[i], i
    while place > 1 and math.abs(axes[place - 1][array]) < math.abs(axis[array]) do
      axes[place], place = axes[place - 1], place - 1
    end
    axes[place] = axis
  end
end

---@param outer cuda.math.Axis
---@param inner cuda.math.Axis
---@return boolean
local function can_merge(outer, inner)
  for i, stride in ipairs(inner) do
    if outer[i] ~= stride * inner.extent then
      return false
    end
  end
  return true
end

--- The same positions in the same order, along the fewest axes, but at least one.
---@param axes cuda.math.Axis[]
---@param array_count integer
---@return cuda.math.Axis[]
function geometry.simplify(axes, array_count)
  local merged, single = {}, { extent = 1 }
  for _, axis in ipairs(axes) do
    if axis.extent ~= 1 then
      local outer = merged[1] and can_merge(merged[#merged], axis) and table.remove(merged)
        or single
      merged[#merged + 1] = { extent = outer.extent * axis.extent, table.unpack(axis) }
    end
  end
  for i = 1, array_count do
    single[i] = 1
  end
  return merged[1] and merged or { single }
end

---@param axes cuda.math.Axis[]
---@return integer
function geometry.length(axes)
  local length = 1
  for _, axis in ipairs(axes) do
    length = length * axis.extent
  end
  return length
end

return geometry
