--- The methods that fold axes away: their arguments, and the shapes of their results.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local geometry = require "cuda.math.geometry"
local members = require "cuda.support.members"
local operation = require "cuda.math.operation"
local promotion = require "cuda.math.promotion"
local reducers = require "cuda.math.reductions.reducers"
local tables = require "cuda.support.tables"
local user_function = require "cuda.math.user_function"

local plan_on_host = members.on_demand "cuda.math.reductions.host"
local plan_loop = members.on_demand "cuda.math.reductions.loop"
local plan_fused = members.on_demand "cuda.math.fusion.reduction"

--- A call, once checked.
---@class cuda.math.Reduction
---@field options table<string, any>
---@field is_folded table<integer, true>
---@field shape integer[] of the result
---@field length integer of what each result folds
---@field divisor number of a mean or a variance
---@field gives_number boolean

local reductions = {}

local COMMON = {
  axis = operation.check_axes,
  keepdims = check.boolean,
  out = operation.check_out,
}

local TOTAL = tables.merge({ dtype = check.dtype }, COMMON)
local SPREAD = tables.merge({ correction = check.non_negative }, COMMON)
local SCHEMAS = { sum = TOTAL, prod = TOTAL, reduce = TOTAL, var = SPREAD, std = SPREAD }

---@param call cuda.math.Call
---@param array cuda.Array
---@param position integer of the axis or the options
---@return cuda.math.Reduction
local function read_call(call, array, position)
  local options, own = call:axis_or_options(position, SCHEMAS[call.name] or COMMON), array.shape
  local is_folded, shape, length = {}, {}, 1
  for _, axis in ipairs(options.axis and call:axes(options.axis, own) or {}) do
    is_folded[axis] = true
  end
  for axis, extent in ipairs(own) do
    is_folded[axis] = is_folded[axis] or not options.axis or nil
    if is_folded[axis] then
      length, shape[#shape + 1] = length * extent, options.keepdims and 1 or nil
    else
      shape[#shape + 1] = extent
    end
  end
  promotion.check_computable(call, array.dtype)
  if options.dtype then
    promotion.check_computable(call, options.dtype)
    if core.dtypes[array.dtype].component and not core.dtypes[options.dtype].component then
      call:refuse("converting %s to %s would drop the imaginary parts", array.dtype, options.dtype)
    end
  end
  local gives_number = not (options.axis or options.keepdims or options.out)
  return {
    options = options,
    is_folded = is_folded,
    shape = shape,
    length = length,
    divisor = math.max(length - (options.correction or 0), 0) * 1.0,
    gives_number = gives_number,
  }
end

--- Gives a function of the array and of the reducer's run-time values.
---@param call cuda.math.Call
---@param reducer cuda.math.Reducer
---@param array cuda.Array
---@param asked cuda.math.Reduction
---@return cuda.math.Plan
local function plan_reduction(call, reducer, array, asked)
  local reduce
  if call.kind == "host" then
    reduce = plan_on_host(reducer, #array.shape, asked.is_folded, asked.shape)
  elseif geometry.length_of(asked.shape) == 0 then
    reduce = call:maker(reducer.gives, asked.shape)
  else
    local make, fill =
      call:maker(reducer.gives, asked.shape), plan_loop(call, reducer, array, asked.is_folded)
    function reduce(...)
      local results = make()
      fill(results, ...)
      return results
    end
  end
  return asked.gives_number and call:as_number(reduce, "an axis or keepdims") or reduce
end

--- Kept, so that each of their functions is translated once.
---@type table<string, cuda.math.Reducer>
local made = {}

---@param call cuda.math.Call
---@param array cuda.Array
---@param asked cuda.math.Reduction
---@return cuda.math.Reducer
local function find_reducer(call, array, asked)
  local is_long = asked.length >= core.dtypes.int32.most
  local key = ("%s %s %s %s"):format(call.name, array.dtype, asked.options.dtype, is_long)
  made[key] = made[key]
    or reducers[call.name](array.dtype, asked.options, is_long)
    or call:refuse("%s values have no order: take a:real(), a:imag() or a:abs()", array.dtype)
  made[key].label = call.name
  if made[key].needs_elements and asked.length == 0 then
    call:refuse("there is no element to choose from in shape %s", format.list(array.shape))
  end
  return made[key]
end

for name in pairs(reducers) do
  reductions[name] = operation.define {
    name = name,
    operands = 1,
    arguments = 3,
    plan = function(call, array)
      local asked = read_call(call, call:array(array), 2)
      local reducer, divisor = find_reducer(call, array, asked), asked.divisor
      if call.is_fusing then
        return plan_fused(call, reducer, array, asked)
      end
      local reduce = plan_reduction(call, reducer, array, asked)
      return function(given)
        return reduce(given, divisor)
      end
    end,
  }
end

--- Takes the array, the initial value, the function's numbers, and then the axis and options.
---@param user cuda.math.UserFunction
---@return function
local function define_reduce(user)
  local dtype, count = user.gives[1], 2 + #user.number_dtypes
  local reducer =
    { user = user, takes = dtype, state = { promotion.widened(dtype), "bool" }, gives = dtype }
  return operation.define {
    name = "reduce",
    operands = count,
    arguments = count + 2,
    plan = function(call, array)
      local asked = read_call(call, array, count + 1)
      if call.is_fusing then
        return plan_fused(call, reducer, array, asked)
      end
      local reduce = plan_reduction(call, reducer, array, asked)
      return function(...)
        return reduce(table.unpack({ ... }, 1, count))
      end
    end,
  }
end

---@type table<cuda.math.UserFunction, function>
local user_reductions = setmetatable({}, { __mode = "k" })

local check_array = check.object "Array"

---@param array cuda.Array
---@param compute function
---@param initial number|boolean
---@param ... any an axis, options or both
---@return any
function reductions.reduce(array, compute, initial, ...)
  local axis, last = ...
  local options = last or axis
  local dtype = type(options) == "table"
      and options.dtype ~= nil
      and TOTAL.dtype(options.dtype, "reduce: dtype")
    or nil
  if type(initial) ~= "number" and type(initial) ~= "boolean" then
    errors.expected("reduce: initial", "a number or a boolean", initial)
  end
  local user, numbers =
    user_function.folding("reduce", compute, check_array(array, "reduce"), dtype, initial)
  user_reductions[user] = user_reductions[user] or define_reduce(user)
  local arguments, rest = tables.extend({ array, initial }, numbers), table.pack(...)
  return user_reductions[user](
    table.unpack(table.move(rest, 1, rest.n, #arguments + 1, arguments), 1, 2 + #numbers + rest.n)
  )
end

return reductions
