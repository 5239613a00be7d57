---@meta cuda.core
-- What src/binding gives the Lua layer. None of it is public.

--- The tables behind a userdata type. cuda.support.members adds to them.
--- A field is a function of the object.
---@class cuda.core.Class
---@field methods table<string, function>
---@field fields table<string, fun(object: any): any>
---@field metatable table<string, any>
---@field installed table<string, string>? the part that holds each member written in Lua

--- A row of the table in src/elements/dtype.h, which describes the fields.
---@class cuda.core.Dtype
---@field category "bool"|"signed"|"unsigned"|"float"|"complex"
---@field size integer
---@field component string? the dtype of a complex number's parts
---@field numpy string?
---@field c_types string
---@field c_vectors string?
---@field c_pairs string?
---@field least integer
---@field most integer
---@field lacks_infinity boolean
---@field precision integer?
---@field printed_digits integer?
---@field signalling_nan integer?
---@field rtol number
---@field atol number

--- A row of the list in src/binding/lua_kernels/float_functions.c.
---@class cuda.core.FloatFunction
---@field arity integer
---@field c_name string
---@field is_test boolean it gives a boolean
---@field compute function

---@class cuda.core
---@field float_functions table<string, cuda.core.FloatFunction> by the name in cuda.gpu
---@field dtypes table<string, cuda.core.Dtype> by name
---@field classes table<string, cuda.core.Class> by the name after "cuda."
---@field hooks table<string, function> what the core calls by name: see push_hook
---@field system cuda.core.system
---@field null lightuserdata
---@field build_toolkit string? the toolkit that the module was built against
---@field shape_metatable table of Array.shape
---@field complex_metatable table of a complex element
---@field size_metatable table of a LaunchConfig's sizes
---@field Device fun(ordinal?: integer): cuda.Device
---@field LaunchConfig fun(options: cuda.LaunchOptions): cuda.LaunchConfig
---@field launch fun(stream: cuda.Stream, config: any, kernel: cuda.Kernel|cuda.LuaKernel, ...: any)
---@field host_array fun(dtype: cuda.Dtype|cuda.Array, ...: any): cuda.Array
---@field pinned_array fun(dtype: cuda.Dtype|cuda.Array, ...: any): cuda.Array
---@field device_array fun(dtype: cuda.Dtype|cuda.Array, ...: any): cuda.Array
---@field managed_array fun(dtype: cuda.Dtype|cuda.Array, ...: any): cuda.Array
local core = {}

--- Raises at the first frame outside the module's folder.
---@param message string
---@param kind string? as error_kind gives, or "other" for none; by default "argument"
function core.raise(message, kind) end

---@param folder string
function core.set_module_folder(folder) end

---@param n integer
---@return string? # "file:line" of the running coroutine's nth frame outside the module's folder
function core.caller(n) end

--- The same function, but a tail call of it leaves the caller on the stack.
---@generic F: function
---@param action F
---@return F
function core.keeping_caller(action) end

--- A value as an error message names it.
---@param value any
---@return string
function core.describe(value) end

---@param value any
---@return string? # such as "Array"; nil for anything that is not ours
function core.class_of(value) end

--- The end of an error message, which names a key that is spelt much like `name`, or else all.
---@param name string
---@param names table<string, any>
---@param topic string? for the hook `advise`, whose answer comes first
---@return string
function core.suggest(name, names, topic) end

--- Starts the driver.
---@return integer device_count
---@return string? problem why there are no devices
---@return integer? version such as 12040
---@return string? path
function core.driver() end

---@return integer # 0 while the driver has not been started
function core.started_driver_version() end

---@param device cuda.Device
---@param attribute integer
---@return integer? # nil when the driver does not know the attribute
function core.device_attribute(device, attribute) end

--- Loads a library, so that another finds it by name.
---@param path string
function core.preload(path) end

---@param library string
---@return integer major
---@return integer minor
---@return integer[] architectures
function core.nvrtc_info(library) end

