--- The result of a library's work, which must be contiguous, aligned, and apart from its operands.
local core = require "cuda.core"
local operation = require "cuda.math.operation"
local packing = require "cuda.math.packing"

local overlaps = core.overlaps

--- A plan that has `fill` write a new array, or `out` itself where that suits.
---@param call cuda.math.Call
---@param dtype cuda.Dtype
---@param shape integer[]
---@param fill fun(result: cuda.Array, ...: any) also gets the call's arguments
---@return cuda.math.Plan
return function(call, dtype, shape, fill)
  local make, given = call:maker(dtype, shape), call.out
  local function fill_new(...)
    local result = make()
    fill(result, ...)
    return result
  end
  if not given then
    return fill_new
  end
  operation.check_fit(call.name, given, dtype, shape)
  if not packing.is_like_new(given, dtype) then
    return fill_new
  end
  local position = assert(call.options_position)
  call.writes_out = true
  return function(...)
    local options = select(position, ...)
    local out = options.out
    if overlaps(out, options.bias, ...) then
      local result <close> = fill_new(...)
      out[{}] = result
    else
      fill(out, ...)
    end
    return out
  end
end
