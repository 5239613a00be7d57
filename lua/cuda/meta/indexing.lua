---@meta

---@class (partial) cuda.Array
local Array = {}

--# Picking elements

--- For `take` and `take_along_axis`.
---@class cuda.TakeOptions
---@field axis? integer # The axis that the indices count along.
---@field base? integer # 0 for indices that count from 0. Default 1.
---@field out? cuda.Array # Gets the result, and is returned.

--- The elements at some flat positions, or with an axis, the slices at some positions along it. In the
--- result, the axes of the indices replace those that they count along. An index out of range raises, on
--- the GPU at the next wait. To pick by a `bool` array over the leading axes, write `a[mask]` or
--- `a[mask] = value`.
---@param indices cuda.Array # Of integers.
---@param axis? integer|cuda.TakeOptions # Or the options.
---@param options? cuda.TakeOptions
---@return cuda.Array
function Array:take(indices, axis, options) end

--- Picks from each row along an axis, by default the last, with that row's own indices.
---@param indices cuda.Array # Of integers, with as many axes as the array. The other axes broadcast.
---@param axis? integer|cuda.TakeOptions # Or the options.
---@param options? cuda.TakeOptions
---@return cuda.Array
function Array:take_along_axis(indices, axis, options) end

--- Adds values, in place, to the elements that `take` would pick, as often as each is picked. On the GPU
--- the order varies, and so may the rounding of floats.
---@param indices cuda.Array # Of integers.
---@param values cuda.Array|number|table # Converted and broadcast as in an assignment.
---@param axis? integer|cuda.ScatterOptions # Or the options.
---@param options? cuda.ScatterOptions
---@return cuda.Array self
function Array:scatter_add(indices, values, axis, options) end

--- For `scatter_add`.
---@class cuda.ScatterOptions
---@field axis? integer # The axis that the indices count along. Default: the flat array.
---@field base? integer # 0 for indices that count from 0. Default 1.

--- The positions of the elements that are not 0 or false, in row-major order. It waits for their number.
---@param options? cuda.NonzeroOptions
---@return cuda.Array ... # An `int64` array for each axis.
function Array:nonzero(options) end

--- For `nonzero`.
---@class cuda.NonzeroOptions
---@field base? integer # 0 for positions that count from 0. Default 1.
