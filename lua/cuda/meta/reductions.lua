---@meta

---@class (partial) cuda
local cuda = {}

---@class (partial) cuda.Array
local Array = {}

--# Reductions

--- With no axis, `keepdims` or `out`, a reduction gives a Lua value, and so waits for it. Otherwise it
--- gives an array, and does not wait.
---@class cuda.ReductionOptions
---@field axis? integer|integer[] # Those to fold away. Default: all.
---@field keepdims? boolean # Leaves them with an extent of 1, so that the result broadcasts against the array.
---@field dtype? cuda.Dtype # For `sum`, `prod` and `reduce`: what the elements are converted to, and the result's.
---@field correction? number # For `var` and `std`: is taken from the count in the divisor. Default: 0.
---@field out? cuda.Array # Gets the result, and is returned.

--- The sum. Booleans and integers give int64 or uint64, and 16-bit floats are added in float32.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:sum(axis, options) end

--- The product, with the dtype that a sum has.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:prod(axis, options) end

--- The least element, or NaN if there is one. There must be an element.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:min(axis, options) end

--- The greatest element, or NaN if there is one. There must be an element.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:max(axis, options) end

--- The position of the first least element or NaN. Over several axes it is a flat one, as in `a[i]`.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:argmin(axis, options) end

--- The position of the first greatest element or NaN. Over several axes it is a flat one, as in `a[i]`.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:argmax(axis, options) end

--- The mean. Integers and booleans give float32.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:mean(axis, options) end

--- The variance: the mean squared distance from the mean.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:var(axis, options) end

--- The standard deviation: the square root of the variance.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:std(axis, options) end

--- Whether some element is true or not 0.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:any(axis, options) end

--- Whether every element is true or not 0.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:all(axis, options) end

--- How many elements are true or not 0.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:count_nonzero(axis, options) end

--- Folds the elements, in order, with a function in the language of kernels. Its upvalues are read on every
--- call. Integers give int64, or float64 with a float for `initial`.
---@param combine function # Joins two values. It must be associative, as it also joins partial results.
---@param initial number|boolean # Is joined once, before the first element.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any
function Array:reduce(combine, initial, axis, options) end
