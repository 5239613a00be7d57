--- Finds the variables through which a function reaches arrays, to see whether a call reassigns one.
local core = require "cuda.core"

local variables = {}

--- How many tables deep the search goes from an upvalue. That of the globals is not counted.
local MOST_TABLES = 2

--- A function's upvalue or a table's field, and the array that was in it.
---@class cuda.Variable
---@field name string as Lua spells it
---@field holder function|table
---@field key string|integer
---@field array cuda.Array

--- A function or a table whose variables are still to be read.
---@class cuda.Holder
---@field value function|table
---@field name string? none for a function, and for the globals
---@field depth integer

---@param table_name string?
---@param key string|integer
---@return string
local function field_name(table_name, key)
  if type(key) == "string" then
    return table_name and table_name .. "." .. key or key
  end
  return ("%s[%d]"):format(table_name or "_ENV", key)
end

--- It follows only functions from the same files, as a library's may keep arrays of their own.
---@param functions any[] anything else is passed over
---@return cuda.Variable[] # those that hold open arrays
function variables.holding_arrays(functions)
  local found, seen, sources = {}, {}, {}
  ---@type cuda.Holder[]
  local holders = {}

  local function follow(value, name, depth)
    if not seen[value] then
      seen[value], holders[#holders + 1] = true, { value = value, name = name, depth = depth }
    end
  end

  local function visit(holder, key, value, name)
    if type(value) == "function" and sources[debug.getinfo(value, "S").source] then
      follow(value, nil, 0)
    elseif type(value) == "table" and name == "_ENV" then
      follow(value, nil, 0)
    elseif type(value) == "table" and holder.depth < MOST_TABLES then
      follow(value, name, holder.depth + 1)
    elseif core.class_of(value) == "Array" and not value.closed then
      found[#found + 1] = { name = name, holder = holder.value, key = key, array = value }
    end
  end

  for _, value in ipairs(functions) do
    if type(value) == "function" then
      sources[debug.getinfo(value, "S").source] = true
      follow(value, nil, 0)
    end
  end
  for _, holder in ipairs(holders) do
    local value = holder.value
    if type(value) == "function" then
      for i = 1, debug.getinfo(value, "u").nups do
        local name, upvalue = debug.getupvalue(value, i)
        visit(holder, i, upvalue, name)
      end
    else
      for key, field in next, value do
        local is_plain = type(field) == "number" or type(field) == "string" -- saves making its name
        if not is_plain and (type(key) == "string" or math.type(key) == "integer") then
          visit(holder, key, field, field_name(holder.name, key))
        end
      end
    end
  end
  return found
end

---@param variable cuda.Variable
---@return any
local function value_of(variable)
  local holder = variable.holder
  if type(holder) == "function" then
    return (
      select(2, debug.getupvalue(holder, variable.key --[[@as integer]]))
    )
  end
  return rawget(holder, variable.key)
end

---@param watched cuda.Variable[]
---@return string? # the first name, in alphabetical order, of one that now holds another array
function variables.first_reassigned(watched)
  local first
  for _, variable in ipairs(watched) do
    local value = value_of(variable)
    local has_changed = core.class_of(value) == "Array" and not rawequal(value, variable.array)
    if has_changed and (not first or variable.name < first) then
      first = variable.name
    end
  end
  return first
end

return variables
