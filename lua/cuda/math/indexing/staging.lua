--- Prepares the values that are to be written to some of an array's elements.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local geometry = require "cuda.math.geometry"
local operation = require "cuda.math.operation"

local staging = {}

--- Whether a Lua value stands for one element, as a complex one does and a list does not.
---@param value any
---@param dtype cuda.Dtype
---@return boolean
function staging.is_element(value, dtype)
  if type(value) == "table" then
    return core.dtypes[dtype].component ~= nil
      and (rawget(value, "re") or rawget(value, "im")) ~= nil
  end
  return not operation.is_array(value)
end

--- A new array that holds an element, a list or an array, by the rules of assignment.
---@param kind "host"|"device"
---@param dtype cuda.Dtype
---@param value any
---@return cuda.Array
function staging.copy(kind, dtype, value)
  local is_element = staging.is_element(value, dtype)
  local listed <close> = not is_element and type(value) == "table" and core.host_array(dtype, value)
  local source = listed or value
  local copy = core.array_maker(kind, dtype, is_element and {} or source.shape)()
  copy[{}] = source
  return copy
end

---@param call cuda.math.Call
---@param array cuda.Array
function staging.check_writable(call, array)
  if array.is_read_only then
    call:refuse "the array is read-only, as it is a broadcast view or was lent that way"
  end
end

--- Refuses values that do not broadcast to the shape of what is picked.
---@param name string
---@param own integer[]
---@param shape integer[]
function staging.check_shape(name, own, shape)
  if not geometry.broadcasts_to(own, shape) then
    errors.raise(
      "%s: values of shape %s do not broadcast to %s, the shape of what is picked",
      name,
      format.list(own),
      format.list(shape)
    )
  end
end

return staging
