---@meta cuda.core
-- What src/binding gives the Lua layer. None of it is public. The files core_*.lua hold the rest.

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
---@field searcher function? the one that cuda.support.home has added to package.searchers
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

--- The kind that a recent error was raised with.
---@param message any
---@return cuda.ErrorKind?
function core.error_kind(message) end

--- Sets the table in which each array and view that the running coroutine makes becomes a key,
--- unless it is borrowed.
---@param set table<cuda.Array, true>?
---@return table<cuda.Array, true>? previous
function core.swap_scope(set) end

---@param bytes integer
---@return integer previous
function core.set_idle_limit(bytes) end

--- The memory, of every kind, that has not been closed or collected.
---@return integer
function core.live_bytes() end

return core
