--- Complex arithmetic on pairs of floats, in the Lua that the translator takes.
local gpu = require "cuda.gpu"

local abs, cos, exp, log, sin, sqrt = math.abs, math.cos, math.exp, math.log, math.sin, math.sqrt
local copysign, hypot = gpu.copysign, gpu.hypot

---@alias cuda.math.ComplexUnary fun(x: number, y: number): number, number
---@alias cuda.math.ComplexBinary fun(x: number, y: number, u: number, v: number): number, number

local complex = {}

--- A product in which 0 wins over an infinity, so that a real argument gives a real result.
---@param size number
---@param factor number
---@return number
local function scaled(size, factor)
  return factor == 0 and factor * copysign(1.0, size) or size * factor
end

---@type cuda.math.ComplexBinary
function complex.multiply(x, y, u, v)
  return x * u - y * v, x * v + y * u
end

--- By Smith's method, which overflows only if the result does.
---@type cuda.math.ComplexBinary
function complex.divide(x, y, u, v)
  if u == 0 and v == 0 then
    return x / abs(u), y / abs(u)
  elseif abs(u) >= abs(v) then
    local ratio = v / u
    local size = u + v * ratio
    return (x + y * ratio) / size, (y - x * ratio) / size
  end
  local ratio = u / v
  local size = v + u * ratio
  return (x * ratio + y) / size, (y * ratio - x) / size
end

---@type cuda.math.ComplexUnary
function complex.sign(x, y)
  local size = hypot(x, y)
  if size == 0 then
    return 0.0, 0.0
  end
  return x / size, y / size
end

---@type cuda.math.ComplexUnary
function complex.sqrt(x, y)
  if x == 0 and y == 0 or gpu.isinf(y) then
    return abs(y), y
  end
  local scale = abs(x) + abs(y) < 1 and 2 ^ 27 or 0.5 -- so the sum neither vanishes nor overflows
  local u, v = x * scale * scale, y * scale * scale
  local larger = sqrt((abs(u) + hypot(u, v)) / 2) / scale
  local smaller = abs(y) / (2 * larger)
  if x >= 0 then
    return larger, copysign(smaller, y)
  end
  return smaller, copysign(larger, y)
end

---@type cuda.math.ComplexUnary
function complex.exp(x, y)
  return exp(x) * cos(y), scaled(exp(x), sin(y))
end

---@type cuda.math.ComplexUnary
function complex.expm1(x, y)
  return gpu.expm1(x) * cos(y) - 2 * sin(y / 2) ^ 2, scaled(exp(x), sin(y))
end

--- Near 1, the digits that matter are those of `excess`, which is x - 1.
---@param x number
---@param excess number
---@param y number
---@return number
local function log_of_size(x, excess, y)
  if abs(excess) < 0.5 and abs(y) < 0.5 then
    return gpu.log1p(excess * (2 + excess) + y * y) / 2
  end
  return log(hypot(x, y))
end

---@type cuda.math.ComplexUnary
function complex.log(x, y)
  return log_of_size(x, x - 1, y), math.atan(y, x)
end

---@type cuda.math.ComplexUnary
function complex.log1p(x, y)
  return log_of_size(1 + x, x, y), math.atan(y, 1 + x)
end

---@param base number
---@return cuda.math.ComplexUnary
function complex.log_in_base(base)
  local factor = 1 / log(base)
  return function(x, y)
    local u, v = complex.log(x, y)
    return u * factor, v * factor
  end
end

---@type cuda.math.ComplexBinary
function complex.power(x, y, u, v)
  if u == 0 and v == 0 then
    return 1.0, 0.0
  elseif x == 0 and y == 0 and u > 0 then
    return 0.0, 0.0
  end
  local size, angle = complex.log(x, y)
  return complex.exp(complex.multiply(size, angle, u, v))
end

---@type cuda.math.ComplexUnary
function complex.sinh(x, y)
  return gpu.sinh(x) * cos(y), scaled(gpu.cosh(x), sin(y))
end

---@type cuda.math.ComplexUnary
function complex.cosh(x, y)
  return gpu.cosh(x) * cos(y), scaled(gpu.sinh(x), sin(y))
end

--- This and the inverse functions follow Kahan's formulas, which keep their accuracy near the cuts.
---@type cuda.math.ComplexUnary
function complex.tanh(x, y)
  if abs(x) > 20 then
    return copysign(1.0, x), 4 * sin(y) * cos(y) * exp(-2 * abs(x))
  end
  local tangent, sine = math.tan(y), gpu.sinh(x)
  local secant_squared = 1 + tangent * tangent
  local size = 1 + secant_squared * sine * sine
  return secant_squared * sqrt(1 + sine * sine) * sine / size, tangent / size
end

---@type cuda.math.ComplexUnary
function complex.asin(x, y)
  local a, b = complex.sqrt(1 - x, -y)
  local c, d = complex.sqrt(1 + x, y)
  return math.atan(x, a * c - b * d), gpu.asinh(a * d - b * c)
end

---@type cuda.math.ComplexUnary
function complex.acos(x, y)
  local a, b = complex.sqrt(1 - x, -y)
  local c, d = complex.sqrt(1 + x, y)
  return 2 * math.atan(a, c), gpu.asinh(c * b - d * a)
end

---@type cuda.math.ComplexUnary
function complex.acosh(x, y)
  local a, b = complex.sqrt(x - 1, y)
  local c, d = complex.sqrt(x + 1, y)
  return gpu.asinh(a * c + b * d), 2 * math.atan(b, c)
end

---@type cuda.math.ComplexUnary
function complex.atanh(x, y)
  local a, b = complex.log1p(x, y)
  local c, d = complex.log1p(-x, -y)
  return (a - c) / 2, (b - d) / 2
end

--- From f to -i f(iz), as from sinh to sin.
---@param hyperbolic cuda.math.ComplexUnary
---@return cuda.math.ComplexUnary
function complex.turned(hyperbolic)
  return function(x, y)
    local u, v = hyperbolic(-y, x)
    return v, -u
  end
end

return complex
