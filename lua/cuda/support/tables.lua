--- Small helpers for tables.
local tables = {}

---@param map table<string, any>
---@return string[]
function tables.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

---@generic T
---@param list T[]
---@param more T[]?
---@return T[] list
function tables.extend(list, more)
  return table.move(more or {}, 1, #(more or {}), #list + 1, list)
end

---@generic T: table
---@param map T
---@param more table?
---@return T map
function tables.merge(map, more)
  for key, value in pairs(more or {}) do
    map[key] = value
  end
  return map
end

--- A new list, with the items of one and then the other.
---@generic T
---@param list T[]
---@param more T[]
---@return T[]
function tables.extended(list, more)
  return tables.extend(tables.extend({}, list), more)
end

--- A new table, with the fields of one and then the other.
---@param map table
---@param more table
---@return table
function tables.merged(map, more)
  return tables.merge(tables.merge({}, map), more)
end

--- A cache that starts afresh once it has `limit` entries.
---@param limit integer
---@return table
function tables.bounded(limit)
  local count = 0
  return setmetatable({}, {
    __newindex = function(cache, key, value)
      if count == limit then
        for old in next, cache do
          cache[old] = nil
        end
      end
      count = count % limit + 1
      rawset(cache, key, value)
    end,
  })
end

---@generic T, U
---@param list T[]
---@param change fun(item: T, position: integer): U
---@return U[]
function tables.map(list, change)
  local changed = {}
  for position, item in ipairs(list) do
    changed[position] = change(item, position)
  end
  return changed
end

--- A `__pairs` that lists the named fields of an object in order, leaving out those that are nil.
---@param names table<string, any>
---@return fun(object: any): function
function tables.field_pairs(names)
  return function(object)
    local keys, at = tables.sorted_keys(names), 0
    return function()
      while at < #keys do
        at = at + 1
        local value = object[keys[at]]
        if value ~= nil then
          return keys[at], value
        end
      end
    end
  end
end

return tables
