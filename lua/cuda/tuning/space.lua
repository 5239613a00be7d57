--- The candidates of a space: every combination of its values.
local check = require "cuda.support.check"
local errors = require "cuda.support.errors"
local tables = require "cuda.support.tables"

local space = {}

local MOST_COMBINATIONS = 1000000

space.check_list = check.list(check.anything)

---@type cuda.Check
function space.check(value, what)
  local axes, count = check.map(space.check_list)(value, what), 1.0
  for _, name in ipairs(tables.sorted_keys(axes)) do
    if #axes[name] == 0 then
      errors.raise("%s.%s: the list is empty", what, name)
    end
    count = count * #axes[name]
  end
  if not next(axes) then
    errors.raise("%s: the table is empty: give a list of values for each name", what)
  elseif count > MOST_COMBINATIONS then
    errors.raise("%s: %.0f combinations, and the limit is %d", what, count, MOST_COMBINATIONS)
  end
  return axes
end

--- In the order of the sorted names, the last of which changes fastest.
---@param axes table<string, any[]>
---@param where (fun(candidate: table): any)?
---@return table[]
function space.candidates(axes, where)
  local names, chosen, candidates = tables.sorted_keys(axes), {}, {}
  local function choose(position)
    local name = names[position]
    if name then
      for _, value in ipairs(axes[name]) do
        chosen[name] = value
        choose(position + 1)
      end
    else
      local candidate = tables.merge({}, chosen)
      if not where or where(candidate) then
        candidates[#candidates + 1] = candidate
      end
    end
  end
  choose(1)
  return candidates
end

return space
