--- The program behind the copies and casts that the driver cannot do. The core asks for it once.
local core = require "cuda.core"
local program = require "cuda.kernels.program"

---@return cuda.Program
return function()
  -- PTX serves every card of a machine, so it is needed only where they differ.
  local oldest, differ = core.Device(0), false
  for ordinal = 1, core.driver() - 1 do
    local device = core.Device(ordinal)
    differ = differ or device.arch ~= oldest.arch
    if tonumber(device.arch:match "%d+") < tonumber(oldest.arch:match "%d+") then
      oldest = device
    end
  end
  return program.new("#include <lua_cuda/internal/copy.h>", {
    name = "lua_cuda_copy.cu",
    arch = differ and oldest.arch:gsub("^sm", "compute") or oldest.arch,
  })
end
