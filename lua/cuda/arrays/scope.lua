--- cuda.scope and cuda.keep. The core notes each array that a coroutine makes in its scope's set.
local check = require "cuda.support.check"
local core = require "cuda.core"

local scope = {}

-- No set keeps an array alive, so a long loop in a scope holds no garbage.
local WEAK_KEYS = { __mode = "k" }

--- A closed scope is kept for the next, unless it made more arrays than this: a set that has grown
--- stays slow to walk.
local MOST_TO_REUSE = 64

local swap_scope, close = core.swap_scope, core.classes.Array.methods.close

---@type table<cuda.Array, true>
local kept = setmetatable({}, WEAK_KEYS)

---@class cuda.OpenScope
---@field made table<cuda.Array, true>
---@field enclosing table<cuda.Array, true>?

---@type cuda.OpenScope?
local spare

local OpenScope = {
  ---@param self cuda.OpenScope
  __close = function(self)
    swap_scope(self.enclosing)
    local made, count = self.made, 0
    for array in next, made do
      made[array], count = nil, count + 1
      if not kept[array] then
        close(array)
      end
    end
    self.enclosing, spare = nil, count <= MOST_TO_REUSE and self or nil
  end,
}

--- Moves an array to the enclosing scope, and gives a value back if it is a table.
---@param open cuda.OpenScope
---@param value any
---@return table?
local function pass_on_one(open, value)
  if open.made[value] then
    open.made[value] = nil
    if open.enclosing then
      open.enclosing[value] = true
    end
  end
  return type(value) == "table" and value or nil
end

---@param open cuda.OpenScope
---@param results table
local function pass_on_all(open, results)
  local unread, seen = { results }, {}
  local function visit(value)
    if pass_on_one(open, value) and not seen[value] then
      seen[value], unread[#unread + 1] = true, value
    end
  end
  while #unread > 0 and next(open.made) do
    for key, value in next, table.remove(unread) do
      visit(key)
      visit(value)
    end
  end
end

--- Moves the arrays among the results, at any depth of tables, to the enclosing scope.
---@param open cuda.OpenScope
---@param ... any
---@return any ...
local function pass_on(open, ...)
  if select("#", ...) > 1 or pass_on_one(open, (...)) then
    pass_on_all(open, { ... })
  end
  return ...
end

---@param work function
---@param ... any
---@return any ...
function scope.run(work, ...)
  check.callable(work, "scope")
  local open <close> = spare or setmetatable({ made = setmetatable({}, WEAK_KEYS) }, OpenScope)
  spare, open.enclosing = nil, swap_scope(open.made)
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
