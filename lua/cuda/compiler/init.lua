--- Gives the result of a compile, from the cache if it can. The compilers are loaded only on a miss.
local cache = require "cuda.compiler.cache"
local image = require "cuda.compiler.image"

--- A compile's result, as strings under flat keys so that it can be stored:
---
---   cubin, ptx, ltoir, log
---   type NAME           the probe's answer for a name or a name expression, from NVRTC
---   signature SYMBOL    the same, from nvcc
---   symbol EXPRESSION   what a name expression stands for
---   dependencies        the headers that it depends on. Without this, it is never cached
---   headers_read        in place of that, enough to compare it with another compile by NVRTC
---   text                a digest of nvcc's preprocessed source
---@alias cuda.Unit table<string, string>

local compiler = {}

---@param unit cuda.Unit
---@param name string
---@return cuda.Image? # nil when there is only code for the linker
function compiler.image_of(unit, name)
  return unit.cubin and image.cubin(unit.cubin, name)
    or unit.ptx and image.ptx(unit.ptx, name)
    or nil
end

---@param request cuda.Request
---@param name string? a name to ask about, in place of those that the source seems to define
---@return cuda.Unit unit
---@return boolean cached
function compiler.compile(request, name)
  if request.compiler == "nvcc" then
    return require("cuda.compiler.nvcc").compile(request)
  end
  return cache.through(request, request.positioned .. "\0" .. (name or ""), function()
    return require "cuda.compiler.nvrtc.build"(request, name)
  end)
end

return compiler
