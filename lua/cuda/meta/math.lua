---@meta

---@class (partial) cuda
local cuda = {}

---@class (partial) cuda.Array
local Array = {}

--# Array math

--- What elementwise math takes. Arrays broadcast, and a Lua value takes the dtype of the arrays that
--- it meets, unless that cannot hold its sort: a float with integers gives `float32`.
---@alias cuda.Operand cuda.Array|number|boolean|cuda.Complex

--- Where an operation puts its result.
---@class cuda.ResultOptions
---@field out? cuda.Array # Gets the result, converted as in an assignment, and is returned. It may be an operand.

--- `a` where the condition holds, and `b` elsewhere.
---@param condition cuda.Operand # A number holds unless it is 0.
---@param a cuda.Operand
---@param b cuda.Operand
---@param options? cuda.ResultOptions
---@return cuda.Array
function cuda.where(condition, a, b, options) end

--- Limits each element to a range. It needs at least one of the two ends.
---@param low? cuda.Operand # Nil for no limit.
---@param high? cuda.Operand # Nil for no limit. Where it is below `low`, it wins.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:clip(low, high, options) end

--- Calls a function on the elements at each position of some real arrays, which broadcast. It is in the
--- language of kernels, and its upvalues are read on every call. A boolean result gives a `bool` array, an
--- integer an `int64` one, and a float one of the float operands' dtype, or else `float32`.
---@param compute function # Takes one value from each operand. Each of its results makes an array.
---@param ... cuda.Operand|cuda.MapOptions # Up to 64 arrays, numbers and booleans, and then maybe options.
---@return cuda.Array ...
function cuda.map(compute, ...) end

--- For `cuda.map`.
---@class cuda.MapOptions
---@field dtype? cuda.Dtype # Of the results, which must fit it. Default: that of `out`, if there is one.
---@field out? cuda.Array # Gets the result, and is returned.
