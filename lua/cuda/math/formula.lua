--- Writes the C++ that takes elements through conversions and Lua functions to results.
local core = require "cuda.core"
local kernels = require "cuda.math.kernels"
local scalar = require "cuda.translator.scalar"
local snapshot = require "cuda.translator.snapshot"
local tables = require "cuda.support.tables"

--- A Lua function, with the types that it is called on. It takes and gives each complex number as
--- two real ones.
---@class cuda.math.Function
---@field compute function
---@field takes cuda.ScalarArgument[]
---@field gives cuda.Dtype[]
---@field label string? the name of one of lua-cuda's own, whose results are converted as by astype
---@field translation cuda.ScalarTranslation? a user's comes with this
---@field number_dtypes cuda.Dtype[]? and with these, for the numbers that it reads from upvalues

--- A C++ expression. A float of 16 bits or fewer is held as a float32.
---@class cuda.math.Value
---@field dtype cuda.ScalarArgument
---@field text string

---@class cuda.math.Formula
---@field can_fail boolean
---@field definitions string[]
---@field names table<cuda.ScalarTranslation, string>
---@field lines string[]
---@field count integer
local Formula = {}
Formula.__index = Formula

local formula = {}

---@type table<function, table<string, cuda.ScalarTranslation>>
local translations = setmetatable({}, { __mode = "k" })

--- Puts the two parts of each complex item in its place.
---@generic T
---@param items T[]
---@param dtypes cuda.ScalarArgument[]
---@param part fun(item: T, name: "re"|"im"): T
---@return T[]
function formula.spread(items, dtypes, part)
  local spread = {}
  for i, item in ipairs(items) do
    local is_complex = dtypes[i] ~= "number" and core.dtypes[dtypes[i]].component
    tables.extend(spread, is_complex and { part(item, "re"), part(item, "im") } or { item })
  end
  return spread
end

---@param dtype cuda.Dtype
---@return cuda.Dtype
local function component(dtype)
  return core.dtypes[dtype].component
end

---@param typed cuda.math.Function
---@return cuda.ScalarTranslation
function formula.translate(typed)
  if typed.translation then
    return typed.translation
  end
  local takes = formula.spread(typed.takes, typed.takes, component)
  local gives = formula.spread(typed.gives, typed.gives, component)
  local known = translations[typed.compute] or {}
  local key = ("%s(%s)%s"):format(typed.label, table.concat(takes, ","), table.concat(gives, ","))
  known[key] = known[key]
    or scalar.translate(snapshot.take(typed.compute), takes, gives, typed.label)
  translations[typed.compute] = known
  return known[key]
end

---@return cuda.math.Formula
function formula.new()
  return setmetatable(
    { can_fail = false, definitions = {}, names = {}, lines = {}, count = 0 },
    Formula
  )
end

---@param line string
---@param ... any
function Formula:add(line, ...)
  self.lines[#self.lines + 1] = "    " .. line:format(...)
end

--- The value of an element.
---@param text string
---@param dtype cuda.ScalarArgument
---@return cuda.math.Value
function formula.read(text, dtype)
  return { dtype = dtype, text = ("lua::widen(%s)"):format(text) }
end

--- The value as an element of the dtype would hold it.
---@param value cuda.math.Value
---@param dtype cuda.Dtype
---@return cuda.math.Value
function formula.round(value, dtype)
  return formula.read(("lua::as<%s>(%s)"):format(kernels.type_of(dtype), value.text), dtype)
end

---@param value cuda.math.Value
---@param dtype cuda.ScalarArgument
---@return cuda.math.Value
function formula.convert(value, dtype)
  if value.dtype == dtype or dtype == "number" then
    return value
  end
  return formula.round(value, dtype --[[@as cuda.Dtype]])
end

--- Converts the value, and sets an element or a variable to it.
---@param target string
---@param value cuda.math.Value
function Formula:assign(target, value)
  self:add("lua::assign(%s, %s);", target, value.text)
end

---@param text string
---@param part string
---@return string
local function member(text, part)
  return text .. "." .. part
end

--- Calls a function, on arguments that it converts first.
---@param typed cuda.math.Function
---@param arguments cuda.math.Value[]
---@param numbers string[]? C++ for each number that a user's function reads from upvalues
---@return cuda.math.Value[] results
function Formula:call(typed, arguments, numbers)
  local translation = formula.translate(typed)
  if not self.names[translation] then
    self.names[translation] = "function" .. #self.definitions + 1
    table.insert(
      self.definitions,
      "LUA_INLINE void " .. self.names[translation] .. translation.definition
    )
  end
  local given = tables.map(arguments, function(argument, i)
    return formula.convert(argument, typed.takes[i]).text
  end)
  local results, names = {}, {}
  for i, dtype in ipairs(typed.gives) do
    self.count = self.count + 1
    names[i] = "value" .. self.count
    results[i] = { dtype = dtype, text = names[i] }
    self:add("lua::value<%s> %s{};", kernels.type_of(dtype), names[i])
  end
  local texts = tables.extend({ "thread" }, formula.spread(given, typed.takes, member))
  tables.extend(tables.extend(texts, numbers), formula.spread(names, typed.gives, member))
  local guard = translation.can_fail and "if (!thread.has_failed) " or ""
  self:add("%s%s(%s);", guard, self.names[translation], table.concat(texts, ", "))
  self.can_fail = self.can_fail or translation.can_fail
  return results
end

--- The statements since this was last called.
---@return string
function Formula:take_statements()
  local text = table.concat(self.lines, "\n")
  self.lines = {}
  return text
end

--- The functions that the statements call, for the top of the source.
---@return string
function Formula:functions()
  return table.concat(self.definitions, "\n")
end

--- What a kernel must declare before the statements, once all are written.
---@return string
function Formula:opening()
  return ("  lua::caller thread{%s};"):format(self.can_fail and "reporter" or "")
end

return formula