--- Grows NVRTC's heap for precompiled headers, if it is smaller.
---@param library string
---@param bytes integer
function core.nvrtc_reserve_heap(library, bytes) end

--- A copy of a library that shares no state with it. The process has one for each purpose.
---@param library string
---@param purpose string
---@return string path
function core.library_copy(library, purpose) end

---@param library string
---@param source string
---@param name string
---@param flags string[]
---@param names string[] of headers in memory
---@param texts string[] of those headers
---@param expressions string[]
---@return cuda.NvrtcResult # without what cuda.compiler.nvrtc adds
function core.nvrtc_compile(library, source, name, flags, names, texts, expressions) end

---@param library string
---@param flags string[]
---@param inputs { type: integer, bytes: string, name: string }[]
---@return { result: integer, cubin: string?, errors: string?, log: string? }
function core.jitlink(library, flags, inputs) end

---@param image string
---@param target string
---@param record cuda.ProgramRecord
---@return cuda.Program
function core.program(image, target, record) end

--- Raises if the program is closed.
---@param program cuda.Program
---@return cuda.ProgramRecord
function core.program_record(program) end

---@param program cuda.Program
---@return string[] # of its kernels
function core.program_symbols(program) end

--- A symbol as C++ spells it; nil if it is not mangled.
---@param symbol string
---@return string?
function core.demangle(symbol) end

---@param program cuda.Program
---@param symbol string
---@param index integer from 1
---@return integer # 0 past the last parameter
function core.parameter_size(program, symbol, index) end

---@param program cuda.Program
---@param symbol string
---@return cuda.Array bytes
function core.variable(program, symbol) end

---@param program cuda.Program
---@param record cuda.KernelRecord
---@return cuda.Kernel
function core.kernel(program, record) end

--- Raises if the kernel is closed.
---@param kernel cuda.Kernel
---@return cuda.KernelRecord
function core.kernel_record(kernel) end

--- One more Program for the kernel's code.
---@param kernel cuda.Kernel
---@param record cuda.ProgramRecord
---@return cuda.Program
function core.kernel_program(kernel, record) end

---@param record cuda.LuaKernelRecord
---@return cuda.LuaKernel
function core.lua_kernel(record) end

--- Raises if the kernel is closed.
---@param kernel cuda.LuaKernel
---@return cuda.LuaKernelRecord
function core.lua_kernel_record(kernel) end

--- Checks a call as a launch does, and needs no driver.
---@param kernel cuda.LuaKernel
---@param ... any the configuration and the arguments
---@return cuda.Variant variant with only what the call decides
---@return string key the same for equal variants
---@return any ... the arguments, with each table's values in its place
function core.lua_kernel_call(kernel, ...) end

---@param kernel cuda.Kernel
---@param attribute integer
---@return integer? # nil when the driver does not know the attribute
function core.kernel_attribute(kernel, attribute) end

--- The kind that a recent error was raised with.
---@param message any
---@return cuda.ErrorKind?
function core.error_kind(message) end

---@param bytes string
---@param record cuda.StructRecord
---@param ... integer|cuda.Array|lightuserdata an offset and a value for each pointer
---@return cuda.Struct
function core.struct(bytes, record, ...) end

---@param array cuda.Array
---@param box integer[]
---@param element_strides integer[]
---@param swizzle integer the driver's code, as are the next two
---@param l2_promotion integer
---@param oob_fill integer
---@return cuda.TensorMap
function core.tensor_map(array, box, element_strides, swizzle, l2_promotion, oob_fill) end

---@param hardware boolean
---@return cuda.WorkQueue
function core.work_queue(hardware) end

---@param priority integer
---@return cuda.Stream
function core.stream(priority) end

--- Sets the running coroutine's current stream. Checks only the type.
---@param stream cuda.Stream?
---@return cuda.Stream? previous
function core.swap_current_stream(stream) end

--- Where work that names no stream goes.
---@return cuda.Stream
function core.current_stream() end

--- Sets the table in which each array and view that the running coroutine makes becomes a key,
--- unless it is borrowed.
---@param set table<cuda.Array, true>?
---@return table<cuda.Array, true>? previous
function core.swap_scope(set) end

