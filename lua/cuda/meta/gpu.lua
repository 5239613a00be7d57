---@meta
-- The declarations of `cuda.gpu`, in the layout of cuda.lua.

--# Inside a Lua kernel

--- What a kernel written in Lua can call. Positions count from 1, and axis 1 is CUDA's x. The
--- functions on plain numbers work outside a kernel too.
---@class cuda.gpu
local gpu = {}

--- The thread's position in the whole grid.
---@param axis? 1|2|3 # Default 1.
---@return integer
function gpu.index(axis) end

--- The thread's position in its block.
---@param axis? 1|2|3 # Default 1.
---@return integer
function gpu.thread(axis) end

--- The block's position in the grid.
---@param axis? 1|2|3 # Default 1.
---@return integer
function gpu.block(axis) end

--- How many threads a block has along an axis.
---@param axis? 1|2|3 # Default 1.
---@return integer
function gpu.block_size(axis) end

--- How many blocks the grid has along an axis.
---@param axis? 1|2|3 # Default 1.
---@return integer
function gpu.grid_size(axis) end

--- The cluster's position in the grid.
---@param axis? 1|2|3 # Default 1.
---@return integer
function gpu.cluster(axis) end

--- How many clusters the grid has along an axis.
---@param axis? 1|2|3 # Default 1.
---@return integer
function gpu.cluster_count(axis) end

--- The block's position in its cluster, counted along axis 1 first.
---@return integer
function gpu.cluster_rank() end

--- How many blocks a cluster has.
---@return integer
function gpu.cluster_size() end

--- The thread's position in its warp. A block is cut into warps of 32 threads, and the last may
--- have fewer.
---@return integer
function gpu.lane() end

--- An array that the block's threads share. Its elements are unset at first. It cannot be made in a
--- loop or a condition.
---@param dtype cuda.Dtype # Not a complex one.
---@param ... integer # The extents, which are constants.
---@return cuda.Array
function gpu.shared(dtype, ...) end

--- An array of the thread's own. Its elements are unset at first. It cannot be made in a loop or a
--- condition.
---@param dtype cuda.Dtype # Not a complex one.
---@param ... integer # The extents, which are constants.
---@return cuda.Array
function gpu.scratch(dtype, ...) end

--- A shared array as another block of the cluster has it. Use it only after a cluster barrier,
--- since until then that block may not have started.
---@param array cuda.Array # From `gpu.shared`.
---@param rank integer # That block's `gpu.cluster_rank()`.
---@return cuda.Array
function gpu.peer(array, rank) end

--- Waits for every thread of the block. Each then sees what the others wrote before.
function gpu.sync() end

--- Waits for every thread of the cluster. Each then sees what the others wrote before.
function gpu.cluster_sync() end

--- The first half of `gpu.cluster_sync`, which does not wait. A `gpu.cluster_wait` must follow
--- before the next.
function gpu.cluster_arrive() end

--- Waits until every thread of the cluster has called `gpu.cluster_arrive`, and sees what they
--- wrote before that.
function gpu.cluster_wait() end

--- The value that another thread of the warp gives. Every thread of the warp must call it. It
--- orders no memory.
---@generic T: number|boolean
---@param value T
---@param lane integer # That thread's `gpu.lane()`.
---@return T
function gpu.shuffle(value, lane) end

--- Combines a value from each thread of the warp, in their order, as a tree. Every thread must call
--- it, and gets the result. It orders no memory.
---@generic T: number|boolean
---@param value T
---@param combine fun(a: T, b: T): T # Must be associative.
---@return T
function gpu.warp_reduce(value, combine) end

--- Combines a value from each thread of the block, in their order, as a tree. Every thread must
--- call it, and gets the result. It also does what `gpu.sync` does.
---@generic T: number|boolean
---@param value T
---@param combine fun(a: T, b: T): T # Must be associative.
---@return T
function gpu.block_reduce(value, combine) end

--- Combines a value from each thread of the cluster, in their order, as a tree. Every thread must
--- call it, and gets the result. It also does what `gpu.sync` does, and orders no memory between
--- blocks.
---@generic T: number|boolean
---@param value T
---@param combine fun(a: T, b: T): T # Must be associative.
---@return T
function gpu.cluster_reduce(value, combine) end

--- Calls `body` with the position of each cluster of the grid, on whichever running cluster is
--- free. Fewer clusters may run than the grid has. Every thread calls it, once. The cluster is
--- synchronized before, between and after the calls.
---@param queue cuda.WorkQueue # An argument of the kernel.
---@param body fun(x: integer, y: integer, z: integer)
function gpu.for_each_cluster(queue, body) end

--- Adds to an element, in one step that no other thread can come between. Integers wrap around.
--- Each atomic function takes one index, which counts as in `array[index]` whatever the shape.
---@param array cuda.Array # An argument or a shared array, of 32-bit or 64-bit numbers.
---@param index integer
---@param value number
---@return number old # What the element held before.
function gpu.atomic_add(array, index, value) end

--- Subtracts from an element, in one step. Integers wrap around.
---@param array cuda.Array # An argument or a shared array, of 32-bit or 64-bit numbers.
---@param index integer
---@param value number
---@return number old # What the element held before.
function gpu.atomic_sub(array, index, value) end

