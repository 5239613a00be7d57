---@meta

---@class (partial) cuda
local cuda = {}

--# Ranges and random numbers

--- For `cuda.range`, `cuda.linspace` and `cuda.eye`.
---@class cuda.CreationOptions
---@field dtype? cuda.Dtype # Of the elements.
---@field kind? cuda.MemoryKind # Default `"device"`. `"host"` needs no GPU.

--- The numbers of a numeric `for`, with both ends included. They are `int64` if all three arguments are
--- integers, and otherwise `float32`. An end that a float step misses only by rounding is included.
---@param first number
---@param last number
---@param step? number # Default 1.
---@param options? cuda.CreationOptions
---@return cuda.Array
---@overload fun(first: number, last: number, options: cuda.CreationOptions): cuda.Array
function cuda.range(first, last, step, options) end

--- Evenly spaced numbers, with both ends included. They are `float32` by default.
---@param first number
---@param last number
---@param n integer # How many.
---@param options? cuda.CreationOptions
---@return cuda.Array
function cuda.linspace(first, last, n, options) end

--- A matrix with ones on its diagonal and zeros elsewhere. It is `float32` by default.
---@param n integer # Rows.
---@param columns? integer # Default: `n`.
---@param options? cuda.CreationOptions
---@return cuda.Array
---@overload fun(n: integer, options: cuda.CreationOptions): cuda.Array
function cuda.eye(n, columns, options) end

--- A generator of random arrays. A seed gives the same uniform numbers and integers on the host and on
--- every GPU, and normal ones that differ only in rounding.
---@param seed integer
---@param options? cuda.RandomOptions
---@return cuda.Random
function cuda.Random(seed, options) end

--- For `cuda.Random`.
---@class cuda.RandomOptions
---@field kind? cuda.MemoryKind # Of the arrays that it makes. Default `"device"`.

--- A sequence of random numbers from Philox4x32-10, which each call continues. It cannot be used during a
--- capture, and is not fit for secrets.
---@class cuda.Random
---@field seed integer # As it was given.
---@field kind cuda.MemoryKind # Of the arrays that it makes.
local Random = {}

--- Uniform numbers that are at least 0 and below 1.
---@param dtype cuda.Dtype # A float of 16 bits or more.
---@param ... integer|table # The dimensions, or `{ shape = ... }`.
---@return cuda.Array
function Random:uniform(dtype, ...) end

--- Numbers from the normal distribution with mean 0 and variance 1.
---@param dtype cuda.Dtype # A float of 16 bits or more.
---@param ... integer|table # The dimensions, or `{ shape = ... }`.
---@return cuda.Array
function Random:normal(dtype, ...) end

--- Uniform integers from `low` to `high`, with both ends included. They are `int64` by default.
---@param low integer
---@param high integer
---@param ... integer|table # The dimensions, then maybe `{ dtype = ... }`, which may hold the `shape` instead.
---@return cuda.Array
function Random:integers(low, high, ...) end
