---@meta

---@class (partial) cuda.Array
local Array = {}

--# Running totals

--- For `cumsum`, `cumprod` and `scan`.
---@class cuda.ScanOptions
---@field axis? integer # Default: the flat array, which gives a result of one axis.
---@field dtype? cuda.Dtype # Of the result. The elements are converted to it first, as by `astype`.
---@field out? cuda.Array # Gets the result, and is returned. It may be the array itself.

--- The running sums along an axis. Booleans and integers give `int64`, or `uint64` if they are unsigned, and
--- 16-bit floats are added in `float32`. Every run gives the same bits.
---@param axis? integer|cuda.ScanOptions # Default: the flat array. Or the options.
---@param options? cuda.ScanOptions
---@return cuda.Array
function Array:cumsum(axis, options) end

--- The running products along an axis, with the dtypes of `cumsum`.
---@param axis? integer|cuda.ScanOptions # Default: the flat array. Or the options.
---@param options? cuda.ScanOptions
---@return cuda.Array
function Array:cumprod(axis, options) end

--- The running results of a function along an axis: the first element, then `combine` of that and the
--- second, and so on. The function and the dtype follow the rules of `reduce`. It need not be commutative.
---@param combine fun(earlier: any, later: any): any # Associative, as it also joins partial results.
---@param axis? integer|cuda.ScanOptions # Default: the flat array. Or the options.
---@param options? cuda.ScanOptions
---@return cuda.Array
function Array:scan(combine, axis, options) end

--- Each element less the one before it along an axis, which gets shorter by one. For booleans, whether
--- the two differ.
---@param options? cuda.DiffOptions
---@return cuda.Array
function Array:diff(options) end

--- For `diff`.
---@class cuda.DiffOptions
---@field axis? integer # Default: the last.
---@field n? integer # How many times to take differences. Default 1.
---@field out? cuda.Array # Gets the result, and is returned.
