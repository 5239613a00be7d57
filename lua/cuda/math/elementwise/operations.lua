--- The elementwise operations. This table is all that there is of each: the GPU gets its function
--- translated, the host runs it, and .ci/declarations.lua writes its entry for the reference.
local complex = require "cuda.math.elementwise.complex"
local core = require "cuda.core"
local gpu = require "cuda.gpu"
local real = require "cuda.math.elementwise.real"

--- A row is a rule of rules.lua, a description, and the function for integers and floats. A sort of
--- dtype may have a function of its own, and one that has none is refused. `uint64` falls back on
--- `integer`, and `narrow` makes the function for a float of 32 bits or fewer.
---@class cuda.math.Row
---@field [1] string
---@field [2] string
---@field [3] function?
---@field bool function?
---@field integer function?
---@field uint64 function?
---@field float function?
---@field narrow (fun(dtype: cuda.core.Dtype): function)?
---@field complex function?

local operations = {}

local ult = math.ult

-- stylua: ignore start
local function itself(a) return a end
local function never() return false end
local function always() return true end
local function equal(a, b) return a == b end
local function differ(a, b) return a ~= b end
local function opposite(a) return not a end
local function choose(holds, a, b) if holds then return a end return b end

---@param maximum function
---@param minimum function
---@return function
local function clipping(maximum, minimum)
  return function(a, low, high) return minimum(maximum(a, low), high) end
end

