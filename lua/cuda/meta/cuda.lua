---@meta cuda
-- The public API. Editors, cuda.help and docs/reference.md all read this file: repl/reference.lua
-- describes the layout that it must keep. `cuda.gpu` is in gpu.lua.

--# The module

--- Drives NVIDIA GPUs from Lua. Every failure raises a string that starts with the caller's line.
---@class cuda
---@field _VERSION string # The version of lua-cuda.
---@field null lightuserdata # A null pointer, for a kernel's argument or a struct's member.
---@field gpu cuda.gpu # What a kernel written in Lua can call.
local cuda = {}

--- Whether there is a GPU to use. Never raises.
---@return boolean available
---@return string? reason # Why not.
function cuda.available() end

--- Whether a feature can be used here. An unknown name is an error.
---@param name "gpu"|"blas"|"fft"|"nccl"|"nvcc"|"profiler" # This version offers only `"gpu"` and `"nvcc"`.
---@return boolean usable
---@return string? reason # Why not.
function cuda.has(name) end

--- What was found on this machine, and where. Never raises.
---@return cuda.Info
function cuda.info() end

--- Each part that is missing is nil.
---@class cuda.Info
---@field version string # Of lua-cuda.
---@field driver? { version: string, path: string } # The version is the newest CUDA that it supports.
---@field nvrtc? { version: string, path: string } # The compiler.
---@field include_path? string[] # The folders with the toolkit's headers.
---@field devices? cuda.Device[] # In order of ordinal.

--- The kind of an error that this module raised, even with a prefix or a traceback added. The
--- kinds of at least the last 2,048 distinct messages are remembered.
---@param message any
---@return cuda.ErrorKind? # Nil for other code's errors, a missing toolkit, a damaged file and the like.
function cuda.error_kind(message) end

--- What went wrong. `"argument"`: a call cannot take that value, or cannot be made now. `"launch"`:
--- the configuration passes a limit of the kernel or the device. `"compile"`: compiling or linking
--- failed. `"device_lost"`: a fault or a fork has left this process without the device.
--- `"interrupted"`: Ctrl-C ended a wait. `"kernel"`: a check failed in a kernel in Lua, or an array
--- holds what such a kernel wrote. The device stays usable.
---@alias cuda.ErrorKind
---| "argument"
---| "out_of_memory"
---| "compile"
---| "launch"
---| "kernel"
---| "device_lost"
---| "interrupted"

--- Prints the reference for a function, an object or a name such as `"Array:slice"`.
---@param subject? any # Left out, every name is listed.
function cuda.help(subject) end

--- Anything that holds memory or a handle. It is closed by `close`, at the end of a `<close>`
--- variable's scope, or when it is collected.
---@class cuda.Resource
---@field closed boolean # The only field that can be read after closing.
local Resource = {}

--- Lets go of the resource, without waiting. Work in flight and other objects keep what they need.
--- Closing twice does nothing.
function Resource:close() end

--# Devices

--- The number of GPUs; 0 when there is no driver.
---@return integer
function cuda.device_count() end

--- A GPU, used through its primary context. The same ordinal always gives the same object.
---@param ordinal? integer # From 0. Default: this Lua state's current device, which starts as 0.
---@return cuda.Device
function cuda.Device(ordinal) end

--- A GPU.
---@class cuda.Device
---@field ordinal integer # From 0.
---@field name string # The product's name.
---@field uuid string # In hexadecimal, with dashes.
---@field arch string # Such as `"sm_90"`.
---@field compute_capability integer[] # Such as `{ 9, 0 }`. Compares with lists: `>= { 9, 0 }`.
---@field total_memory integer # In bytes.
---@field default_stream cuda.Stream # Current outside `Stream:run`. Not CUDA's stream 0. Closing it does nothing.
---@field properties table<string, any> # Each `CU_DEVICE_ATTRIBUTE_*` in lower case; flags are booleans.
local Device = {}

--- Makes this the device for new arrays, streams and events, and for launches with no stream.
function Device:set_current() end

--- Waits for this Lua state's streams on the device.
function Device:sync() end

