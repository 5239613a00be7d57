--- Values as text, for messages and for printing.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local tables = require "cuda.support.tables"

local format = {}

---@param list any[]
---@return string
function format.list(list)
  return "{" .. table.concat(list, ", ") .. "}"
end

---@param count integer
---@return string
function format.bytes(count)
  local units, size, unit = { "bytes", "KiB", "MiB", "GiB", "TiB" }, count, 1
  while size >= 1024 and unit < #units do
    size, unit = size / 1024, unit + 1
  end
  return (unit == 1 and "%d %s" or "%.1f %s"):format(size, units[unit])
end

---@param count integer
---@param noun string
---@return string
function format.count(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

--- An error's text without the file and line before it.
---@param problem any
---@return string
function format.cause(problem)
  return (tostring(problem):gsub("^[^\n]-:%d+: ", ""))
end

--- One number, with a decimal point whatever the locale. C++ and JSON know no other mark, and a
--- comma could not be told from those between values.
---@param conversion string such as "%.5f"
---@param value number
---@return string
function format.decimal(conversion, value)
  return (conversion:format(value):gsub("[^%w+-]+", "."))
end

--- Such as "1-2i".
---@param re string
---@param im string
---@return string
function format.complex(re, im)
  return re .. (im:find "^%-" and "" or "+") .. im .. "i"
end

---@param value any a number, a boolean or a complex element
---@param dtype string
---@return string
function format.element(value, dtype)
  if type(value) == "table" then
    return format.complex(
      format.element(value.re or 0, dtype),
      format.element(value.im or 0, dtype)
    )
  elseif core.dtypes[dtype].category == "unsigned" and value < 0 then
    local tens = (value >> 1) // 5
    return ("%d%d"):format(tens, value - 10 * tens)
  elseif math.type(value) ~= "float" then
    return tostring(value)
  elseif value ~= value then
    return "nan"
  end
  return format.decimal("%." .. core.dtypes[dtype].printed_digits .. "g", value)
end

---@param value any
---@param depth integer
---@return string
local function plain(value, depth)
  if type(value) ~= "table" or depth > 3 then
    return type(value) == "string" and ("%q"):format(value) or tostring(value)
  end
  local items, named = {}, {}
  for key, item in pairs(value) do
    if math.type(key) == "integer" and key >= 1 and key <= #value then
      items[key] = plain(item, depth + 1)
    else
      named[#named + 1] = ("%s = %s"):format(key, plain(item, depth + 1))
    end
  end
  table.sort(named)
  local text = format.list(tables.extend(items, named))
  return depth == 1 and #text > 80 and "{\n  " .. table.concat(items, ",\n  ") .. "\n}" or text
end

--- A table's contents, on one line.
---@param value table
---@return string
function format.inline(value)
  return plain(value, 2)
end

local Printable = {
  __tostring = function(self)
    local ok, text = errors.attempt(plain, self, 1)
    return ok and text or ("table: %p"):format(self)
  end,
}

--- Makes a plain table print its contents.
---@generic T: table
---@param value T
---@return T
function format.printable(value)
  return setmetatable(value, Printable)
end

return format
