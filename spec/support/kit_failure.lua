-- Asserts that one of the test kit's assertions fails at its caller's line, and says `parts`.
local assert = require "luassert"
local support = require "spec.support"

return function(parts, name, ...)
  local ok, problem = pcall(function(...)
    assert[name](...)
  end, ...)
  assert.is_false(ok)
  support.contains(problem, "kit_failure.lua:", table.unpack(parts))
end
