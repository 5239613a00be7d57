--- Plans a function of one element from each operand, on the host or on the GPU.
local core = require "cuda.core"
local formula = require "cuda.math.formula"
local geometry = require "cuda.math.geometry"
local host = require "cuda.math.host"
local kernels = require "cuda.math.kernels"
local loop = require "cuda.math.elementwise.loop"
local members = require "cuda.support.members"
local operation = require "cuda.math.operation"
local packing = require "cuda.math.packing"
local promotion = require "cuda.math.promotion"
local tables = require "cuda.support.tables"

---@class cuda.math.Elementwise
---@field typed cuda.math.Function
---@field operands any[] the plan's first arguments. The function's numbers follow them
---@field uses_position boolean? the function's last argument is the flat position, from 0

local is_entangled = core.is_entangled
local put_off = members.on_demand("cuda.math.fusion.steps", "elementwise")

---@param work cuda.math.Elementwise
---@param shape integer[]
---@param outputs cuda.math.Walked[]
---@return cuda.math.Loop
local function describe_loop(work, shape, outputs)
  local typed, written, values = work.typed, formula.new(), {}
  local arrays, parameters = tables.extend({}, outputs), {}
  for i, output in ipairs(outputs) do
    parameters[i] = kernels.array(output.name .. "_data", output.dtype, true)
  end
  for i, operand in ipairs(work.operands) do
    local name = "operand" .. i
    local parameter
    if operation.is_array(operand) then
      arrays[#arrays + 1] = loop.walk_array(name, operand)
      parameter = kernels.array(name .. "_data", operand.dtype)
    else
      parameter = kernels.scalar(name, promotion.carrier(operand, typed.takes[i]))
    end
    parameters[#parameters + 1], parameter.position = parameter, i
    values[i] = formula.read(name, parameter.dtypes[1])
  end
  local numbers, names = kernels.numbers(typed.number_dtypes)
  values[#values + 1] = work.uses_position and formula.read("position", "int64") or nil
  for i, result in ipairs(written:call(typed, values, names)) do
    if outputs[i].dtype ~= result.dtype then -- it is rounded on its way to `out`
      result = formula.round(result, result.dtype --[[@as cuda.Dtype]])
    end
    written:assign(outputs[i].name, result)
  end
  return {
    shape = shape,
    arrays = arrays,
    parameters = tables.extend(parameters, numbers),
    formula = written,
    uses_position = work.uses_position,
  }
end

---@param call cuda.math.Call
---@param work cuda.math.Elementwise
---@param shape integer[]
---@return cuda.math.Plan # takes just the operands and numbers
local function plan_new_results(call, work, shape)
  local makers, outputs = {}, {}
  for i, dtype in ipairs(work.typed.gives) do
    makers[i], outputs[i] = call:maker(dtype, shape), loop.walk_new("result" .. i, dtype, shape)
  end
  local function make_all()
    return tables.map(makers, function(make)
      return make()
    end)
  end
  if geometry.length_of(shape) == 0 then
    return function()
      return table.unpack(make_all())
    end
  end
  local kernel, config, layout = loop.compile(call, describe_loop(work, shape, outputs))
  if #makers > 1 then
    return function(...)
      local results = make_all()
      kernel(config, layout, table.unpack(tables.extended(results, { ... })))
      return table.unpack(results)
    end
  end
  local make = makers[1]
  return function(...)
    local result = make()
    kernel(config, layout, result, ...)
    return result
  end
end

--- An operand that overlaps `out` is read from a copy.
---@param call cuda.math.Call
---@param work cuda.math.Elementwise
---@param shape integer[]
---@param count integer
---@return cuda.math.Plan
local function plan_into_out(call, work, shape, count)
  local wanted = describe_loop(work, shape, { loop.walk_array("result", call.out, true) })
  local kernel, config, layout = loop.compile(call, wanted)
  local position, again = call.options_position, call.again
  local copiers = tables.map(work.operands, function(operand)
    return operation.is_array(operand) and packing.copier(call, operand.dtype, operand.shape)
  end)
  call.writes_out = true
  return function(...)
    local arguments = { ... }
    local out = arguments[position].out
    for i = 1, count do
      if is_entangled(out, arguments[i]) then
        local copy <close> = copiers[i](arguments[i])
        arguments[i] = copy
        return again(table.unpack(arguments, 1, position))
      end
    end
    kernel(config, layout, out, table.unpack(arguments, 1, count))
    return out
  end
end

---@param call cuda.math.Call
---@param work cuda.math.Elementwise
---@param shape integer[]
---@return cuda.math.Plan
local function plan_on_host(call, work, shape)
  local name, typed, count, uses_position =
    call.name, work.typed, #work.operands, work.uses_position
  return function(...)
    local operands = { table.unpack({ ... }, 1, count) }
    local positions <close> = uses_position and host.positions(geometry.length_of(shape), shape)
      or nil
    operands[count + 1] = positions
    return host.map(name, typed, shape, operands)
  end
end

--- Call this after `call:options`. The operands broadcast to each other, and to `out`.
---@param call cuda.math.Call
---@param work cuda.math.Elementwise
---@return cuda.math.Plan
return function(call, work)
  local shapes, count = {}, #work.operands + #(work.typed.number_dtypes or {})
  for _, operand in ipairs(work.operands) do
    shapes[#shapes + 1] = operation.is_array(operand) and operand.shape or nil
  end
  shapes[#shapes + 1] = call.out and call.out.shape
  local shape = geometry.broadcast(call, shapes)
  if call.out then
    operation.check_fit(call.name, call.out, work.typed.gives[1], shape)
  end
  if call.kind == "host" then
    return plan_on_host(call, work, shape)
  elseif call.out and #call.out > 0 then
    return plan_into_out(call, work, shape, count)
  elseif call.is_fusing and not work.uses_position and geometry.length_of(shape) > 0 then
    return put_off(call, work, shape)
  end
  local plan = plan_new_results(call, work, shape)
  return call.arguments.n == count and plan
    or function(...)
      return plan(table.unpack({ ... }, 1, count))
    end
end