---@type table<string, cuda.math.Row>
operations.unary = {
  positive = { "same", "A copy.", itself, complex = function(x, y) return x, y end },
  negative = { "same", "`-a`.", function(a) return -a end, complex = function(x, y) return -x, -y end },
  abs = { "size", "The absolute value.", math.abs, bool = itself, uint64 = itself, complex = real.hypot },
  sign = { "same", "-1, 0 or 1, or for a complex number that of size 1 in its direction.",
    float = function(a) return a == 0 and 0.0 or a == a and gpu.copysign(1.0, a) or a end,
    integer = function(a) return a > 0 and 1 or a < 0 and -1 or 0 end,
    uint64 = function(a) return a ~= 0 and 1 or 0 end, complex = complex.sign },
  conj = { "same", "The complex conjugate.", itself, complex = function(x, y) return x, -y end },
  angle = { "float_size", "The angle from the positive real axis, in radians.",
    function(a) return math.atan(0.0, a) end, complex = function(x, y) return math.atan(y, x) end },
  square = { "same", "`a * a`.", function(a) return a * a end,
    complex = function(x, y) return complex.multiply(x, y, x, y) end },
  reciprocal = { "float", "`1 / a`.", function(a) return 1 / a end,
    complex = function(x, y) return complex.divide(1.0, 0.0, x, y) end },
  floor = { "same", "Rounds down.", float = function(a) return a // 1 end, integer = itself, bool = itself },
  ceil = { "same", "Rounds up.", float = function(a) return -(-a // 1) end, integer = itself, bool = itself },
  trunc = { "same", "Rounds towards 0.", float = gpu.trunc, integer = itself, bool = itself },
  round = { "same", "Rounds to the nearest whole number, and a half to the even one.", float = gpu.round,
    integer = itself, complex = function(x, y) return gpu.round(x), gpu.round(y) end },
  sqrt = { "float", "The square root.", math.sqrt, complex = complex.sqrt },
  rsqrt = { "float", "`1 / a:sqrt()`.", gpu.rsqrt },
  cbrt = { "float", "The cube root.", gpu.cbrt },
  exp = { "float", "e to this power.", math.exp, narrow = real.narrow_exp, complex = complex.exp },
  exp2 = { "float", "2 to this power.", gpu.exp2 },
  expm1 = { "float", "`a:exp() - 1`, accurate near 0.", gpu.expm1, complex = complex.expm1 },
  log = { "float", "The natural logarithm.", math.log, complex = complex.log },
  log1p = { "float", "`(1 + a):log()`, accurate near 0.", gpu.log1p, complex = complex.log1p },
  log2 = { "float", "The logarithm in base 2.", gpu.log2, complex = complex.log_in_base(2) },
  log10 = { "float", "The logarithm in base 10.", gpu.log10, complex = complex.log_in_base(10) },
  sin = { "float", "The sine, of radians.", math.sin, complex = complex.turned(complex.sinh) },
  cos = { "float", "The cosine, of radians.", math.cos, complex = function(x, y) return complex.cosh(-y, x) end },
  tan = { "float", "The tangent, of radians.", math.tan, complex = complex.turned(complex.tanh) },
  asin = { "float", "The inverse sine.", math.asin, complex = complex.asin },
  acos = { "float", "The inverse cosine.", math.acos, complex = complex.acos },
  atan = { "float", "The inverse tangent.", math.atan, complex = complex.turned(complex.atanh) },
  sinh = { "float", "The hyperbolic sine.", gpu.sinh, complex = complex.sinh },
  cosh = { "float", "The hyperbolic cosine.", gpu.cosh, complex = complex.cosh },
  tanh = { "float", "The hyperbolic tangent.", gpu.tanh, complex = complex.tanh },
  asinh = { "float", "The inverse hyperbolic sine.", gpu.asinh, complex = complex.turned(complex.asin) },
  acosh = { "float", "The inverse hyperbolic cosine.", gpu.acosh, complex = complex.acosh },
  atanh = { "float", "The inverse hyperbolic tangent.", gpu.atanh, complex = complex.atanh },
  erf = { "float", "The error function.", gpu.erf },
  erfc = { "float", "`1 - a:erf()`, accurate for large values.", gpu.erfc },
  lgamma = { "float", "The logarithm of the size of the gamma function.", gpu.lgamma },
  sigmoid = { "float", "`1 / (1 + (-a):exp())`.", function(a) return 1 / (1 + math.exp(-a)) end },
  isnan = { "test", "Whether each element is NaN.", float = gpu.isnan, integer = never, bool = never,
    complex = function(x, y) return x ~= x or y ~= y end },
  isinf = { "test", "Whether each element is infinite.", float = gpu.isinf, integer = never, bool = never,
    complex = function(x, y) return gpu.isinf(x) or gpu.isinf(y) end },
  isfinite = { "test", "Whether each element is finite.", float = gpu.isfinite, integer = always, bool = always,
    complex = function(x, y) return gpu.isfinite(x) and gpu.isfinite(y) end },
  signbit = { "test", "Whether each element is negative, as -0.0 is.", float = gpu.signbit,
    integer = function(a) return a < 0 end, uint64 = never, bool = never },
  logical_not = { "truth", "Whether each element is 0 or false.", bool = opposite },
  bitwise_invert = { "same", "`~a`.", integer = function(a) return ~a end, bool = opposite },
}

---@type table<string, cuda.math.Row>
operations.binary = {
  add = { "same", "`a + other`.", function(a, b) return a + b end, bool = real.either,
    complex = function(x, y, u, v) return x + u, y + v end },
  subtract = { "same", "`a - other`.", function(a, b) return a - b end,
    complex = function(x, y, u, v) return x - u, y - v end },
  multiply = { "same", "`a * other`.", function(a, b) return a * b end, bool = real.both, complex = complex.multiply },
  divide = { "float", "`a / other`.", function(a, b) return a / b end, complex = complex.divide },
  floor_divide = { "same", "`a // other`. An integer division by zero raises.", float = real.floor_divide,
    integer = real.integer_divide, uint64 = real.unsigned_divide },
  remainder = { "same", "`a % other`, which has the sign of `other`.", float = real.remainder,
    integer = real.integer_remainder, uint64 = real.unsigned_remainder },
  pow = { "float", "`a ^ other`.", function(a, b) return a ^ b end, complex = complex.power },
  maximum = { "same", "The larger of the two, or NaN if either is.", real.maximum, bool = real.either,
    uint64 = real.unsigned_maximum },
  minimum = { "same", "The smaller of the two, or NaN if either is.", real.minimum, bool = real.both,
    uint64 = real.unsigned_minimum },
  atan2 = { "float", "The angle of the point whose y is `a` and whose x is `other`.", math.atan },
  hypot = { "float", "`(a ^ 2 + other ^ 2):sqrt()`, without overflow on the way.", real.hypot },
  copysign = { "float", "The size of `a` with the sign of `other`.", gpu.copysign },
  logaddexp = { "float", "`(a:exp() + other:exp()):log()`, without overflow on the way.", real.logaddexp },
  nextafter = { "float", "The next value of the dtype towards `other`.", gpu.nextafter, narrow = real.nextafter_in },
  eq = { "test", "Whether `a` equals `other`. The operator `==` tells only if two arrays are one object.", equal,
    bool = equal, complex = function(x, y, u, v) return x == u and y == v end },
  ne = { "test", "Whether `a` differs from `other`.", differ, bool = differ,
    complex = function(x, y, u, v) return x ~= u or y ~= v end },
  lt = { "test", "Whether `a` is less than `other`.", function(a, b) return a < b end, uint64 = ult,
    bool = function(a, b) return b and not a end },
  le = { "test", "Whether `a` is at most `other`.", function(a, b) return a <= b end,
    uint64 = function(a, b) return not ult(b, a) end, bool = function(a, b) return b or not a end },
  gt = { "test", "Whether `a` is greater than `other`.", function(a, b) return a > b end,
    uint64 = function(a, b) return ult(b, a) end, bool = function(a, b) return a and not b end },
  ge = { "test", "Whether `a` is at least `other`.", function(a, b) return a >= b end,
    uint64 = function(a, b) return not ult(a, b) end, bool = function(a, b) return a or not b end },
  logical_and = { "truth", "Whether both are true. As in NumPy, a number is true unless it is 0.", bool = real.both },
  logical_or = { "truth", "Whether either is true.", bool = real.either },
  logical_xor = { "truth", "Whether just one is true.", bool = differ },
  bitwise_and = { "same", "`a & other`.", integer = function(a, b) return a & b end, bool = real.both },
  bitwise_or = { "same", "`a | other`.", integer = function(a, b) return a | b end, bool = real.either },
  bitwise_xor = { "same", "`a ~ other`.", integer = function(a, b) return a ~ b end, bool = differ },
  bitwise_left_shift = { "same", "`a << other`. A negative count gives 0.",
    integer = function(a, count) return count >= 0 and a << count or 0 end },
  bitwise_right_shift = { "same", "`a >> other`, which keeps the sign.", integer = real.shift_right,
    uint64 = function(a, count) return count >= 0 and a >> count or 0 end },
}

--- Those that operators.lua gives a calling form of their own.
---@type table<string, cuda.math.Row>
operations.special = {
  clip = { "same", "", clipping(real.maximum, real.minimum), bool = clipping(real.either, real.both),
    uint64 = clipping(real.unsigned_maximum, real.unsigned_minimum) },
  where = { "choice", "", choose, bool = choose,
    complex = function(holds, x, y, u, v) return choose(holds, x, u), choose(holds, y, v) end },
}
-- stylua: ignore end

---@type table<cuda.math.Row, table<cuda.Dtype, function>>
local narrowed = setmetatable({}, { __mode = "k" })

--- The row's function for operands of a dtype, if it has one. Any table of such fields will do.
---@param row table
---@param dtype cuda.Dtype
---@return function?
function operations.function_for(row, dtype)
  local info = core.dtypes[dtype]
  if info.category == "bool" or info.category == "complex" then
    return row[info.category]
  elseif info.category ~= "float" then
    return dtype == "uint64" and row.uint64 or row.integer or row[3]
  elseif row.narrow and info.size < 8 then
    narrowed[row] = narrowed[row] or {}
    narrowed[row][dtype] = narrowed[row][dtype] or row.narrow(info)
    return narrowed[row][dtype]
  end
  return row.float or row[3]
end

return operations
