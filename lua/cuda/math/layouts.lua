--- Packs a loop's axes as the bytes of the structs in lua_cuda/internal/math/layout.cuh.
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"

local layouts = {}

--- Leaves a kernel room to count a little past the end in an int.
local LARGEST_INT_INDEX = (1 << 31) - (1 << 20)

--- Whether an int can hold every position and offset.
---@param axes cuda.math.Axis[]
---@return boolean
function layouts.is_small(axes)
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
function layouts.pack_indices(is_small, ...)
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
function layouts.pack_divisor(value, is_small)
  return layouts.pack_indices(is_small, divisor(value, is_small and 32 or 64))
end

---@param is_small boolean
---@return string
function layouts.index_type(is_small)
  return is_small and "int" or "long long"
end

--- A lua::layout.
---@param axes cuda.math.Axis[]
---@param is_small boolean
---@return string bytes
---@return string c_type
function layouts.pack(axes, is_small)
  local parts = { layouts.pack_indices(is_small, geometry.length(axes)) }
  for _, axis in ipairs(axes) do
    parts[#parts + 1] = layouts.pack_divisor(axis.extent, is_small)
  end
  for array = 1, #axes[1] do
    for _, axis in ipairs(axes) do
      parts[#parts + 1] = layouts.pack_indices(is_small, axis[array])
    end
  end
  return table.concat(parts),
    ("lua::layout<%s, %d, %d>"):format(layouts.index_type(is_small), #axes, #axes[1])
end

--- A kernel's parameter for a lua::layout, and the argument.
---@param name string
---@param axes cuda.math.Axis[]
---@param is_small boolean
---@return cuda.math.Parameter
---@return string
function layouts.parameter(name, axes, is_small)
  local bytes, c_type = layouts.pack(axes, is_small)
  return kernels.bytes(name, c_type, #bytes), bytes
end

return layouts
