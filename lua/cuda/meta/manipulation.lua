---@meta

---@class (partial) cuda
local cuda = {}

---@class (partial) cuda.Array
local Array = {}

--# Joining and rearranging

--- For `cuda.concat`, `cuda.stack` and `repeat_each`.
---@class cuda.AlongOptions
---@field axis? integer # A negative one counts from the end.
---@field out? cuda.Array # Gets the result, and is returned.

--- Joins arrays along an axis that they have, by default the first. They meet in a common dtype.
---@param arrays cuda.Array[] # Their shapes may differ only along the axis.
---@param axis? integer|cuda.AlongOptions # Or the options.
---@param options? cuda.AlongOptions
---@return cuda.Array
function cuda.concat(arrays, axis, options) end

--- Joins arrays along a new axis, by default the first. They meet in a common dtype.
---@param arrays cuda.Array[] # Of one shape.
---@param axis? integer|cuda.AlongOptions # Or the options.
---@param options? cuda.AlongOptions
---@return cuda.Array
function cuda.stack(arrays, axis, options) end

--- For `unstack`, `flip`, `expand_dims` and `squeeze`.
---@class cuda.ViewOptions
---@field axis? integer|integer[] # Only `flip` and `squeeze` take a list.

--- A view for each position along an axis, without that axis. It gives at most 2^24.
---@param axis? integer|cuda.ViewOptions # Default 1. Or the options.
---@param options? cuda.ViewOptions
---@return cuda.Array[]
function Array:unstack(axis, options) end

--- A view with some axes reversed.
---@param axis? integer|cuda.ViewOptions # Default: all. Or the options.
---@param options? cuda.ViewOptions
---@return cuda.Array
function Array:flip(axis, options) end

--- A view with a new axis of extent 1.
---@param axis? integer|cuda.ViewOptions # Its place in the result. Default 1. Or the options.
---@param options? cuda.ViewOptions
---@return cuda.Array
function Array:expand_dims(axis, options) end

--- A view without some axes of extent 1.
---@param axis? integer|cuda.ViewOptions # Default: all such. Or the options.
---@param options? cuda.ViewOptions
---@return cuda.Array
function Array:squeeze(axis, options) end

--- A view with some axes moved, and the others in their old order.
---@param source integer|integer[]
---@param destination integer|integer[] # Their places in the result.
---@return cuda.Array
function Array:moveaxis(source, destination) end

--- Read-only views of some arrays, in the shape that they broadcast to.
---@param ... cuda.Array
---@return cuda.Array ...
function cuda.broadcast_arrays(...) end

--- A copy with the elements moved towards the end, where they wrap around. With no axis, they move in
--- flat order.
---@param shift integer|integer[] # One for all the axes, or one for each.
---@param axis? integer|cuda.RollOptions # Or the options.
---@param options? cuda.RollOptions
---@return cuda.Array
function Array:roll(shift, axis, options) end

--- For `roll`.
---@class cuda.RollOptions
---@field axis? integer|integer[] # A negative one counts from the end.
---@field out? cuda.Array # Gets the result, and is returned.

--- Repeats the whole array.
---@param counts integer|integer[] # One for each of its last axes. More than it has add leading axes.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:tile(counts, options) end

--- Repeats each slice along an axis. With no axis it repeats each element, and the result is flat.
---@param counts integer|cuda.Array # An array has a count for each, and makes the call wait for their sum.
---@param axis? integer|cuda.AlongOptions # Or the options.
---@param options? cuda.AlongOptions
---@return cuda.Array
function Array:repeat_each(counts, axis, options) end

--- A copy with zeros above a diagonal of the last two axes.
---@param k? integer # How far that diagonal is above the main one. Default 0.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:tril(k, options) end

--- A copy with zeros below a diagonal of the last two axes.
---@param k? integer # How far that diagonal is above the main one. Default 0.
---@param options? cuda.ResultOptions
---@return cuda.Array
function Array:triu(k, options) end

--- The distinct elements, flat and ascending. No NaN equals another. It waits for their number.
---@return cuda.Array
function Array:unique() end
