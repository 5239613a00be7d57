--- The name by which the user knows a kernel, from the symbol by which the driver does.
local mangled = require "cuda.kernels.mangled"
local tables = require "cuda.support.tables"

local names = {}

--- Their names, by symbol. A Lua kernel's symbol looks like that of any extern "C" kernel, so each
--- is listed here when it is made.
---@type table<string, string>
names.of_lua_kernels = tables.bounded(4096)

---@param symbol string
---@return string
function names.of(symbol)
  if symbol == "lua_cuda_copy" then
    return "strided_copy"
  end
  local operations = symbol:match "^lua_cuda_fused_(.+)"
  return operations and "fused: " .. operations:gsub("_then_", ", ")
    or symbol:match "^lua_cuda_(.+)"
    or names.of_lua_kernels[symbol]
    or mangled.instance_name(symbol)
    or symbol
end

return names
