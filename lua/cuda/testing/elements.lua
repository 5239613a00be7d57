--- How a failure names an element and shows its value.
local core = require "cuda.core"
local format = require "cuda.support.format"

local elements = {}

--- The indices that `array:get` takes, such as "[2, 3]".
---@param shape integer[]
---@param index integer flat
---@return string
function elements.position(shape, index)
  local indices, rest = {}, index - 1
  for axis = #shape, 1, -1 do
    indices[axis], rest = rest % shape[axis] + 1, rest // shape[axis]
  end
  return "[" .. table.concat(indices, ", ") .. "]"
end

---@param value any a number or a boolean
---@param dtype string
---@return string
local function real_text(value, dtype)
  if math.type(value) ~= "float" or value ~= value then
    return format.element(value, dtype)
  end
  local code = core.dtypes[dtype].size == 8 and "d" or "f"
  for digits = 6, 16 do
    local text = format.decimal("%." .. digits .. "g", value)
    if string.pack(code, tonumber(text) or value) == string.pack(code, value) then
      return text
    end
  end
  return format.decimal("%.17g", value)
end

--- With as many digits as tell the value from its neighbours.
---@param array cuda.Array
---@param index integer flat
---@return string
function elements.value(array, index)
  local value, component = array[index], core.dtypes[array.dtype].component
  if component then
    return format.complex(real_text(value.re, component), real_text(value.im, component))
  end
  return real_text(value, array.dtype)
end

return elements
