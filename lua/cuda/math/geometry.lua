--- The axes that a loop walks over several arrays at once, put as lua_cuda/internal/math/layout.cuh takes them.
local format = require "cuda.support.format"
local kernels = require "cuda.math.kernels"

---@class cuda.math.Axis
---@field extent integer
---@field [integer] integer the stride in each array

local geometry = {}

--- Leaves a kernel room to count a little past the end in an int.
local LARGEST_INT_INDEX = (1 << 31) - (1 << 20)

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

--- Whether an int can hold every position and offset.
---@param axes cuda.math.Axis[]
---@return boolean
function geometry.is_small(axes)
  local largest = geometry.length(axes)
  for array = 1, #axes[1] do
    local reach = 0
    for _, axis in ipairs(axes) do
      reach = reach + axis.extent * math.abs(axis[array])
    end
    largest = math.max(largest, reach)
  end
  return largest <= LARGEST_INT_INDEX
end

--- The fields of a lua::divisor, by the method of Granlund and Montgomery.
---@param value integer
---@param bits integer
---@return integer value
---@return integer multiplier
---@return integer shift
local function divisor(value, bits)
  local shift, multiplier = 0, 0
  while 1 << shift < value and shift < 62 do
    shift = shift + 1
  end
  local rest = (1 << shift) - value
  for _ = 1, rest > 0 and value > 0 and bits or 0 do -- (rest << bits) // value, by long division
    local bit = 2 * rest >= value and 1 or 0
    multiplier, rest = multiplier << 1 | bit, 2 * rest - bit * value
  end
  return value, multiplier + 1, shift
end

---@param is_small boolean
---@param ... integer
---@return string
function geometry.pack_indices(is_small, ...)
  local packed = {}
  for i, index in ipairs { ... } do
    packed[i] = is_small and ("I4"):pack(index & 0xffffffff) or ("i8"):pack(index)
  end
  return table.concat(packed)
end

--- A lua::divisor.
---@param value integer
---@param is_small boolean
---@return string
function geometry.pack_divisor(value, is_small)
  return geometry.pack_indices(is_small, divisor(value, is_small and 32 or 64))
end

---@param is_small boolean
---@return string
function geometry.index_type(is_small)
  return is_small and "int" or "long long"
end

--- A lua::layout.
---@param axes cuda.math.Axis[]
---@param is_small boolean
---@return string bytes
---@return string c_type
function geometry.pack(axes, is_small)
  local parts = { geometry.pack_indices(is_small, geometry.length(axes)) }
  for _, axis in ipairs(axes) do
    parts[#parts + 1] = geometry.pack_divisor(axis.extent, is_small)
  end
  for array = 1, #axes[1] do
    for _, axis in ipairs(axes) do
      parts[#parts + 1] = geometry.pack_indices(is_small, axis[array])
    end
  end
  return table.concat(parts),
    ("lua::layout<%s, %d, %d>"):format(geometry.index_type(is_small), #axes, #axes[1])
end

--- A kernel's parameter for a lua::layout, and the argument.
---@param name string
---@param axes cuda.math.Axis[]
---@param is_small boolean
---@return cuda.math.Parameter
---@return string
function geometry.parameter(name, axes, is_small)
  local bytes, c_type = geometry.pack(axes, is_small)
  return kernels.bytes(name, c_type, #bytes), bytes
end

return geometry
