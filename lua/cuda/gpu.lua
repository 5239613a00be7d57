--- cuda.gpu: what a kernel written in Lua can call. meta/gpu.lua documents every name.
---
--- The translator knows each function by its value, and never calls those that need a thread. In
--- the simulator they are the running thread's methods.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local running = require "cuda.simulator.running"

local gpu = {}

local NEED_A_THREAD = [[
  index thread block block_size grid_size cluster cluster_count cluster_rank cluster_size lane
  shared scratch peer sync cluster_sync cluster_arrive cluster_wait
  shuffle warp_reduce block_reduce cluster_reduce for_each_cluster
  atomic_add atomic_sub atomic_min atomic_max atomic_exchange atomic_compare_exchange
  atomic_and atomic_or atomic_xor
]]

for name in NEED_A_THREAD:gmatch "%S+" do
  gpu[name] = core.keeping_caller(function(...)
    local thread = running.thread
      or errors.raise("gpu.%s works only inside a kernel: give the function to cuda.kernel", name)
    return thread[name](thread, ...)
  end)
end

---@param value any
---@param what string
---@return number
local function to_float(value, what)
  if type(value) ~= "number" then
    errors.expected(what, "a number", value)
  end
  return value * 1.0
end

function gpu.float32(value)
  return (string.unpack("f", string.pack("f", to_float(value, "gpu.float32"))))
end

function gpu.float64(value)
  return to_float(value, "gpu.float64")
end

for name, info in pairs(core.float_functions) do
  gpu[name] = info.compute
end

return setmetatable(gpu, {
  __index = errors.unknown_member("cuda.gpu", gpu),
  __tostring = function()
    return "cuda.gpu: cuda.help(cuda.gpu) lists what a kernel in Lua can call"
  end,
})
