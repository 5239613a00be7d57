--- Describes the operations that a fused function can put off, and gives the plans that record them.
local core = require "cuda.core"
local operation = require "cuda.math.operation"
local promotion = require "cuda.math.promotion"
local tables = require "cuda.support.tables"
local tape = require "cuda.math.fusion.tape"

--- Fusion leaves out every axis of extent 1, so a view that only adds or drops one is no obstacle.
---@class cuda.fusion.Step
---@field name string
---@field dtype cuda.Dtype
---@field shape integer[]
---@field extents integer[] the shape without its ones
---@field key string the dtype and those extents
---@field operands cuda.fusion.Operand[]
---@field size integer what it counts for in a kernel
---@field make fun(node: cuda.fusion.Node, number: integer): cuda.Array
---@field write cuda.fusion.Writer? for an elementwise one
---@field reducer cuda.math.Reducer? for one that folds the last axis
---@field divisor number? the reducer's

---@alias cuda.fusion.Writer fun(written: cuda.math.Formula, values: cuda.math.Value[]): cuda.math.Value

--- A number has only the dtype.
---@class cuda.fusion.Operand
---@field dtype cuda.Dtype
---@field rank integer?
---@field extents integer[]?
---@field strides integer[]?
---@field misalignment integer?
---@field key string|false|nil that of a step whose whole result it could be
---@field axes integer[]? the place of each of its extents among the step's

local steps = {}

---@param dtype cuda.Dtype
---@param extents integer[]
---@return string
local function key_of(dtype, extents)
  return dtype .. " " .. table.concat(extents, " ")
end

--- The items of `list` for the axes of `shape` whose extent is not 1.
---@param shape integer[]
---@param list integer[]
---@return integer[]
local function without_ones(shape, list)
  local kept = {}
  for axis, extent in ipairs(shape) do
    kept[#kept + 1] = extent > 1 and list[axis] or nil
  end
  return kept
end

---@param array cuda.Array
---@param shape integer[] that it broadcasts to
---@return cuda.fusion.Operand
local function describe_array(array, shape)
  local own, places, count = array.shape, {}, 0
  for axis, extent in ipairs(shape) do
    count = extent > 1 and count + 1 or count
    places[axis - #shape + #own] = count
  end
  local extents = without_ones(own, own)
  return {
    dtype = array.dtype,
    rank = #own,
    extents = extents,
    strides = without_ones(own, array.strides),
    misalignment = core.misalignment(array),
    key = array.is_contiguous and key_of(array.dtype, extents),
    axes = without_ones(own, places),
  }
end

---@param step table the fields that are particular to it
---@return cuda.fusion.Step
local function complete(step)
  step.extents = without_ones(step.shape, step.shape)
  step.key, step.size = key_of(step.dtype, step.extents), math.max(#step.operands // 3, 1)
  step.make = core.pending_maker(step.dtype, step.shape)
  return step
end

--- What a tape declines is done at once, and any mistake in it is raised then.
---@param call cuda.math.Call
---@param results cuda.fusion.Step[] one for each result
---@return cuda.math.Plan
local function recording(call, results)
  local again, device, first, record = call.again, assert(call.device), results[1], tape.record
  return function(...)
    local result = record(first, device, ...)
    if not result then
      return core.current_stream():run(again, ...)
    elseif #results == 1 then
      return result
    end
    local all = { result }
    for i = 2, #results do
      all[i] = record(results[i], device, ...)
    end
    return table.unpack(all)
  end
end

---@param call cuda.math.Call
---@param work cuda.math.Elementwise
---@param shape integer[] with at least one element
---@return cuda.math.Plan
function steps.elementwise(call, work, shape)
  local typed, count = work.typed, #work.operands
  local operands = tables.map(work.operands, function(operand, i)
    return operation.is_array(operand) and describe_array(operand, shape)
      or { dtype = promotion.carrier(operand, typed.takes[i]) }
  end)
  for i, as in ipairs(work.numbers or {}) do
    operands[count + i] = { dtype = promotion.carrier(0, as) }
  end
  local results = tables.map(typed.gives, function(dtype, position)
    local function write(written, values)
      local numbers = tables.map({ table.unpack(values, count + 1) }, function(number)
        return number.text
      end)
      return written:call(typed, { table.unpack(values, 1, count) }, numbers)[position]
    end
    return complete {
      name = call.name,
      dtype = dtype,
      shape = shape,
      operands = operands,
      write = write,
    }
  end)
  return recording(call, results)
end

--- For an operation on one array that is no function of Lua's.
---@param call cuda.math.Call
---@param array cuda.Array with at least one element
---@param step table its `dtype` and `shape`, and `write` or else `reducer` and `divisor`
---@return cuda.math.Plan
function steps.unary(call, array, step)
  step.name, step.operands = call.name, { describe_array(array, array.shape) }
  return recording(call, { complete(step) })
end

return steps
