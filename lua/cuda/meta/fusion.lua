---@meta

---@class (partial) cuda
local cuda = {}

--# Fusion

--- Gives a function that runs `work` as `cuda.scope` does, but puts off its array math and merges that into
--- few kernels. Elementwise work and reductions over the last axis become one. `work` runs on every call.
---@generic F: function
---@param work F
---@return F
function cuda.fuse(work) end

--- The kernels that the latest call of a fused function merged its work into. Print it for a summary.
---@param fused function # From `cuda.fuse`.
---@return cuda.FusionReport
function cuda.explain(fused) end

--- A list of kernels, in the order of their first launches.
---@class cuda.FusionReport
---@field [integer] cuda.FusedKernel
---@field unlisted integer # How many launches came after the first 1,000, which are all that it covers.

--- One kernel of a fused function.
---@class cuda.FusedKernel
---@field operations string[] # Their names.
---@field shape integer[] # What it works on, without the axes of extent 1.
---@field form "elementwise"|"warp"|"block"|"cluster" # What holds a row, if it has reductions.
---@field threads integer # In a block, or for the form "warp", that share a row.
---@field cluster? integer # The blocks that share a row.
---@field values? integer # The most elements of a row that a thread holds, its two ends aside.
---@field exchanges? integer # How often a row's threads merge their reductions.
---@field launches integer # How often the call launched it.
---@field reason? string # Why it does not take in later work, unless the function had returned.
---@field source string # Its CUDA C++.
