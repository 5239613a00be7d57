--- Makes operations of the rows of operations.lua, or of others like them.
local core = require "cuda.core"
local operation = require "cuda.math.operation"
local operations = require "cuda.math.elementwise.operations"
local plan = require "cuda.math.elementwise.plan"
local promotion = require "cuda.math.promotion"
local type_row = require "cuda.math.elementwise.rules"

local elementwise = {}

local OPTIONS = { out = operation.check_out }

---@param value table
---@return boolean
local function is_complex_element(value)
  return type(rawget(value, "re") or rawget(value, "im")) == "number"
end

--- For a value that is no operand.
---@param value any
---@param is_last boolean
---@return string
local function hint_for(value, is_last)
  if type(value) ~= "table" then
    return value == nil and is_last and " (check that it is set, and call methods with ':')" or ""
  elseif rawget(value, "out") then
    return ": the options come after every operand, even one that is nil"
  end
  return ': make an array of it, as in cuda.device_array("float32", list)'
end

--- The call's first `count` arguments, of which at least one must be an array.
---@param call cuda.math.Call
---@param count integer
---@return any[]
function elementwise.check_operands(call, count)
  local operands, has_array = {}, false
  for position = 1, count do
    local operand = call.arguments[position]
    if operation.is_array(operand) then
      has_array = true
      promotion.check_computable(call, operand.dtype)
    elseif
      not promotion.of_value(operand)
      or type(operand) == "table" and not is_complex_element(operand)
    then
      local hint = hint_for(operand, position == count)
      call:refuse(
        "expected an array, a number or a boolean, got %s%s",
        core.describe(operand),
        hint
      )
    end
    operands[position] = operand
  end
  if not has_array then
    call:refuse "expected at least one array among the operands"
  end
  return operands
end

---@param name string
---@param count integer of operands, which options may follow
---@param row cuda.math.Row
---@return function
function elementwise.define(name, count, row)
  return operation.define {
    name = name,
    operands = count,
    arguments = count + 1,
    plan = function(call)
      local operands = elementwise.check_operands(call, count)
      call:options(count + 1, OPTIONS)
      return plan(call, { typed = type_row(call, row, operands), operands = operands })
    end,
  }
end

--- By name, the operations that are methods just as they are.
---@type table<string, function>
elementwise.methods = {}

for count, rows in ipairs { operations.unary, operations.binary } do
  for name, row in pairs(rows) do
    elementwise.methods[name] = elementwise.define(name, count, row)
  end
end

return elementwise
