--- The parts of the benchmarks, in the order in which they run. Each is the module `bench.NAME`.
local support = require "spec.support"

---@class bench.Part
---@field name string
---@field needs_no_gpu boolean?
---@field environment table<string, string>? with this, it runs in a process of its own

---@type bench.Part[]
return {
  { name = "startup" },
  { name = "launches" },
  { name = "overhead", needs_no_gpu = true, environment = { LUA_CUDA_DRIVER = support.fake_path } },
  { name = "memory" },
  { name = "waking" },
  { name = "collectives" },
  { name = "timing" },
  { name = "clusters" },
  { name = "lua_kernels" },
  { name = "math.calls" },
  { name = "math.bandwidth" },
  { name = "math.algorithms" },
  { name = "math.fusion" },
  { name = "math.rows" },
  { name = "simulator", needs_no_gpu = true },
  { name = "compiling", needs_no_gpu = true },
  { name = "assertions", needs_no_gpu = true },
  { name = "npy", needs_no_gpu = true },
  { name = "files" },
  { name = "scaling" },
  { name = "search" },
  { name = "soak" },
}
