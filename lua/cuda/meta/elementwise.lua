---@meta
-- Made from lua/cuda/math/elementwise/operations.lua by .ci/declarations.lua.

---@class (partial) cuda.Array
local Array = {}

--# Elementwise functions

--- The absolute value.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of real numbers.
function Array:abs(options) end

--- The inverse cosine.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:acos(options) end

--- The inverse hyperbolic cosine.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:acosh(options) end

--- The angle from the positive real axis, in radians.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of real floats: integers and booleans give `float32`.
function Array:angle(options) end

--- The inverse sine.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:asin(options) end

--- The inverse hyperbolic sine.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:asinh(options) end

--- The inverse tangent.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:atan(options) end

--- The inverse hyperbolic tangent.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:atanh(options) end

--- `~a`. Not for complex numbers or floats.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:bitwise_invert(options) end

--- The cube root. Not for complex numbers.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:cbrt(options) end

--- Rounds up. Not for complex numbers.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:ceil(options) end

--- The complex conjugate. Not for booleans.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:conj(options) end

--- The cosine, of radians.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:cos(options) end

--- The hyperbolic cosine.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:cosh(options) end

--- The error function. Not for complex numbers.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:erf(options) end

--- `1 - a:erf()`, accurate for large values. Not for complex numbers.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:erfc(options) end

--- e to this power.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:exp(options) end

--- 2 to this power. Not for complex numbers.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:exp2(options) end

--- `a:exp() - 1`, accurate near 0.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:expm1(options) end

--- Rounds down. Not for complex numbers.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:floor(options) end

--- Whether each element is finite.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:isfinite(options) end

--- Whether each element is infinite.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:isinf(options) end

--- Whether each element is NaN.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:isnan(options) end

--- The logarithm of the size of the gamma function. Not for complex numbers.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:lgamma(options) end

--- The natural logarithm.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:log(options) end

--- The logarithm in base 10.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:log10(options) end

--- `(1 + a):log()`, accurate near 0.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:log1p(options) end

--- The logarithm in base 2.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:log2(options) end

--- Whether each element is 0 or false.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:logical_not(options) end

--- `-a`. Not for booleans.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:negative(options) end

--- A copy. Not for booleans.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:positive(options) end

--- `1 / a`.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:reciprocal(options) end

--- Rounds to the nearest whole number, and a half to the even one. Not for booleans.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:round(options) end

--- `1 / a:sqrt()`. Not for complex numbers.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:rsqrt(options) end

--- `1 / (1 + (-a):exp())`. Not for complex numbers.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:sigmoid(options) end

--- -1, 0 or 1, or for a complex number that of size 1 in its direction. Not for booleans.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:sign(options) end

--- Whether each element is negative, as -0.0 is. Not for complex numbers.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:signbit(options) end

--- The sine, of radians.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:sin(options) end

--- The hyperbolic sine.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:sinh(options) end

--- The square root.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:sqrt(options) end

--- `a * a`. Not for booleans.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:square(options) end

--- The tangent, of radians.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:tan(options) end

--- The hyperbolic tangent.
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:tanh(options) end

--- Rounds towards 0. Not for complex numbers.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:trunc(options) end

--- `a + other`.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:add(other, options) end

--- The angle of the point whose y is `a` and whose x is `other`. Not for complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:atan2(other, options) end

--- `a & other`. Not for complex numbers or floats.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:bitwise_and(other, options) end

--- `a << other`. A negative count gives 0. Not for booleans, complex numbers or floats.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:bitwise_left_shift(other, options) end

--- `a | other`. Not for complex numbers or floats.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:bitwise_or(other, options) end

--- `a >> other`, which keeps the sign. Not for booleans, complex numbers or floats.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:bitwise_right_shift(other, options) end

--- `a ~ other`. Not for complex numbers or floats.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:bitwise_xor(other, options) end

--- The size of `a` with the sign of `other`. Not for complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:copysign(other, options) end

--- `a / other`.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:divide(other, options) end

--- Whether `a` equals `other`. The operator `==` tells only if two arrays are one object.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:eq(other, options) end

--- `a // other`. An integer division by zero raises. Not for booleans or complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:floor_divide(other, options) end

--- Whether `a` is at least `other`. Not for complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:ge(other, options) end

--- Whether `a` is greater than `other`. Not for complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:gt(other, options) end

--- `(a ^ 2 + other ^ 2):sqrt()`, without overflow on the way. Not for complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:hypot(other, options) end

--- Whether `a` is at most `other`. Not for complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:le(other, options) end

--- `(a:exp() + other:exp()):log()`, without overflow on the way. Not for complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:logaddexp(other, options) end

--- Whether both are true. As in NumPy, a number is true unless it is 0.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:logical_and(other, options) end

--- Whether either is true.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:logical_or(other, options) end

--- Whether just one is true.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:logical_xor(other, options) end

--- Whether `a` is less than `other`. Not for complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:lt(other, options) end

--- The larger of the two, or NaN if either is. Not for complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:maximum(other, options) end

--- The smaller of the two, or NaN if either is. Not for complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:minimum(other, options) end

--- `a * other`.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:multiply(other, options) end

--- Whether `a` differs from `other`.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of dtype `bool`.
function Array:ne(other, options) end

--- The next value of the dtype towards `other`. Not for complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:nextafter(other, options) end

--- `a ^ other`.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array # Of floats: integers and booleans give `float32`.
function Array:pow(other, options) end

--- `a % other`, which has the sign of `other`. Not for booleans or complex numbers.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:remainder(other, options) end

--- `a - other`. Not for booleans.
---@param other cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:subtract(other, options) end
