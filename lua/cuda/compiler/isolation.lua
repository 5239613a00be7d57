--- NVRTC and nvJitLink keep some settings of an unoptimized build for the rest of the process,
--- and then generate other code for ordinary builds. Each set of such flags gets a library of its own.
local core = require "cuda.core"

local isolation = {}

local LASTING_FLAGS = {
  "^%-[Gg]$",
  "^%-%-device%-debug",
  "^%-%-?dopt",
  "^%-%-?Ofc",
  "^%-%-?Ofast%-compile",
  "^%-O0$",
}

--- The library to load for a build with these flags.
---@param path string
---@param flags string[]
---@return string path
function isolation.library(path, flags)
  local lasting = {}
  for _, flag in ipairs(flags) do
    for _, pattern in ipairs(LASTING_FLAGS) do
      lasting[#lasting + 1] = flag:find(pattern) and flag or nil
    end
  end
  return lasting[1] and core.library_copy(path, table.concat(lasting, " ")) or path
end

return isolation
