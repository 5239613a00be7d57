-- Assertions about text and errors.
local expectations = {}

function expectations.contains(text, ...)
  for _, part in ipairs { ... } do
    require("luassert").is_truthy(
      tostring(text):find(part, 1, true),
      ("expected %q in:\n%s"):format(part, text)
    )
  end
end

-- Asserts that the call raises a string, placed outside the module, that holds `parts`.
function expectations.refuses(parts, action, ...)
  local assert = require "luassert"
  local ok, message = pcall(action, ...)
  assert.is_false(ok, "expected an error")
  assert.is_string(message)
  assert.is_truthy(
    message:find "^[^\n]-spec/[%w_/]+%.lua:%d+: " or message:find "^%.%.%.[%w_/]+%.lua:%d+: ",
    message
  )
  expectations.contains(message, table.unpack(type(parts) == "table" and parts or { parts }))
  return message
end

-- Asserts that the call, or the read of the array that it gives, raises an error that holds `cause`.
-- A kernel's failure is raised only by the read.
function expectations.fails(cause, action, ...)
  local ok, problem = pcall(function(...)
    return action(...)[1]
  end, ...)
  require("luassert").is_false(ok, "expected an error")
  expectations.contains(problem, cause)
end

return expectations
