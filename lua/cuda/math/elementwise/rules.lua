--- The type rules of operations.lua: from operands to the function that serves them, with its types.
local core = require "cuda.core"
local operations = require "cuda.math.elementwise.operations"
local promotion = require "cuda.math.promotion"
local tables = require "cuda.support.tables"

--- Gives the dtype in which the operands meet, and that of the result.
---@type table<string, fun(operands: any[]): cuda.Dtype, cuda.Dtype>
local RULES = {}

function RULES.same(operands)
  local common = promotion.of(operands)
  return common, common
end

function RULES.float(operands)
  local common = promotion.to_float(promotion.of(operands))
  return common, common
end

function RULES.size(operands)
  local common = promotion.of(operands)
  return common, promotion.to_real(common)
end

function RULES.float_size(operands)
  local common = RULES.float(operands)
  return common, promotion.to_real(common)
end

function RULES.truth()
  return "bool", "bool"
end

--- The first operand is a condition.
function RULES.choice(operands)
  return RULES.same { table.unpack(operands, 2) }
end

--- Integers are compared with a Lua number as it is, even one that they could not hold.
function RULES.test(operands)
  local first, second = operands[1], operands[2]
  local number, array = math.type(first) or math.type(second), math.type(first) and second or first
  if number and promotion.is_whole(array.dtype) then
    return number == "float" and "float64" or array.dtype == "uint64" and "uint64" or "int64",
      "bool"
  end
  return promotion.of(operands), "bool"
end

--- A signed integer and a uint64 meet in a float, where unequal ones could compare as equal.
---@param row cuda.math.Row
---@param operands any[]
---@return cuda.math.Function?
local function compare_across_signs(row, operands)
  local first, second = operands[1], operands[2]
  if row[1] ~= "test" or type(first) ~= "userdata" or type(second) ~= "userdata" then
    return nil
  end
  local signed_is_first = second.dtype == "uint64"
  local signed, unsigned = first, second
  if not signed_is_first then
    signed, unsigned = second, first
  end
  if unsigned.dtype ~= "uint64" or core.dtypes[signed.dtype].category ~= "signed" then
    return nil
  end
  local compare = assert(operations.function_for(row, "uint64"))
  return {
    takes = signed_is_first and { "int64", "uint64" } or { "uint64", "int64" },
    gives = { "bool" },
    compute = function(a, b)
      if signed_is_first and a < 0 then
        return compare(0, 1)
      elseif not signed_is_first and b < 0 then
        return compare(1, 0)
      end
      return compare(a, b)
    end,
  }
end

local ADVICE = {
  bool = 'convert them first, as in a:astype("int32")',
  float = 'convert them first, as in a:astype("int32")',
  complex = "take a:real(), a:imag() or a:abs()",
}

---@param call cuda.math.Call
---@param row cuda.math.Row
---@param operands any[]
---@return cuda.math.Function
return function(call, row, operands)
  local typed = compare_across_signs(row, operands)
  if not typed then
    local common, result = RULES[row[1]](operands)
    local compute = operations.function_for(row, promotion.check_computable(call, common))
      or call:refuse(
        "it has no meaning for %s values: %s",
        common,
        ADVICE[core.dtypes[common].category]
      )
    local takes = tables.map(operands, function(_, position)
      return row[1] == "choice" and position == 1 and "bool" or common
    end)
    typed = { compute = compute, takes = takes, gives = { result } }
  end
  typed.label = call.name
  return typed
end
