--- Contiguous arrays, for the kernels and libraries that take no strides.
local core = require "cuda.core"

local packing = {}

--- Whether an array is laid out as a new one of `dtype` would be: contiguous, and fully aligned.
---@param array cuda.Array
---@param dtype cuda.Dtype
---@return boolean
function packing.is_like_new(array, dtype)
  return array.dtype == dtype and array.is_contiguous and core.misalignment(array) == 0
end

--- A function that copies an array into a new one, where the work runs.
---@param call cuda.math.Call
---@param dtype cuda.Dtype
---@param shape integer[] to which the array broadcasts
---@return fun(array: cuda.Array): cuda.Array
function packing.copier(call, dtype, shape)
  local make = call:maker(dtype, shape)
  return function(array)
    local copy = make()
    copy[{}] = array
    return copy
  end
end

--- A function that makes arrays like `example` contiguous. It gives a copy, or a new view if none is
--- needed, so the caller can close what it gets either way.
---@param call cuda.math.Call
---@param example cuda.Array
---@return fun(array: cuda.Array): cuda.Array
function packing.packer(call, example)
  if example.is_contiguous then
    return example.contiguous
  end
  return packing.copier(call, example.dtype, example.shape)
end

return packing
