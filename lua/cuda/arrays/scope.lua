--- cuda.scope and cuda.keep. The core notes each array that a coroutine makes in its scope's set.
local check = require "cuda.support.check"
local core = require "cuda.core"

local scope = {}

-- No set keeps an array alive, so a long loop in a scope holds no garbage.
local WEAK_KEYS = { __mode = "k" }

---@type table<cuda.Array, true>
local kept = setmetatable({}, WEAK_KEYS)

---@class cuda.OpenScope
---@field made table<cuda.Array, true>
---@field enclosing table<cuda.Array, true>?

local OpenScope = {
  ---@param self cuda.OpenScope
  __close = function(self)
    core.swap_scope(self.enclosing)
    for array in next, self.made do
      if not kept[array] then
        array:close()
      end
    end
  end,
}

--- Moves the arrays among the results, at any depth of tables, to the enclosing scope.
---@param open cuda.OpenScope
---@param ... any
---@return any ...
local function pass_on(open, ...)
  local made, enclosing = open.made, open.enclosing
  local unread, seen = { { ... } }, {}
  local function visit(value)
    if made[value] then
      made[value] = nil
      if enclosing then
        enclosing[value] = true
      end
    elseif type(value) == "table" and not seen[value] then
      seen[value], unread[#unread + 1] = true, value
    end
  end
  while #unread > 0 and next(made) do
    for key, value in next, table.remove(unread) do
      visit(key)
      visit(value)
    end
  end
  return ...
end

---@param work function
---@param ... any
---@return any ...
function scope.run(work, ...)
  check.callable(work, "scope")
  local open <close> = setmetatable({ made = setmetatable({}, WEAK_KEYS) }, OpenScope)
  open.enclosing = core.swap_scope(open.made)
  return pass_on(open, work(...))
end

local check_array = check.object "Array"

---@param array cuda.Array
---@return cuda.Array
function scope.keep(array)
  kept[check_array(array, "keep")] = true
  return array
end

return scope
