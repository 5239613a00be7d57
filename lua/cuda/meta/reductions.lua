---@meta

---@class (partial) cuda.Array
local Array = {}

--# Reductions

--- For the reductions. With no axis, `keepdims` or `out`, one gives a Lua value, and so waits for it.
--- Otherwise it gives an array, and does not wait.
---@class cuda.ReductionOptions
---@field axis? integer|integer[] # The axes to reduce. Default: all.
---@field keepdims? boolean # Leaves them with an extent of 1, so that the result broadcasts against the array.
---@field dtype? cuda.Dtype # Only `sum`, `prod` and `reduce`. Of the result; the elements are converted to it first.
---@field correction? number # Only `var` and `std`. The divisor is the count less this. Default 0.
---@field out? cuda.Array # Gets the result, and is returned.

--- The sum. Booleans and integers give `int64` or `uint64`, and 16-bit floats are added in `float32`.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:sum(axis, options) end

--- The product, with the dtypes of `sum`.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:prod(axis, options) end

--- The least element, or NaN if any is NaN. An empty array is refused.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:min(axis, options) end

--- The greatest element, or NaN if any is NaN. An empty array is refused.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:max(axis, options) end

--- The position of the first least element or NaN. Over several axes it is a flat one, as in `a[i]`.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:argmin(axis, options) end

--- The position of the first greatest element or NaN. Over several axes it is a flat one, as in `a[i]`.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:argmax(axis, options) end

--- The mean. Integers and booleans give `float32`.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:mean(axis, options) end

--- The variance: the mean squared distance from the mean.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:var(axis, options) end

--- The standard deviation: the square root of the variance.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:std(axis, options) end

--- Whether some element is true or not 0.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:any(axis, options) end

--- Whether every element is true or not 0.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:all(axis, options) end

--- How many elements are true or not 0.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:count_nonzero(axis, options) end

--- Folds the elements, in order, with a function in the language of kernels. Its upvalues are read on every
--- call. Integers give `int64`, or `float64` with a float for `initial`.
---@param combine function # Joins two values. It must be associative, as it also joins partial results.
---@param initial number|boolean # Is joined once, before the first element.
---@param axis? integer|cuda.ReductionOptions # Or the options.
---@param options? cuda.ReductionOptions
---@return any # An array, or with no axis a Lua value.
function Array:reduce(combine, initial, axis, options) end
