--- Plain data as Lua source. Equal values give the same text in every process.
local errors = require "cuda.support.errors"

local DEEPEST = 50

---@param value any
---@param what string
---@param depth integer
---@return string
local function spell(value, what, depth)
  local kind, items = type(value), {}
  if kind == "string" or kind == "number" or kind == "boolean" then
    return ("%q"):format(value)
  elseif kind ~= "table" then
    errors.expected(what, "only booleans, numbers, strings and tables", value)
  elseif depth > DEEPEST then
    errors.raise("%s: nested more than %d deep: is the table cyclic?", what, DEEPEST)
  end
  for key, item in pairs(value) do
    items[#items + 1] = ("[%s]=%s"):format(
      spell(key, what, depth + 1),
      spell(item, what, depth + 1)
    )
  end
  table.sort(items)
  return "{" .. table.concat(items, ",") .. "}"
end

---@type cuda.Check
return function(value, what)
  return spell(value, what, 1)
end
