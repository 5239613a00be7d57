---@meta
-- The part of cuda.core that compiles programs, and makes kernels and their arguments.

---@class cuda.core
local core = {}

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
