--- Loading a Lua module that only some features need.
local errors = require "cuda.support.errors"

local ADVICE = "%s needs %s: install it with `apt install lua-%s` or `luarocks install %s` (%s)"

---@param what string the feature
---@param module string
---@param rock string
---@return any
return function(what, module, rock)
  local found, result = errors.attempt(require, module)
  if not found then
    local cause = tostring(result):gsub(":\n\tno .*", ""):gsub("%s+", " ") -- not every path tried
    errors.raise_as("other", ADVICE, what, rock, module, rock, cause)
  end
  return result
end