--- The device's memory, as the driver counts it: idle pooled memory is not free.
---@return integer free # In bytes.
---@return integer total # In bytes.
function Device:memory_info() end

--- Waits for work on closed arrays, and gives all idle pooled memory back to the driver.
function Device:trim() end

--- One of the limits that the process's kernels share on this device.
---@param name cuda.Limit
---@return integer
function Device:get_limit(name) end

--- Sets a limit, which the driver may round. It may wait for all running work. Set the sizes of the
--- heap and of the printf buffer before any kernel that uses them runs.
---@param name cuda.Limit
---@param value integer # In bytes, or a count.
function Device:set_limit(name, value) end

--- Each `CU_LIMIT_*` in lower case.
---@alias cuda.Limit
---| "stack_size"
---| "malloc_heap_size"
---| "printf_fifo_size"
---| "dev_runtime_sync_depth"
---| "dev_runtime_pending_launch_count"
---| "max_l2_fetch_granularity"
---| "persisting_l2_cache_size"

--# Launch configurations

--- One to three positive integers, for x, y and z; those left out are 1.
---@alias cuda.Size integer|integer[]

--- Checks a configuration once, for many launches. Needs no GPU.
---@param options cuda.LaunchOptions
---@return cuda.LaunchConfig
function cuda.LaunchConfig(options) end

--- A table with these keys is accepted wherever a LaunchConfig is.
---@class cuda.LaunchOptions
---@field grid? cuda.Size # Clusters when `cluster` is given, else blocks. A launch needs this or `threads`.
---@field threads? integer|integer[] # Threads in all, rounded up to whole blocks and clusters. 0 launches nothing.
---@field cluster? cuda.Size # Blocks in a cluster. More than 8 is opted into where the device allows.
---@field block? cuda.Size # Threads in a block. With `threads`, the default is 256, `{ 32, 8 }` or `{ 32, 4, 2 }`.
---@field shmem_size? integer # Bytes of dynamic shared memory. A large size is opted into. Default 0.
---@field is_cooperative? boolean # Keeps all blocks resident together, so that the grid can synchronize.
---@field programmatic_stream_serialization? boolean # May start before the previous kernel has ended.
---@field cluster_scheduling_policy? "default"|"spread"|"load_balancing" # How clusters are placed.

--- An immutable launch configuration. Sizes are lists of three.
---@class cuda.LaunchConfig
---@field grid integer[] # As given, or enough for `threads`: clusters when there is a `cluster`, else blocks.
---@field threads? integer[] # As given, before rounding; nil when not given.
---@field grid_blocks integer[] # The grid in blocks.
---@field cluster? integer[] # Blocks in a cluster; nil when not given.
---@field block integer[] # Threads in a block.
---@field shmem_size integer # Bytes of dynamic shared memory.
---@field is_cooperative boolean # As given, or false.
---@field programmatic_stream_serialization boolean # As given, or false.
---@field cluster_scheduling_policy string # As given, or `"default"`.

--- `n / size`, rounded up: the number of blocks that cover `n` elements.
---@param n integer
---@param size integer
---@return integer
function cuda.ceil_div(n, size) end

--# Programs

--- Compiles CUDA C++ now, or finds it in the cache. The code is loaded when it is first used.
---@class cuda.ProgramConstructor
---@overload fun(source: string, options?: cuda.ProgramOptions): cuda.Program
cuda.Program = {}

--- Compiles a `.cu` or `.cuh` file, or reads a `.ptx`, `.cubin` or `.fatbin` file.
---@param path string
---@param options? cuda.ProgramOptions
---@return cuda.Program
function cuda.Program.from_file(path, options) end

