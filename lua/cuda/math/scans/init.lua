--- The methods that run along one axis: cumsum, cumprod, scan and diff.
local check = require "cuda.support.check"
local core = require "cuda.core"
local elementwise = require "cuda.math.elementwise"
local operation = require "cuda.math.operation"
local operations = require "cuda.math.elementwise.operations"
local packing = require "cuda.math.packing"
local plan = require "cuda.math.scans.plan"
local promotion = require "cuda.math.promotion"
local tables = require "cuda.support.tables"
local user_function = require "cuda.math.user_function"
local views = require "cuda.math.manipulation.views"

local scans = {}

local OPTIONS = { axis = operation.check_axis, dtype = check.dtype, out = operation.check_out }
local DIFF_OPTIONS =
  { axis = operation.check_axis, n = check.integer(0, math.maxinteger), out = operation.check_out }

--- Checks the array, and the argument at `position`, which is an axis or a table of options.
---@param call cuda.math.Call
---@param position integer
---@param schema table<string, cuda.Check>
---@return table<string, any>
local function read_options(call, position, schema)
  promotion.check_computable(call, call:array(call.arguments[1]).dtype)
  return call:axis_or_options(position, schema)
end

---@param name string
---@param row cuda.math.Row
---@return function
local function cumulative(name, row)
  return operation.define {
    name = name,
    operands = 1,
    arguments = 2,
    plan = function(call, array)
      local options = read_options(call, 2, OPTIONS)
      local dtype = options.dtype or promotion.of_total(array.dtype)
      if core.dtypes[array.dtype].component and not core.dtypes[dtype].component then
        call:refuse("%s cannot hold %s values: take a:real() or a:abs()", dtype, array.dtype)
      end
      local total = promotion.widened(promotion.check_computable(call, dtype))
      local compute = assert(operations.function_for(row, total))
      local typed = { compute = compute, takes = { total, total }, gives = { total }, label = name }
      return plan(call, typed, dtype, options.axis)
    end,
  }
end

scans.cumsum = cumulative("cumsum", operations.binary.add)
scans.cumprod = cumulative("cumprod", operations.binary.multiply)

--- For each translated function, the operation that takes an array, its numbers and the options.
---@type table<cuda.math.UserFunction, function>
local user_scans = tables.bounded(1024)

---@param typed cuda.math.UserFunction
---@return function
local function define_scan(typed)
  local operands = 1 + #typed.number_dtypes
  return operation.define {
    name = "scan",
    operands = operands,
    arguments = operands + 1,
    plan = function(call)
      local axis = read_options(call, operands + 1, OPTIONS).axis
      return plan(call, typed, promotion.check_computable(call, typed.gives[1]), axis)
    end,
  }
end

local check_array = check.object "Array"

---@param array cuda.Array
---@param compute function
---@param axis integer|cuda.ScanOptions|nil
---@param ... cuda.ScanOptions after an axis
---@return cuda.Array
function scans.scan(array, compute, axis, ...)
  local options = ... or axis
  local dtype = type(options) == "table" and check.options(options, "scan", OPTIONS).dtype or nil
  local typed, numbers = user_function.folding("scan", compute, check_array(array, "scan"), dtype)
  user_scans[typed] = user_scans[typed] or define_scan(typed)
  local rest, count = table.pack(axis, ...), #numbers
  table.move(rest, 1, rest.n, count + 1, numbers)
  return user_scans[typed](array, table.unpack(numbers, 1, count + rest.n))
end

scans.diff = operation.define {
  name = "diff",
  operands = 1,
  arguments = 2,
  plan = function(call, array, given)
    if type(given) == "number" then -- NumPy would take it for n, and our other methods for the axis
      call:refuse("write { n = %s } for the order, or { axis = %s }", given, given)
    end
    local options = read_options(call, 2, DIFF_OPTIONS)
    local axis = call:axis(options.axis or -1, array.shape)
    local times = math.min(options.n or 1, array.shape[axis])
    if times == 0 then
      return packing.copier(call, array.dtype, array.shape)
    end
    local subtract = elementwise.methods[array.dtype == "bool" and "ne" or "subtract"]
    local but_first, but_last = views.along(axis, { 2, -1 }), views.along(axis, { 1, -2 })
    return function(elements)
      local result = elements
      for time = 1, times do
        local _ <close> = time > 1 and result or nil
        local later <close> = result[but_first]
        local earlier <close> = result[but_last]
        result = subtract(later, earlier)
      end
      return result
    end
  end,
}

return scans
