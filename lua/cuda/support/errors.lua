--- Raising errors at the caller's line, from any depth of the module.
local core = require "cuda.core"

local errors = {}

core.set_module_folder(debug.getinfo(1, "S").source:match "^(.*/)support/[^/]*$" or "")

---@param format string
---@param ... any
---@return any # never returns
function errors.raise(format, ...)
  core.raise(format:format(...))
end

---@param what string
---@param expected string
---@param value any
---@return any # never returns
function errors.expected(what, expected, value)
  errors.raise("%s: expected %s, got %s", what, expected, core.describe(value))
end

--- A metatable's `__index` that refuses every key, and names the nearest of `names`.
---@param owner string
---@param names table<string, any>
---@return fun(self: any, key: any)
function errors.unknown_member(owner, names)
  return function(_, key)
    key = tostring(key)
    errors.raise("%s has no field '%s'%s", owner, key, core.suggest(key, names))
  end
end

return errors