--- How to compile.
---@class cuda.ProgramOptions
---@field compiler? "nvrtc"|"nvcc" # nvcc is slower, and takes host code and headers too. Default `"nvrtc"`.
---@field arch? string # Such as `"sm_90"`; `"compute_90"` gives only PTX. Default: the current device's.
---@field std? "c++11"|"c++14"|"c++17"|"c++20"|"c++23" # Default `"c++17"`. C++11 is compiled as C++14.
---@field name? string # The source's file name, in messages and for tools.
---@field include_path? string|string[] # Folders to search for headers.
---@field headers? table<string, string> # Headers in memory: the text for each name.
---@field define_macro? table<string, string|number|boolean> # The value for each macro.
---@field name_expressions? string|string[] # Template instances to compile, such as `"f<float, 4>"`.
---@field use_fast_math? boolean # Faster, less exact arithmetic.
---@field lineinfo? boolean # Line numbers for profilers and compute-sanitizer.
---@field debug? boolean # Debugging information, with no optimization.
---@field max_register_count? integer # For each thread, from 16 to 255.
---@field relocatable_device_code? boolean # Compiles for `cuda.link`.
---@field link_time_optimization? boolean # Compiles for `cuda.link`, which then optimizes across programs.
---@field cache? boolean # False neither reads nor writes the cache. Default true.
---@field flags? string|string[] # Passed to the compiler as they are.

--- Compiled code. Its kernels and variables stay usable after it is closed.
---@class cuda.Program: cuda.Resource
---@field name string # The `name` option or the file's path; else `"kernel.cu"` or `"linked"`.
---@field arch? string # What it was compiled for.
---@field source? string # The CUDA C++ that it was compiled from, if there is any.
---@field cubin? string # The machine code, if there is any.
---@field ptx? string # The PTX, if there is any.
---@field log string # The compiler's warnings.
---@field cached boolean # True when it came from the cache.
local Program = {}

--- A kernel, by its name in the source, an instance's such as `"f<float>"`, or its symbol.
---@param name? string # May be left out when there is one kernel.
---@param types? string[] # Its parameters' C types, where a binary does not tell: `{ "const float *", "int" }`.
---@return cuda.Kernel
function Program:kernel(name, types) end

--- The kernels' names, sorted. An overloaded kernel goes by its symbol.
---@return string[]
function Program:kernels() end

--- A `__device__` or `__constant__` variable on the current device, with its own dtype and shape.
--- A struct, or a variable of unknown type, is given as bytes.
---@param name string
---@return cuda.Array
function Program:variable(name) end

--- The size in bytes of a type, such as `"Tile<float, 4>"`, as the end of the source sees it.
--- Each new type costs a compile, which is cached.
---@param type string
---@return integer
function Program:sizeof(type) end

--- Links programs through nvJitLink, with the device runtime if their kernels launch kernels.
---@param programs cuda.Program[] # Compiled with `relocatable_device_code` or `link_time_optimization`.
---@param options? cuda.LinkOptions
---@return cuda.Program
function cuda.link(programs, options) end

--- How to link.
---@class cuda.LinkOptions
---@field arch? string # Default: that of the programs, else the current device's.
---@field name? string # Default `"linked"`.
---@field link_time_optimization? boolean # Follows the programs; if given, it must agree with them.
---@field lineinfo? boolean # Line numbers for profilers and compute-sanitizer.
---@field debug? boolean # Debugging information.
---@field max_register_count? integer # For each thread, from 16 to 255.
---@field flags? string|string[] # Passed to nvJitLink as they are.

--# Kernels

--- Compiles CUDA C++ and gives one of its kernels. Given a Lua function, it gives a `cuda.LuaKernel`,
--- and reads the function's upvalues and globals now.
---@param source string
---@param name? string # May be left out when there is one kernel. May be an instance: `"f<float, 4>"`.
---@param options? cuda.ProgramOptions
---@return cuda.Kernel
---@overload fun(source: string, options: cuda.ProgramOptions): cuda.Kernel
---@overload fun(main: function, options?: cuda.LuaKernelOptions): cuda.LuaKernel
function cuda.kernel(source, name, options) end

--- A `__global__` function. `kernel(config, ...)` launches it on the current stream and returns at
--- once. Each argument is converted to its parameter's C type, or refused.
---@class cuda.Kernel: cuda.Resource
---@field name string # As in the source.
---@field params { type: string, size: integer }[] # Each parameter's C type and bytes. Needs no GPU.
---@field attributes table<string, any> # Each `CU_FUNC_ATTRIBUTE_*` in lower case, such as `num_regs`.
---@overload fun(config: cuda.LaunchConfig|cuda.LaunchOptions, ...: any)
local Kernel = {}

