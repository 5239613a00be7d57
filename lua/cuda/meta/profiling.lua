---@meta

---@class (partial) cuda
local cuda = {}

--# Profiling

--- Calls a function, waits for the GPU, and gives the kernels, copies and fills that ran. Needs CUPTI. The
--- function may yield, and its results are dropped. Profiles do not nest.
---@param work function|cuda.Kernel|cuda.LuaKernel
---@param ... any # Its arguments.
---@return cuda.Profile
function cuda.profile(work, ...) end

--- Calls a function as a named range, which `cuda.profile` and NVIDIA's tools show. Needs no GPU.
---@param name string
---@param work function|cuda.Kernel|cuda.LuaKernel
---@param ... any # Its arguments.
---@return any ... # Its results.
function cuda.annotate(name, work, ...) end

--- What `cuda.profile` saw. It prints as a table. Times are in milliseconds from its start.
---@class cuda.Profile
---@field records cuda.ProfileRecord[] # By their start. At most 250,000.
---@field ranges cuda.ProfileRange[] # By their start. At most 250,000.
---@field duration number # Until the function had returned and its work had ended.
---@field dropped integer # How many records and ranges are missing.
---@field misses_rounds boolean # True if it replayed a loop captured earlier, whose rounds may count as one.
local Profile = {}

--- Writes a trace in Chrome's JSON format, which Perfetto opens. Needs lua-cjson.
--- A failed save leaves the old file whole.
---@param path string
function Profile:save_trace(path) end

--- One piece of the GPU's work.
---@class cuda.ProfileRecord
---@field kind "kernel"|"copy"|"fill" # A copy or fill of a strided view is a kernel.
---@field name string # The kernel or operation, or words such as `"copy to host"`.
---@field line? string # The `"file:line"` that queued it. Nil for other code's work.
---@field start number # When it began on the GPU.
---@field duration number # How long it ran there.
---@field device integer # The device's ordinal.
---@field stream integer # Counted from 1, in the order of first use in this profile.
---@field range? cuda.ProfileRange # The innermost range of the coroutine that queued it.
---@field in_graph? boolean # True in a graph's replay, whose launch is then the line.
---@field bytes? integer # Of a copy or fill.
---@field symbol? string # A kernel's name in NVIDIA's tools.
---@field grid? integer[] # A kernel's, in blocks.
---@field block? integer[] # A kernel's, in threads.
---@field registers? integer # Of each thread of a kernel.
---@field shared_bytes? integer # The shared memory of each block of a kernel, static and dynamic.

--- One call of `cuda.annotate`.
---@class cuda.ProfileRange
---@field name string # As given.
---@field line? string # The `"file:line"` of the call.
---@field start number # When it began on the host.
---@field duration number # How long it lasted there.
---@field gpu_time number # The sum of its records' durations, with those of the ranges inside it.
---@field parent? cuda.ProfileRange # The range that it is inside.
---@field unfinished? boolean # True if it was still open, and so is cut off at the profile's end.
