---@meta cuda
-- The public API. Editors, cuda.help and docs/reference.md all read this file and those beside it:
-- repl/reference.lua lists them, and describes the layout that they must keep.

--# The module

--- Drives NVIDIA GPUs from Lua. Indices and axes count from 1, and devices and ranks from 0. Measured times are
--- in milliseconds, and time-outs in seconds. Options go in a last table, where an unknown key is an error.
--- Every failure raises a string that starts with the caller's line.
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
---@param name "gpu"|"blas"|"fft"|"nccl"|"nvcc"|"png"|"profiler" # The feature.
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

--- What went wrong. `"argument"`: a call cannot take that value, or cannot be made now. `"out_of_memory"`: there
--- is no room for an array or the like. `"compile"`: compiling or linking failed. `"launch"`: a configuration or a
--- tensor map passes a limit of the kernel or the device. `"kernel"`: a check failed in a kernel or in array math,
--- or an array holds what such work wrote; the device stays usable. `"device_lost"`: a fault or a fork has left
--- this process without the device. `"interrupted"`: Ctrl-C ended a wait.
---@alias cuda.ErrorKind
---| "argument"
---| "out_of_memory"
---| "compile"
---| "launch"
---| "kernel"
---| "device_lost"
---| "interrupted"

--- Prints the reference for a function, an object, a result, or a name such as `"slice"` or `"Reductions"`.
---@param subject? any # Default: a list of every function.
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

--- One GPU of this machine.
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

return cuda