---@param bytes integer
---@return integer previous
function core.set_idle_limit(bytes) end

---@param timing boolean
---@return cuda.Event
function core.event(timing) end

--- Records `start`, and runs the stopwatch of runtime/streams/stopwatch.h.
---@param stream cuda.Stream
---@param start cuda.Event
---@param gate cuda.Array # One pinned word, which is set to open the gate.
---@return integer lap
function core.start_lap(stream, start, gate) end

--- Records `finish`. Gives nothing if another lap has begun since.
---@param lap integer
---@param finish cuda.Event
---@return boolean? may_have_work
---@return boolean? was_held
function core.stop_lap(lap, finish) end

---@param lap integer
function core.abandon_lap(lap) end

--- The memory, of every kind, that has not been closed or collected.
---@return integer
function core.live_bytes() end

--- A number that `take_ticket` gives once the event has passed, failed or been closed.
---@param event cuda.Event
---@return integer
function core.issue_ticket(event) end

--- Readable while `take_ticket` has one to give.
---@return integer
function core.ticket_descriptor() end

---@return integer ticket # 0 if there is none.
function core.take_ticket() end

--- Times are in nanoseconds.
---@class cuda.core.FileStatus
---@field type "file"|"folder"|"other"
---@field size integer
---@field modified integer
---@field changed integer
---@field mode integer
---@field mine boolean

--- Runs a program with no shell, then kills its process group.
---@param what string for errors
---@param words string[] the program and its arguments
---@param variables string[] each NAME=VALUE, over those of this process
---@param timeout_seconds number?
---@param input file*
---@param output file* for both standard output and standard error
---@param report file*? the child's descriptor 3
---@return "exit"|"signal"|"timeout" ending
---@return integer status or the signal's number
---@return string? signal_name
function core.run_process(what, words, variables, timeout_seconds, input, output, report) end

---@class cuda.core.system
local system = {}

---@param path string
---@return cuda.core.FileStatus?
---@return string? problem
---@return integer? errno
function system.stat(path) end

---@param path string
---@return string? target nil unless the path is a symbolic link
---@return integer? changed the time of the link itself
function system.read_link(path) end

---@param folder string
---@return string[] # empty when the folder cannot be read
function system.list(folder) end

---@param path string
---@return string?
function system.real_path(path) end

---@param path string
---@return boolean? ok
---@return string? problem
function system.make_private_folder(path) end

--- Makes a private folder, which goes with all that it holds when `guard` is closed.
---@param prefix string of its path
---@return userdata? guard
---@return string path or the problem
function system.temporary_folder(prefix) end

---@param path string
---@return integer
function system.free_bytes(path) end

---@param path string
---@return boolean? ok
---@return string? problem
function system.touch(path) end

---@param path string where nothing is yet
---@param mode integer before the umask
---@return file*?
---@return string? cause
function system.create(path, mode) end

--- A file that vanishes when closed, unless `link` has named it.
---@param folder string
---@param mode integer before the umask
---@return file*?
---@return string? cause
function system.create_unnamed(folder, mode) end

---@param file file*
---@param path string
---@return boolean? ok
---@return string? cause
function system.link(file, path) end

--- Waits until the disk has the file.
---@param file file*
---@return boolean? ok
---@return string? cause
function system.sync(file) end

---@param path string
---@return boolean
function system.may_write(path) end

--- Gives `file` the owner, group and permissions of the file at `path`, as far as this user may.
---@param file file*
---@param path string
---@return boolean? ok
---@return string? cause
function system.copy_access(file, path) end

--- A path that reaches an open file even once it is unlinked.
---@param file file*
---@return string
function system.path_of(file) end

---@return string # 16 hexadecimal digits
function system.unique_name() end

---@return boolean
function system.stderr_is_terminal() end

---@return number seconds
function system.monotonic() end

---@return integer nanoseconds on the scale of a file's times
function system.now() end

---@param bytes string
---@return string # 32 hexadecimal digits
function system.digest(bytes) end

return core
