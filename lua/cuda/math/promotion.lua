--- The dtype in which operands meet. The rules are NumPy's, except that integers give way to any float.
local core = require "cuda.core"

local promotion = {}

local dtypes = core.dtypes

local BREADTH = { bool = 1, signed = 2, unsigned = 2, float = 3, complex = 4 }

--- What a Lua value becomes among arrays that are all of a narrower sort.
local DEFAULTS = { boolean = "bool", integer = "int64", float = "float32", table = "complex64" }

--- How much a dtype's sort can hold: booleans, integers, floats and complex numbers count 1 to 4.
---@param dtype cuda.Dtype
---@return integer
function promotion.breadth(dtype)
  return BREADTH[dtypes[dtype].category]
end

---@param dtype cuda.Dtype
---@return boolean
function promotion.is_whole(dtype)
  return promotion.breadth(dtype) < BREADTH.float
end

--- Whole, and not bool.
---@param dtype cuda.Dtype
---@return boolean
function promotion.is_integer(dtype)
  return promotion.breadth(dtype) == BREADTH.signed
end

--- The 8-bit floats have no arithmetic.
---@param dtype cuda.Dtype
---@return boolean
function promotion.is_only_for_storage(dtype)
  return dtypes[dtype].category == "float" and dtypes[dtype].size == 1
end

---@param a cuda.Dtype
---@param b cuda.Dtype
---@return cuda.Dtype
function promotion.of_pair(a, b)
  if promotion.breadth(a) < promotion.breadth(b) then
    a, b = b, a
  end
  local broad, other = dtypes[a], dtypes[b]
  if broad.category == "complex" then
    return other.precision == dtypes.float64.precision and "complex128" or a
  elseif a == b or promotion.breadth(a) > promotion.breadth(b) then
    return a
  elseif broad.category == other.category and broad.size == other.size then
    return "float32" -- float16 and bfloat16
  elseif broad.category == other.category then
    return broad.size > other.size and a or b
  end
  local function signed_size(info)
    return info.category == "signed" and info.size or 2 * info.size
  end
  local size = math.max(signed_size(broad), signed_size(other))
  return size > 8 and "float64" or "int" .. 8 * size --[[@as cuda.Dtype]]
end

--- The dtype that a Lua value has by itself.
---@param value any
---@return cuda.Dtype?
function promotion.of_value(value)
  return DEFAULTS[math.type(value) or type(value)]
end

local TOTAL_DTYPES = { bool = "int64", signed = "int64", unsigned = "uint64" }

--- The default dtype of a sum or a product, running or not.
---@param dtype cuda.Dtype
---@return cuda.Dtype
function promotion.of_total(dtype)
  return TOTAL_DTYPES[core.dtypes[dtype].category] or dtype
end

--- The dtype that holds a Lua value on its way to a function that takes it `as` some type.
---@param value any
---@param as cuda.ScalarArgument
---@return cuda.Dtype
function promotion.carrier(value, as)
  if type(value) == "boolean" then
    return "bool"
  elseif as == "bool" or as == "number" then
    return type(value) == "table" and "complex128" or "float64"
  end
  return as --[[@as cuda.Dtype]]
end

--- A Lua value counts only where it is of a broader sort than every array.
---@param operands any[] arrays, numbers, booleans and complex elements
---@return cuda.Dtype
function promotion.of(operands)
  local common = "bool"
  for _, operand in ipairs(operands) do
    common = type(operand) == "userdata" and promotion.of_pair(common, operand.dtype) or common
  end
  for _, operand in ipairs(operands) do
    local own = promotion.of_value(operand)
    if own and promotion.breadth(own) > promotion.breadth(common) then
      common = promotion.of_pair(common, own)
    end
  end
  return common
end

--- The dtype in which a float function takes this one.
---@param dtype cuda.Dtype
---@return cuda.Dtype
function promotion.to_float(dtype)
  return promotion.is_whole(dtype) and "float32" or dtype
end

--- The dtype of the parts of a complex one, and any other itself.
---@param dtype cuda.Dtype
---@return cuda.Dtype
function promotion.to_real(dtype)
  return dtypes[dtype].component or dtype
end

--- The dtype in which arithmetic on this one is done.
---@param dtype cuda.Dtype
---@return cuda.Dtype
function promotion.widened(dtype)
  return dtypes[dtype].category == "float" and dtypes[dtype].size < 4 and "float32" or dtype
end

--- The dtype in which elements of two dtypes are compared in a search. Unlike in arithmetic, an
--- integer is not rounded to a narrow float.
---@param a cuda.Dtype
---@param b cuda.Dtype
---@return cuda.Dtype
function promotion.of_search(a, b)
  if promotion.is_whole(a) ~= promotion.is_whole(b) then
    return "float64"
  end
  return promotion.widened(promotion.of_pair(a, b))
end

---@param call cuda.math.Call
---@param dtype cuda.Dtype
---@return cuda.Dtype dtype
function promotion.check_computable(call, dtype)
  if promotion.is_only_for_storage(dtype) then
    call:refuse('%s is only for storage: convert it first, as in a:astype("bfloat16")', dtype)
  end
  return dtype
end

return promotion
