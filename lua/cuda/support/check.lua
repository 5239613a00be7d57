--- Checks for arguments and option tables. Each returns the value in its plain form, or raises.
local core = require "cuda.core"
local errors = require "cuda.support.errors"

---@alias cuda.Check fun(value: any, what: string): any

local check = {}

---@param lua_type string
---@param expected string
---@return cuda.Check
local function of_type(lua_type, expected)
  return function(value, what)
    if type(value) ~= lua_type then
      errors.expected(what, expected, value)
    end
    return value
  end
end

check.boolean = of_type("boolean", "true or false")
check.number = of_type("number", "a number")
check.table = of_type("table", "a table")
check.string = of_type("string", "a string")
check.callable = of_type("function", "a function")

--- For a value that later code checks, or that may be anything.
---@type cuda.Check
function check.anything(value)
  return value
end

--- A string that C can take whole.
---@type cuda.Check
function check.text(value, what)
  local zero = check.string(value, what):find("\0", 1, true)
  if zero then
    errors.raise("%s: the string holds a NUL byte at position %d", what, zero)
  end
  return value
end

--- Leaves out a bound that every integer meets.
---@param least integer
---@param most integer
---@return string
local function describe_integers(least, most)
  if most < math.maxinteger then
    return ("an integer from %d to %d"):format(least, most)
  end
  return least > math.mininteger and "an integer of at least " .. least or "an integer"
end

---@param least integer
---@param most integer
---@return cuda.Check
function check.integer(least, most)
  return function(value, what)
    local integer = type(value) == "number" and math.tointeger(value)
    if not integer or integer < least or integer > most then
      errors.expected(what, describe_integers(least, most), value)
    end
    return integer
  end
end

---@type cuda.Check
function check.non_negative(value, what)
  if type(value) ~= "number" or value ~= value or value < 0 then
    errors.expected(what, "a number of 0 or more", value)
  end
  return value
end

--- One of the keys of `choices`.
---@param choices table<string, any>
---@param topic string? picks the advice for names that other libraries use: see core.suggest
---@return cuda.Check
function check.name(choices, topic)
  return function(value, what)
    if choices[check.text(value, what)] == nil then
      errors.raise("%s: unknown value '%s'%s", what, value, core.suggest(value, choices, topic))
    end
    return value
  end
end

check.dtype = check.name(core.dtypes, "dtype")

--- Gives the value that `choices` has for the name.
---@param choices table<string, any>
---@return cuda.Check
function check.choice(choices)
  local check_name = check.name(choices)
  return function(value, what)
    return choices[check_name(value, what)]
  end
end

---@param class string
---@return cuda.Check
function check.object(class)
  return function(value, what)
    if core.class_of(value) ~= class then
      errors.expected(what, "a cuda." .. class, value)
    end
    return value
  end
end

---@param item cuda.Check
---@return cuda.Check
function check.list(item)
  return function(value, what)
    if type(value) ~= "table" then
      errors.expected(what, "a list", value)
    end
    local count, list = 0, {}
    for key, entry in next, value do
      local is_packed_count = key == "n" and entry == rawlen(value)
      count = count + (is_packed_count and 0 or 1)
    end
    for i = 1, count do
      if rawget(value, i) == nil then
        errors.raise("%s: expected a list, got a table with other keys or a hole", what)
      end
      list[i] = item(value[i], ("%s[%d]"):format(what, i))
    end
    if #value ~= count or (count == 0 and value[1] ~= nil) then
      errors.raise(
        "%s: the table's items come from its metatable's __len or __index: copy them to a plain list",
        what
      )
    end
    return list
  end
end

--- A list, or a single item in place of a list of one.
---@param item cuda.Check
---@return cuda.Check
function check.one_or_list(item)
  return function(value, what)
    return type(value) == "table" and check.list(item)(value, what) or { item(value, what) }
  end
end

--- A table from names to items.
---@param item cuda.Check
---@return cuda.Check
function check.map(item)
  return function(value, what)
    local map = {}
    for name, entry in pairs(check.table(value, what)) do
      if type(name) ~= "string" then
        errors.expected(what, "a table with names for keys", name)
      end
      map[check.text(name, what)] = item(entry, what .. "." .. name)
    end
    return map
  end
end

--- A checked copy of an optional table of options.
---@param options any
---@param what string
---@param schema table<string, cuda.Check>
---@return table<string, any>
function check.options(options, what, schema)
  local checked = {}
  if options ~= nil and type(options) ~= "table" then
    errors.expected(what, "a table of options", options)
  end
  for key, value in pairs(options or {}) do
    if type(key) ~= "string" then
      errors.raise("%s: options have names, got the key %s", what, core.describe(key))
    elseif not schema[key] then
      errors.raise("%s: unknown option '%s'%s", what, key, core.suggest(key, schema))
    end
    checked[key] = schema[key](value, what .. ": " .. key)
  end
  return checked
end

--- Refuses what follows a function's last parameter, unless it is nil.
---@param what string
---@param ... any
function check.no_more(what, ...)
  local extras = table.pack(...)
  for i = 1, extras.n do
    if extras[i] ~= nil then
      errors.raise("%s: unexpected extra argument, %s", what, core.describe(extras[i]))
    end
  end
end

return check