--- Lowers an element to `value` if that is less, in one step.
---@param array cuda.Array # An argument or a shared array, of 32-bit or 64-bit numbers.
---@param index integer
---@param value number
---@return number old # What the element held before.
function gpu.atomic_min(array, index, value) end

--- Raises an element to `value` if that is greater, in one step.
---@param array cuda.Array # An argument or a shared array, of 32-bit or 64-bit numbers.
---@param index integer
---@param value number
---@return number old # What the element held before.
function gpu.atomic_max(array, index, value) end

--- Replaces an element, in one step.
---@param array cuda.Array # An argument or a shared array, of 32-bit or 64-bit numbers.
---@param index integer
---@param value number
---@return number old # What the element held before.
function gpu.atomic_exchange(array, index, value) end

--- Replaces an element with `new` if it equals `expected`, in one step.
---@param array cuda.Array # An argument or a shared array, of 32-bit or 64-bit integers.
---@param index integer
---@param expected integer
---@param new integer
---@return integer old # What the element held before.
function gpu.atomic_compare_exchange(array, index, expected, new) end

--- Sets an element to `element & value`, in one step.
---@param array cuda.Array # An argument or a shared array, of 32-bit or 64-bit integers.
---@param index integer
---@param value integer
---@return integer old # What the element held before.
function gpu.atomic_and(array, index, value) end

--- Sets an element to its bitwise or with `value`, in one step.
---@param array cuda.Array # An argument or a shared array, of 32-bit or 64-bit integers.
---@param index integer
---@param value integer
---@return integer old # What the element held before.
function gpu.atomic_or(array, index, value) end

--- Sets an element to `element ~ value`, in one step.
---@param array cuda.Array # An argument or a shared array, of 32-bit or 64-bit integers.
---@param index integer
---@param value integer
---@return integer old # What the element held before.
function gpu.atomic_xor(array, index, value) end

--- Rounds to `float32`. In a kernel, arithmetic with the result stays in `float32`.
---@param x number
---@return number
function gpu.float32(x) end

--- Converts to `float64`. In a kernel, arithmetic with the result is in `float64`.
---@param x number
---@return number
function gpu.float64(x) end

--- The hyperbolic sine.
---@param x number
---@return number
function gpu.sinh(x) end

--- The hyperbolic cosine.
---@param x number
---@return number
function gpu.cosh(x) end

--- The hyperbolic tangent.
---@param x number
---@return number
function gpu.tanh(x) end

--- The inverse hyperbolic sine.
---@param x number
---@return number
function gpu.asinh(x) end

--- The inverse hyperbolic cosine.
---@param x number
---@return number
function gpu.acosh(x) end

--- The inverse hyperbolic tangent.
---@param x number
---@return number
function gpu.atanh(x) end

--- The error function.
---@param x number
---@return number
function gpu.erf(x) end

--- `1 - gpu.erf(x)`, accurate for large `x`.
---@param x number
---@return number
function gpu.erfc(x) end

--- `2 ^ x`.
---@param x number
---@return number
function gpu.exp2(x) end

--- `math.exp(x) - 1`, accurate near 0.
---@param x number
---@return number
function gpu.expm1(x) end

--- The logarithm in base 2.
---@param x number
---@return number
function gpu.log2(x) end

--- The logarithm in base 10.
---@param x number
---@return number
function gpu.log10(x) end

--- `math.log(1 + x)`, accurate near 0.
---@param x number
---@return number
function gpu.log1p(x) end

--- The cube root.
---@param x number
---@return number
function gpu.cbrt(x) end

--- `1 / math.sqrt(x)`.
---@param x number
---@return number
function gpu.rsqrt(x) end

--- The gamma function.
---@param x number
---@return number
function gpu.gamma(x) end

--- The logarithm of the gamma function's magnitude.
---@param x number
---@return number
function gpu.lgamma(x) end

--- The nearest whole number, as a float. A half goes to the even one.
---@param x number
---@return number
function gpu.round(x) end

--- The whole part, as a float.
---@param x number
---@return number
function gpu.trunc(x) end

--- `math.sqrt(x * x + y * y)`, with no overflow on the way.
---@param x number
---@param y number
---@return number
function gpu.hypot(x, y) end

--- The magnitude of `x` with the sign of `y`.
---@param x number
---@param y number
---@return number
function gpu.copysign(x, y) end

--- The float next to `x`, in the direction of `y`.
---@param x number
---@param y number
---@return number
function gpu.nextafter(x, y) end

--- `x * y + z`, rounded once.
---@param x number
---@param y number
---@param z number
---@return number
function gpu.fma(x, y, z) end

--- Whether it is NaN.
---@param x number
---@return boolean
function gpu.isnan(x) end

--- Whether it is infinite.
---@param x number
---@return boolean
function gpu.isinf(x) end

--- Whether it is neither infinite nor NaN.
---@param x number
---@return boolean
function gpu.isfinite(x) end

--- Whether its sign is negative, as that of `-0.0` is.
---@param x number
---@return boolean
function gpu.signbit(x) end

return gpu
