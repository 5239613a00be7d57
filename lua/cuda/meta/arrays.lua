---@meta

---@class (partial) cuda
local cuda = {}

--# Arrays

--- The type of an array's elements.
---@alias cuda.Dtype
---| "bool"
---| "int8"
---| "int16"
---| "int32"
---| "int64"
---| "uint8"
---| "uint16"
---| "uint32"
---| "uint64"
---| "float8_e4m3"
---| "float8_e5m2"
---| "float16"
---| "bfloat16"
---| "float32"
---| "float64"
---| "complex64"
---| "complex128"

--- Where an array's memory is: see the constructor of each.
---@alias cuda.MemoryKind "device"|"pinned"|"managed"|"host"

--- An element of a complex array. When one is written, a part that is left out is 0.
---@class cuda.Complex
---@field re number # The real part.
---@field im number # The imaginary part.

--- An array in the current device's memory. In this and the other constructors,
--- `{ shape = list, zeroed = false }` skips the zeroing, and leaves the elements undefined.
---@param dtype cuda.Dtype
---@param ... any # Dimensions or `{ shape = list }` for zeros; a list of values, maybe nested; or an array to convert.
---@return cuda.Array
---@overload fun(source: cuda.Array): cuda.Array
function cuda.device_array(dtype, ...) end

--- An array in page-locked host memory, which kernels can use too.
---@param dtype cuda.Dtype
---@param ... any # Dimensions or `{ shape = list }` for zeros; a list of values, maybe nested; or an array to convert.
---@return cuda.Array
---@overload fun(source: cuda.Array): cuda.Array
function cuda.pinned_array(dtype, ...) end

--- An array that moves between host and device on demand. Needs `concurrent_managed_access`.
---@param dtype cuda.Dtype
---@param ... any # Dimensions or `{ shape = list }` for zeros; a list of values, maybe nested; or an array to convert.
---@return cuda.Array
---@overload fun(source: cuda.Array): cuda.Array
function cuda.managed_array(dtype, ...) end

--- An array in ordinary memory. Needs no GPU, and kernels cannot use it.
---@param dtype cuda.Dtype
---@param ... any # Dimensions or `{ shape = list }` for zeros; a list of values, maybe nested; or an array to convert.
---@return cuda.Array
---@overload fun(source: cuda.Array): cuda.Array
function cuda.host_array(dtype, ...) end

--- Calls a function, then closes the arrays and views that its coroutine made meanwhile, on an error
--- too. Those that it returns, in tables too, pass to the enclosing scope. Borrowed ones stay open.
---@param work function # May yield.
---@param ... any # Its arguments.
---@return any ... # Its results.
function cuda.scope(work, ...) end

--- Exempts an array from all scopes.
---@param array cuda.Array
---@return cuda.Array # The array.
function cuda.keep(array) end

--- Sets how much closed memory the pools keep for reuse once the GPU is idle.
---@param bytes integer # The limit starts as 1 GiB.
---@return integer previous # The limit before.
function cuda.set_idle_limit(bytes) end

--- Elements of one dtype. `a[i]`, `#a`, `ipairs` and `pairs` see them as one list from 1, in row-major order.
--- `a[{ 2, { 1, -1, 2 } }]` is a view, with an integer or `{ first, last, step }` for each axis, and
--- `{}` for a whole one. Assigning to it broadcasts a number, a table or an array, on the current stream.
--- `a[mask]` reads or assigns where a `bool` array is true. Lua's arithmetic and bitwise operators work on each
--- element. Host access first waits for the work that uses the memory.
---@class cuda.Array: cuda.Resource
---@field dtype cuda.Dtype # The type of the elements.
---@field shape integer[] # The dimensions.
---@field strides integer[] # The distance between neighbours along each axis, in elements.
---@field is_contiguous boolean # Whether the elements lie in row-major order with no gaps.
---@field is_read_only boolean # True for a broadcast view, and for memory that was lent that way.
---@field is_shared boolean # True once its memory has been shared, and for an array that `cuda.open_array` gave.
---@field nbytes integer # The size of the elements in bytes.
---@field kind cuda.MemoryKind # Where the memory is.
---@field device? cuda.Device # Nil for a host array.
---@field ptr lightuserdata # The start of a contiguous array. Nothing waits for its users, or stays alive for them.
---@field address integer # `ptr` as an integer.
---@field [integer] any
---@field [table] any
---@field [cuda.Array] any
---@operator len: integer
---@operator unm: cuda.Array
---@operator bnot: cuda.Array
---@operator add(cuda.Operand): cuda.Array
---@operator sub(cuda.Operand): cuda.Array
---@operator mul(cuda.Operand): cuda.Array
---@operator div(cuda.Operand): cuda.Array
---@operator idiv(cuda.Operand): cuda.Array
---@operator mod(cuda.Operand): cuda.Array
---@operator pow(cuda.Operand): cuda.Array
---@operator band(cuda.Operand): cuda.Array
---@operator bor(cuda.Operand): cuda.Array
---@operator bxor(cuda.Operand): cuda.Array
---@operator shl(cuda.Operand): cuda.Array
---@operator shr(cuda.Operand): cuda.Array
local Array = {}