--- Loads the kernel on the current device now. Loading waits for all running work, and is otherwise
--- done by the first launch.
---@return cuda.Kernel self
function Kernel:load() end

--- How many blocks can be resident on one multiprocessor.
---@param config cuda.LaunchConfig|cuda.LaunchOptions
---@return integer
function Kernel:max_active_blocks(config) end

--- How many clusters can be resident on the device.
---@param config cuda.LaunchConfig|cuda.LaunchOptions
---@return integer
function Kernel:max_active_clusters(config) end

--- The most blocks that a cluster can have, with this block and shared memory.
---@param config cuda.LaunchConfig|cuda.LaunchOptions
---@return integer
function Kernel:max_cluster_size(config) end

--- The block size with the highest occupancy.
---@param shmem_size? integer # Bytes of dynamic shared memory. Default 0.
---@return integer block # Threads.
---@return integer grid # The fewest blocks that fill the device.
function Kernel:best_block_size(shmem_size) end

--- A kernel written in Lua. `kernel(config, ...)` launches it on the current stream and returns at
--- once. It is compiled at the first launch with each block, cluster and set of argument types. An
--- argument is a number, a boolean, an array, a WorkQueue or a flat table of those. An integer and a
--- float are different types, as are arrays that differ in dtype, in rank or in being contiguous.
--- An integer, array or grid of 2^30 or more is another type too, as it needs 64-bit arithmetic.
---@class cuda.LuaKernel: cuda.Resource
---@field name string # The `name` option, or else the function's file and line, such as `"blur_lua_12"`.
---@overload fun(config: cuda.LaunchConfig|cuda.LaunchOptions, ...: any)
local LuaKernel = {}

--- Compiles the variant that this call would launch. With the option `arch` it needs no GPU. The
--- program's `kernel()` takes each field of a table as an argument, in the order of its `params`.
---@param config cuda.LaunchConfig|cuda.LaunchOptions
---@param ... any # Examples of the arguments. Host arrays will do.
---@return cuda.Program
function LuaKernel:compile(config, ...) end

--- Runs the function itself on the processor, slowly, and raises on a data race or a misused
--- barrier. It refuses the functions that a launch would, and needs no GPU or toolkit.
---@param config cuda.LaunchConfig|cuda.LaunchOptions
---@param ... any # The kernel's arguments, with host, pinned or managed arrays.
function LuaKernel:simulate(config, ...) end

--- How to compile a kernel written in Lua.
---@class cuda.LuaKernelOptions
---@field checked? boolean # False drops the index checks. Default true.
---@field name? string # For messages. Profilers show its letters and digits after `kernel_`.
---@field arch? string # Such as `"sm_90"`. Default: that of the device that it is launched on.
---@field use_fast_math? boolean # Faster, less exact arithmetic.
---@field fma? boolean # False rounds `a * b + c` twice, as Lua does. Default true.
---@field lineinfo? boolean # Lua's line numbers for profilers and compute-sanitizer. Default true.
---@field cache? boolean # False neither reads nor writes the cache. Default true.

--- Launches a kernel on a stream, and returns at once.
---@param stream cuda.Stream
---@param config cuda.LaunchConfig|cuda.LaunchOptions
---@param kernel cuda.Kernel|cuda.LuaKernel
---@param ... any # The kernel's arguments.
function cuda.launch(stream, config, kernel, ...) end

--- Packs a struct to pass by value, with C's alignment and tail padding.
--- A kernel compiled from source also takes a table of the members by name.
---@param format string # Codes of `string.pack`, and `P` for an array, a light userdata or `cuda.null`.
---@param ... any # The members.
---@return cuda.Struct
function cuda.struct(format, ...) end

--- A packed struct. It keeps its arrays alive, and a launch counts them as written.
---@class cuda.Struct: cuda.Resource
---@field size integer # In bytes.

