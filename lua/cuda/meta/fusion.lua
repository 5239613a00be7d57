---@meta

---@class (partial) cuda
local cuda = {}

--# Fusion

--- Gives a function that runs `work` as `cuda.scope` does, but puts off its array math and merges that into
--- few kernels. Elementwise work and reductions over the last axis become one. `work` runs on every call.
---@generic F: function
---@param work F # A function.
---@return F # One that takes and gives the same.
function cuda.fuse(work) end

--- The kernels that the latest call of a fused function merged its work into. Print it for a summary.
---@param fused function # From `cuda.fuse`.
---@return cuda.FusionReport
function cuda.explain(fused) end

--- A list of `cuda.FusedKernel`, in the order of their first launches.
---@class cuda.FusionReport
---@field [integer] cuda.FusedKernel
---@field unlisted integer # How many launches it leaves out: it covers the first 1,000.

--- One kernel of a fused function.
---@class cuda.FusedKernel
---@field operations string[] # The names of those that it merges.
---@field shape integer[] # What it works on, without the axes of extent 1.
---@field form "elementwise"|"warp"|"block"|"cluster" # What holds a row, if it has reductions.
---@field threads integer # Those of a block. In the form `"warp"`, those that share a row.
---@field cluster? integer # The blocks that share a row.
---@field values? integer # The most elements of a row that a thread holds, its two ends aside.
---@field exchanges? integer # How often a row's threads merge their reductions.
---@field launches integer # How often the call launched it.
---@field reason? string # Why later work is not merged into it. Nil if the function had returned.
---@field source string # Its CUDA C++.
