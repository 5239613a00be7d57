--- Plans a reduction in a fused function: it is put off if a kernel can hold its rows.
local core = require "cuda.core"
local row_shape = require "cuda.math.fusion.row_shape"
local steps = require "cuda.math.fusion.steps"
local tape = require "cuda.math.fusion.tape"

---@param call cuda.math.Call
---@param reducer cuda.math.Reducer
---@param array cuda.Array
---@param asked cuda.math.Reduction
---@return string?
local function hindrance(call, reducer, array, asked)
  local shape, longest = array.shape, row_shape.longest_row(assert(call.device))
  if asked.gives_number then
    return "gives a Lua number"
  elseif call.out then
    return "writes to `out`"
  elseif reducer.user then
    return "folds in order"
  elseif #array == 0 or asked.length == 1 then
    return "has rows of under two elements"
  elseif not asked.is_folded[#shape] or asked.length ~= shape[#shape] then
    return "folds an axis that is not the last"
  elseif asked.length > longest then
    return ("has rows of %d elements, and a kernel holds at most %d"):format(asked.length, longest)
  end
  return nil
end

---@param call cuda.math.Call
---@param reducer cuda.math.Reducer
---@param array cuda.Array
---@param asked cuda.math.Reduction
---@return cuda.math.Plan
return function(call, reducer, array, asked)
  local why, again = hindrance(call, reducer, array, asked), call.again
  if not why then
    local step =
      { dtype = reducer.gives, shape = asked.shape, reducer = reducer, divisor = asked.divisor }
    return steps.unary(call, array, step)
  end
  call.writes_out = true
  local reason = ("%s %s"):format(call.name, why)
  return function(given, ...)
    core.compute(given, reason)
    return tape.bypass(again, given, ...)
  end
end