--- Describes an array for tiled bulk copies. Pass it for a `const __grid_constant__ CUtensorMap`.
---@param array cuda.Array # Of one to five dimensions. Its last stride is 1, and the others are multiples of 16 bytes.
---@param options cuda.TensorMapOptions
---@return cuda.TensorMap
function cuda.TensorMap(array, options) end

--- Lists follow the order of the array's `shape`.
---@class cuda.TensorMapOptions
---@field box integer|integer[] # The tile's size: up to 256 elements each way, in rows of a multiple of 16 bytes.
---@field element_strides? integer|integer[] # The step in each dimension, from 1 (the default) to 8. The last is 1.
---@field swizzle? 0|32|64|128 # The span in bytes over which shared memory is swizzled. Default 0.
---@field l2_promotion? 0|64|128|256 # The size in bytes of the requests that fill the L2 cache. Default 0.
---@field oob_fill? "zero"|"nan" # What is read outside the array. Default `"zero"`.

--- A `CUtensorMap`. It keeps its array alive.
---@class cuda.TensorMap: cuda.Resource
---@field box_bytes integer # The bytes that one copy moves.

--- A queue for a `lua_cuda::work_queue` parameter. With one, a launch starts only the clusters that
--- can be resident, and they share out the grid.
---@param options? cuda.WorkQueueOptions
---@return cuda.WorkQueue
function cuda.WorkQueue(options) end

--- How work is handed out.
---@class cuda.WorkQueueOptions
---@field hardware? boolean # Uses cluster launch control, which needs sm_100. Default false.

--- A work queue, reusable across launches, streams and graphs.
---@class cuda.WorkQueue: cuda.Resource
---@field hardware boolean # Whether it uses cluster launch control.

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
---@return cuda.Array array
function cuda.keep(array) end

--- Sets how much closed memory the pools keep for reuse once the GPU is idle.
---@param bytes integer # The limit starts as 1 GiB.
---@return integer previous # The limit before.
function cuda.set_idle_limit(bytes) end

--- Elements of one dtype. `a[i]`, `#a`, `ipairs` and `pairs` see them as one list from 1, in row-major order.
--- `a[{ 2, { 1, -1, 2 } }]` is a view, with an integer or `{ first, last, step }` for each axis, and
--- `{}` for a whole one. Assigning to it broadcasts a number, a table or an array, on the current stream.
--- Host access first waits for the work that uses the memory.
---@class cuda.Array: cuda.Resource
---@field dtype cuda.Dtype # The type of the elements.
---@field shape integer[] # The dimensions.
---@field strides integer[] # The distance between neighbours along each axis, in elements.
---@field is_contiguous boolean # Whether the elements lie in row-major order with no gaps.
---@field is_read_only boolean # True for a broadcast view, and for memory that was lent that way.
---@field nbytes integer # The size of the elements in bytes.
---@field kind "device"|"pinned"|"managed"|"host" # Where the memory is.
---@field device? cuda.Device # Nil for a host array.
---@field ptr lightuserdata # Of a contiguous array. Use through this is neither waited for nor kept alive.
---@field address integer # `ptr` as an integer.
---@field [integer] any
---@field [table] any
---@operator len: integer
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

--- A view with two axes swapped, by default the last two. Negative axes count from the end.
---@param first? integer
---@param second? integer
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

--- Writes the array or view to a file in NumPy's format, which has no `bfloat16` or 8-bit floats.
--- A failed save leaves the old file whole, and a read-only file is refused.
---@param path string
function Array:save_npy(path) end

--- Shares the memory, with its strides, as a `DLManagedTensorVersioned *`. The consumer must call
--- its deleter.
---@return lightuserdata
function Array:to_dlpack() end

--# Exchanging arrays

--- Reads a file in NumPy's format into a host array.
---@param path string
---@return cuda.Array
function cuda.load_npy(path) end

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

--# Streams, events and graphs

--- A new non-blocking stream on the current device.
---@class cuda.StreamConstructor
---@overload fun(options?: cuda.StreamOptions): cuda.Stream
cuda.Stream = {}

--- Borrows a `CUstream` that the host program owns. It must belong to a primary context.
---@param handle lightuserdata
---@return cuda.Stream
function cuda.Stream.from_handle(handle) end

