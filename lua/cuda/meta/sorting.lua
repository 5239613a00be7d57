---@meta

---@class (partial) cuda.Array
local Array = {}

--# Sorting and searching

--- A sorted copy. Equal elements keep their order, -0 equals 0, and NaN comes last in either direction.
--- Complex numbers have no order, and are refused.
---@param axis? integer|cuda.SortOptions # Default: the last. Or the options.
---@param options? cuda.SortOptions
---@return cuda.Array
function Array:sort(axis, options) end

--- For each place in the result of `sort`, the index along the axis of the element that goes there.
---@param axis? integer|cuda.SortOptions # Default: the last. Or the options.
---@param options? cuda.SortOptions
---@return cuda.Array # `int64`, counted from 1.
function Array:argsort(axis, options) end

--- For `sort` and `argsort`.
---@class cuda.SortOptions
---@field axis? integer # Default: the last.
---@field descending? boolean # Puts the largest first.
---@field out? cuda.Array # Gets the result, and is returned. It may be the array itself.

--- The `k` largest elements along an axis, largest first, and their indices. They are the first `k` of a
--- descending `sort` and `argsort`, so the earliest of equal elements wins, and NaN is chosen last.
---@param k integer # From 0 to the length of the axis.
---@param axis? integer|cuda.TopkOptions # Default: the last. Or the options.
---@param options? cuda.TopkOptions
---@return cuda.Array values
---@return cuda.Array indices # `int64`, counted from 1.
function Array:topk(k, axis, options) end

--- For `topk`.
---@class cuda.TopkOptions
---@field axis? integer # Default: the last.
---@field largest? boolean # False gives the smallest, smallest first. Default true.

--- The index at which each value would be inserted to keep this array sorted, from 1 to `#a + 1`. The
--- array has one axis and ascends, which is not checked. An integer and a float are compared in `float64`.
---@param values cuda.Array|number|boolean
---@param options? cuda.SearchOptions
---@return cuda.Array|integer # `int64`, in the shape of `values`; for a Lua value, a Lua integer, which waits.
function Array:searchsorted(values, options) end

--- For `searchsorted`.
---@class cuda.SearchOptions
---@field side? "left"|"right" # Before the elements that equal a value, or after them. Default `"left"`.
---@field out? cuda.Array # Gets the result, and is returned.

--- How many of the elements lie in each bin. A bin includes its lower edge, and the last its upper edge too.
--- NaN, and whatever is outside the edges, is not counted.
---@param bins integer|cuda.Array # A count of equal bins, up to 2^30, or the edges in ascending order.
---@param options? cuda.HistogramOptions
---@return cuda.Array counts # `int64`.
---@return cuda.Array edges # For a count: `float64`, or `float32` if the elements are floats of 32 bits or fewer.
function Array:histogram(bins, options) end

--- For `histogram`.
---@class cuda.HistogramOptions
---@field range? number[] # `{ low, high }`, for a count of bins. Default: that of the elements, if it is finite.
