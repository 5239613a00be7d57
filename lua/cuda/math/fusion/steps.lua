--- Describes the operations that a fused function can put off, and gives the plans that record them.
local core = require "cuda.core"
local cost_of = require "cuda.math.fusion.cost"
local formula = require "cuda.math.formula"
local geometry = require "cuda.math.geometry"
local operation = require "cuda.math.operation"
local partition = require "cuda.math.fusion.partition"
local promotion = require "cuda.math.promotion"
local tables = require "cuda.support.tables"
local tape = require "cuda.math.fusion.tape"

--- Fusion leaves out every axis of extent 1, so a view that only adds or drops one is no obstacle.
---@class cuda.fusion.Step
---@field name string
---@field dtype cuda.Dtype
---@field shape integer[]
---@field extents integer[] the shape without its ones
---@field operands cuda.fusion.Operand[]
---@field size integer what it counts for in a kernel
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
---@field axes integer[]? the place of each of its extents among the step's
---@field weight number? how many operations it counts for, by the code that locates its elements

local steps = {}

--- Broadcasting along this few runs of axes, as of a bias or a row's sum, is quick to compile.
local MOST_PLAIN_AXES = 3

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

--- A thread has code for each axis of each element that it must locate, and the smaller the elements,
--- the more it takes. Axes that lie as in the result merge into one.
---@param array cuda.Array
---@param shape integer[] that it broadcasts to
---@return number
local function weight_of(array, shape)
  local result = { shape = shape, strides = geometry.row_major(shape) }
  local rank = #geometry.simplify(geometry.axes(shape, { result, array }), 2)
  if array.is_contiguous and rank <= MOST_PLAIN_AXES then
    return 0
  end
  return rank / core.dtypes[array.dtype].size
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
    axes = without_ones(own, places),
    weight = weight_of(array, shape),
  }
end

---@param step table the fields that are particular to it
---@return cuda.fusion.Step
local function complete(step)
  step.extents = without_ones(step.shape, step.shape)
  local weight = 0
  for _, operand in ipairs(step.operands) do
    weight = weight + (operand.weight or 0)
  end
  step.size = math.max(step.size or 1, #step.operands // 3, math.floor(weight), 1)
  return step
end

--- For a comparison. Otherwise a 16-bit float that is still in float32 would differ from its stored self.
---@param value cuda.math.Value
---@return cuda.math.Value
local function as_if_stored(value)
  local dtype = value.dtype --[[@as cuda.Dtype]]
  return promotion.widened(dtype) == dtype and value or formula.round(value, dtype)
end

--- The plan that records these steps. The core declines a call whose number does not fit its dtype,
--- and that call is then made unfused, to raise the usual error.
---@param call cuda.math.Call
---@param results cuda.fusion.Step[] one for each result
---@return cuda.math.Plan
local function recording(call, results)
  local again = call.again
  local function decline(...)
    return tape.bypass(again, ...)
  end
  local recorders = tables.map(results, function(step)
    return core.recorder(step, partition.MOST_OPERATIONS, decline)
  end)
  return #recorders == 1 and recorders[1]
    or function(...)
      local all = {}
      for i, record in ipairs(recorders) do
        all[i] = record(...)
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
  for i, dtype in ipairs(typed.number_dtypes or {}) do
    operands[count + i] = { dtype = dtype }
  end
  local results = tables.map(typed.gives, function(dtype, position)
    local function write(written, values)
      local numbers = tables.map({ table.unpack(values, count + 1) }, function(number)
        return number.text
      end)
      local arguments = { table.unpack(values, 1, count) }
      arguments = dtype == "bool" and tables.map(arguments, as_if_stored) or arguments
      return written:call(typed, arguments, numbers)[position]
    end
    return complete {
      name = call.name,
      dtype = dtype,
      shape = shape,
      operands = operands,
      size = cost_of(typed) // #typed.gives,
      write = write,
    }
  end)
  return recording(call, results)
end

--- For a cast or a reduction.
---@param call cuda.math.Call
---@param array cuda.Array with at least one element
---@param step table its `dtype` and `shape`, and `write` or else `reducer` and `divisor`
---@return cuda.math.Plan
function steps.unary(call, array, step)
  step.name, step.operands = call.name, { describe_array(array, array.shape) }
  return recording(call, { complete(step) })
end

return steps
