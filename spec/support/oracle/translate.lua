-- Translates a function for a list of arguments, as a launch of one thread would, and compiles nothing.
-- The options are `checked = false`, and `is_large` to assume that no argument is small.
local core = require "cuda.core"
local cuda = require "cuda"
local support = require "spec.support"
local translator = require "cuda.translator"

return function(main, arguments, options)
  options = options or {}
  local kernel = cuda.kernel(main)
  local variant = core.lua_kernel_call(kernel, support.ONE, table.unpack(arguments))
  variant.checked, variant.symbol = options.checked ~= false, options.symbol or "kernel"
  for _, argument in ipairs(options.is_large and variant.arguments or {}) do
    argument.is_small, variant.has_small_grid = false, false
  end
  return translator.translate(core.lua_kernel_record(kernel).snapshot, variant)
end