--- How a stream is scheduled.
---@class cuda.StreamOptions
---@field priority? integer # Lower numbers run first. Default 0.

--- A queue of work that runs in order.
---@class cuda.Stream: cuda.Resource
---@field handle lightuserdata # The `CUstream`.
---@field device cuda.Device # Where its work runs.
local Stream = {}

--- Waits for the work queued so far.
---@param timeout_seconds? number # Default: no limit.
---@return boolean done # False when the time ran out.
function Stream:sync(timeout_seconds) end

--- Whether all its work has finished. Does not wait.
---@return boolean
function Stream:done() end

--- Marks this point in the stream.
---@param event? cuda.Event # Default: a new one, with timing.
---@return cuda.Event
function Stream:record(event) end

--- Makes later work on this stream wait for an event, or for all that another stream holds now.
--- The host does not wait.
---@param other cuda.Event|cuda.Stream
function Stream:wait(other) end

--- Calls a function with this as its coroutine's current stream, which takes the launches that name
--- no stream. Outside a capture, `fill` and `copy_from` with no stream are still host access.
---@param work function # May yield.
---@param ... any # Its arguments.
---@return any ... # Its results.
function Stream:run(work, ...) end

--- Records the work that a function queues, without running it. Work that names no stream goes to
--- this one. The function may make device arrays, which are zeroed on every replay. It may not make
--- pinned or managed ones, wait, yield or start another capture.
---@param work fun(stream: cuda.Stream)
---@return cuda.Graph
function Stream:capture(work) end

--- A new event on the current device, for `Stream:record`.
---@param options? cuda.EventOptions
---@return cuda.Event
function cuda.Event(options) end

--- What an event records.
---@class cuda.EventOptions
---@field timing? boolean # False makes an event that only orders work. Default true.

--- A point in a stream. `finish - start` waits for both, and gives the milliseconds between them.
---@class cuda.Event: cuda.Resource
---@field timing boolean # Whether it can be subtracted.
---@field device cuda.Device # The device whose streams can record it.
---@operator sub(cuda.Event): number
local Event = {}

--- Waits until the stream has passed the event.
---@param timeout_seconds? number # Default: no limit.
---@return boolean done # False when the time ran out.
function Event:sync(timeout_seconds) end

--- Whether the stream has passed the event. Does not wait.
---@return boolean
function Event:done() end

--- Work recorded by `Stream:capture`. It keeps its arrays and kernels alive.
---@class cuda.Graph: cuda.Resource
---@field operations integer # How many operations were captured.
---@field device cuda.Device # Where it runs.
local Graph = {}

--- Queues all the recorded work, with the arguments that it was captured with.
---@param stream? cuda.Stream # Default: the current stream.
function Graph:launch(stream) end

--# Timing

--- Times the work that a function queues, with events on the GPU.
---@param work fun(stream: cuda.Stream) # Must queue its work on this stream, which is current meanwhile.
---@param options? cuda.BenchOptions
---@return cuda.Timing
function cuda.bench(work, options) end

--- How to time.
---@class cuda.BenchOptions
---@field stream? cuda.Stream # Default: the current stream.
---@field warmup? integer # Runs that are not timed. Default 3.
---@field runs? integer # Default 20.

--- Times in milliseconds.
---@class cuda.Timing
---@field median number # Of the runs.
---@field min number # The fastest run.
---@field max number # The slowest run.
---@field runs integer # How many were timed.

--- Times each candidate, passing over those that raise an error of the kind `"launch"`.
---@generic T
---@param candidates T[]
---@param work fun(candidate: T, stream: cuda.Stream)
---@param options? cuda.BenchOptions
---@return T best
---@return cuda.TuneResult[] results # Fastest first, refused ones last. Prints as a table.
function cuda.tune(candidates, work, options) end

--- One candidate's times in milliseconds, or why it has none.
---@class cuda.TuneResult
---@field candidate any # As given.
---@field median? number # Of the runs.
---@field min? number # The fastest run.
---@field max? number # The slowest run.
---@field refused? string # The launch's error.

return cuda
