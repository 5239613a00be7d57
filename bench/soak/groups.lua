--- The processes of the soak. A workload goes to the group that names it, or else to the first.

---@class bench.SoakGroup
---@field title string
---@field share number of the time
---@field workloads table<string, true>
---@field may_grow_on_host boolean?
---@field pause number? seconds to wait before each reading of memory

---@type bench.SoakGroup[]
return {
  { title = "all but profiles and collectives", share = 10 / 12, workloads = {} },
  -- CUPTI stays attached to a process, and sees all its later calls.
  { title = "profiles", share = 1 / 12, workloads = { ["tools.profile"] = true } },
  -- NCCL keeps a little host memory for each call, and takes half a second to free a communicator.
  {
    title = "collectives",
    share = 1 / 12,
    workloads = { ["streams.collectives"] = true, ["streams.communicators"] = true },
    may_grow_on_host = true,
    pause = 1,
  },
}