--- Reads one element.
---@param ... integer # An index for each dimension.
---@return any # A number, a boolean or a `cuda.Complex`.
function Array:get(...) end

--- Writes one element. A float is rounded; an integer must fit.
---@param ... number|boolean|cuda.Complex # An index for each dimension, then the value.
function Array:set(...) end

--- Sets every element.
---@param value number|boolean|cuda.Complex
---@param stream? cuda.Stream # Makes it asynchronous. Without one, it is ordered like host access.
---@return cuda.Array self
function Array:fill(value, stream) end

--- Copies into this array. The number of elements must match, and so must an array's dtype.
---@param source cuda.Array|table|string # A table, a string of bytes or a host array is read before returning.
---@param stream? cuda.Stream # Makes it asynchronous. Without one, it is ordered like host access.
---@return cuda.Array self
function Array:copy_from(source, stream) end

--- The elements, in tables nested by shape.
---@return table
function Array:to_table() end

--- The elements' bytes, in row-major order.
---@return string
function Array:to_bytes() end

--- A view of part of the first dimension. Both ends are included; negative ones count from the end.
---@param first integer
---@param last? integer # Default: the end.
---@return cuda.Array
function Array:slice(first, last) end

--- A view with another shape. It never copies: where it would have to, call `contiguous` first.
---@param ... integer|integer[] # The dimensions, or a list of them. One may be -1, for what is left.
---@return cuda.Array
function Array:reshape(...) end

--- A view of the same bytes as another dtype. The last dimension changes to fit.
---@param dtype cuda.Dtype
---@return cuda.Array
function Array:view(dtype) end

--- A view with two axes swapped, by default the last two.
---@param first? integer # A negative one counts from the end.
---@param second? integer # Goes with `first`.
---@return cuda.Array
function Array:transpose(first, second) end

--- A view with the axes in another order.
---@param ... integer|integer[] # For each axis of the view, the axis of this array; or a list of them.
---@return cuda.Array
function Array:permute(...) end

--- A read-only view that repeats the elements along new leading axes, and along axes of extent 1.
---@param ... integer|integer[] # The dimensions, or a list of them.
---@return cuda.Array
function Array:broadcast_to(...) end

--- A view of the real parts. Of an array that is not complex, it is a view of the whole.
---@return cuda.Array
function Array:real() end

--- A view of a complex array's imaginary parts.
---@return cuda.Array
function Array:imag() end

--- A contiguous copy, of the same kind and on the same device. It is made on the current stream.
---@return cuda.Array
function Array:clone() end

--- A new view of the same memory if the array is contiguous, and otherwise a `clone`.
---@return cuda.Array
function Array:contiguous() end

--- A `clone` with its elements converted. Floats round to nearest even, and integers wrap.
--- A float becomes an integer by truncating and saturating, with NaN as 0.
---@param dtype cuda.Dtype
---@return cuda.Array
function Array:astype(dtype) end

--- A view whose host access does not wait, for polling a flag while a kernel runs.
---@return cuda.Array
function Array:unsynchronized() end

--- An event that passes once the work queued so far has written the array. A read then waits for no
--- work that was queued after this call.
---@return cuda.Event
function Array:ready() end

--- Shares the memory, with its strides, as a `DLManagedTensorVersioned *`. The consumer must call
--- its deleter.
---@return lightuserdata
function Array:to_dlpack() end

--# Exchanging arrays

--- Takes over a `DLManagedTensorVersioned *`, without copying. The array is read-only if the
--- tensor is, or if its elements may overlap.
---@param tensor lightuserdata
---@return cuda.Array
function cuda.from_dlpack(tensor) end

--- Borrows CUDA memory that the host program owns. Closing the result also ends its views.
---@param ptr lightuserdata
---@param dtype cuda.Dtype
---@param ... integer # The dimensions.
---@return cuda.Array
function cuda.wrap(ptr, dtype, ...) end
