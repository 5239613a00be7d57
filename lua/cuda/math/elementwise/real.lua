--- NumPy's arithmetic where it is not Lua's, in the Lua that the translator takes.
local gpu = require "cuda.gpu"

local abs, ult = math.abs, math.ult

---@alias cuda.math.Binary fun(a: number, b: number): number

local real = {}

local BY_ZERO = "integer division by zero"

--- Unlike floor(a / b), this agrees with the remainder.
---@type cuda.math.Binary
function real.floor_divide(a, b)
  if b == 0 then
    return a / b
  end
  local rest = math.fmod(a, b)
  local quotient = (a - rest) / b
  if rest ~= 0 and (b < 0) ~= (rest < 0) then
    quotient = quotient - 1
  end
  return quotient == 0 and gpu.copysign(quotient, a / b) or gpu.round(quotient)
end

---@type cuda.math.Binary
function real.remainder(a, b)
  local rest = a % b
  return rest == 0 and gpu.copysign(rest, b) or rest
end

--- Beside a far smaller number, CUDA's own would round the largest one up to infinity.
---@type cuda.math.Binary
function real.hypot(a, b)
  a, b = abs(a), abs(b)
  return b <= a * 2 ^ -27 and a or a <= b * 2 ^ -27 and b or gpu.hypot(a, b)
end

local LOG2_E = 1 / math.log(2)

--- Rounding the product in float32 costs under a hundredth of a 16-bit float's last place, and spares half
--- the instructions.
---@param dtype cuda.core.Dtype
---@return fun(a: number): number
function real.narrow_exp(dtype)
  return dtype.size == 2 and function(a)
    return gpu.exp2(a * LOG2_E)
  end or math.exp
end

---@type cuda.math.Binary
function real.integer_divide(a, b)
  assert(b ~= 0, BY_ZERO)
  return a // b
end

---@type cuda.math.Binary
function real.integer_remainder(a, b)
  assert(b ~= 0, BY_ZERO)
  return a % b
end

--- A uint64 is a Lua integer with the same bits.
---@type cuda.math.Binary
function real.unsigned_divide(a, b)
  assert(b ~= 0, BY_ZERO)
  local quotient = b > 0 and (a >> 1) // b << 1 or 0
  return ult(a - quotient * b, b) and quotient or quotient + 1
end

---@type cuda.math.Binary
function real.unsigned_remainder(a, b)
  return a - real.unsigned_divide(a, b) * b
end

---@type cuda.math.Binary
function real.shift_right(a, count)
  count = ult(count, 63) and count or 63
  return a < 0 and ~(~a >> count) or a >> count
end

---@type cuda.math.Binary
function real.maximum(a, b)
  return (a > b or a ~= a) and a or b
end

---@type cuda.math.Binary
function real.minimum(a, b)
  return (a < b or a ~= a) and a or b
end

---@type cuda.math.Binary
function real.unsigned_maximum(a, b)
  return ult(a, b) and b or a
end

---@type cuda.math.Binary
function real.unsigned_minimum(a, b)
  return ult(a, b) and a or b
end

---@param a boolean
---@param b boolean
---@return boolean
function real.either(a, b)
  return a or b
end

---@param a boolean
---@param b boolean
---@return boolean
function real.both(a, b)
  return a and b
end

---@type cuda.math.Binary
function real.logaddexp(a, b)
  return real.maximum(a, b) + gpu.log1p(a == b and 1.0 or math.exp(-abs(a - b)))
end

--- For a dtype narrower than a Lua float. It steps by between a half and one and a half units in the
--- last place, so that rounding to the dtype gives the neighbour.
---@param dtype cuda.core.Dtype
---@return cuda.math.Binary
function real.nextafter_in(dtype)
  local largest_exponent = (1 << 8 * dtype.size - dtype.precision - 1) - 1
  local unit = 2.0 ^ -dtype.precision
  local least, most = 4 * unit / 2.0 ^ largest_exponent, (2 - 2 * unit) * 2.0 ^ largest_exponent
  return function(from, towards)
    local a, b = gpu.float64(from), gpu.float64(towards)
    if not (a < b or a > b) then
      return a == b and b or a + b
    end
    local step = math.max(abs(a) * 1.25 * unit, least)
    local moved = gpu.isinf(a) and gpu.copysign(most, a) or a + gpu.copysign(step, b - a)
    return moved == 0 and gpu.copysign(moved, a) or moved
  end
end

return real
