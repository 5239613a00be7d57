--- The elementwise operations that are not plain methods: Lua's operators, cuda.where and clip.
local elementwise = require "cuda.math.elementwise"
local errors = require "cuda.support.errors"
local operations = require "cuda.math.elementwise.operations"
local tables = require "cuda.support.tables"

local methods = elementwise.methods

--- Operators go by the names of their events.
local operators = {
  add = methods.add,
  sub = methods.subtract,
  mul = methods.multiply,
  div = methods.divide,
  idiv = methods.floor_divide,
  mod = methods.remainder,
  band = methods.bitwise_and,
  bor = methods.bitwise_or,
  bxor = methods.bitwise_xor,
  shl = methods.bitwise_left_shift,
  shr = methods.bitwise_right_shift,
  where = elementwise.define("where", 3, operations.special.where),
}

-- Lua passes a unary operator's operand twice.
for event, method in pairs { unm = methods.negative, bnot = methods.bitwise_invert } do
  operators[event] = function(a)
    return method(a)
  end
end

local squared = elementwise.define("pow", 1, tables.merged(operations.unary.square, { "float" }))

--- `a ^ 2` is common, and a product is far faster than the general power.
---@param a any
---@param b any
---@return cuda.Array
function operators.pow(a, b)
  return b == 2 and squared(a) or methods.pow(a, b)
end

function operators.lt()
  errors.raise "arrays cannot be compared with <, <=, > or >=: write a:lt(b), a:le(b), a:gt(b) or a:ge(b)"
end
operators.le = operators.lt

local clip = elementwise.define("clip", 3, operations.special.clip)
local clip_below = elementwise.define("clip", 2, operations.binary.maximum)
local clip_above = elementwise.define("clip", 2, operations.binary.minimum)

---@param a cuda.Array
---@param low any
---@param high any
---@param ... any
---@return cuda.Array
function operators.clip(a, low, high, ...)
  if low == nil and high == nil then
    errors.raise "clip: expected a lower bound, an upper bound or both"
  elseif high == nil then
    return clip_below(a, low, ...)
  elseif low == nil then
    return clip_above(a, high, ...)
  end
  return clip(a, low, high, ...)
end

return operators
