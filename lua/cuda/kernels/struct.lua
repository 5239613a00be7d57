--- cuda.struct: string.pack's codes, laid out as a C compiler would.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local tables = require "cuda.support.tables"

--- What a launch checks a cuda.Struct by.
---@class cuda.StructRecord
---@field format string
---@field bytes string with zeros for the pointers
---@field values { code: string, offset: integer, size: integer, is_read_only: boolean? }[]

local SIZES = {
  b = 1,
  B = 1,
  h = 2,
  H = 2,
  i = 4,
  I = 4,
  l = 8,
  L = 8,
  j = 8,
  J = 8,
  T = 8,
  f = 4,
  d = 8,
  n = 8,
  P = 8,
  x = 1,
}
local MOST_BYTES = 32764 -- of a kernel's parameters

---@param code string
---@param digits string
---@return integer size
---@return integer alignment
local function measure(code, digits)
  local count = digits ~= "" and (math.tointeger(tonumber(digits)) or math.maxinteger)
  if code == "c" and count and count <= MOST_BYTES then
    return count, 1
  elseif
    (code == "i" or code == "I")
    and count
    and count <= 16
    and count > 0
    and count & count - 1 == 0
  then
    return count, count
  elseif count or not SIZES[code] then
    errors.raise(
      "struct: '%s%s' is no member's code: use b B h H i I i8 I8 l L j J T f d n, "
        .. "cN for bytes, x and X for padding, or P for an array",
      code,
      digits
    )
  end
  return SIZES[code], SIZES[code]
end

---@param code string
---@param value any
---@param what string
---@return string
local function pack_member(code, value, what)
  if type(value) == "boolean" and code:find "^[bB]" then
    value = value and 1 or 0
  elseif type(value) ~= (code:find "^c" and "string" or "number") then
    errors.expected(what, code:find "^c" and "a string" or "a number", value)
  end
  local ok, bytes = errors.attempt(string.pack, "<" .. code, value)
  return ok and bytes or errors.raise("%s: %s does not fit", what, core.describe(value))
end

---@param format string
---@param ... any
---@return cuda.Struct
return function(format, ...)
  local values, parts, pointers, placed = table.pack(...), {}, {}, {}
  local size, widest, used, aligns_only = 0, 1, 0, false
  local function add(bytes)
    parts[#parts + 1], size = bytes, size + #bytes
    if size > MOST_BYTES then
      errors.raise("struct: a kernel's parameters can have at most %d bytes", MOST_BYTES)
    end
  end
  for code, digits in check.text(format, "struct"):gmatch "([^%s<=])(%d*)" do
    if code ~= "X" then
      local _, alignment = measure(code, digits)
      widest = math.max(widest, alignment)
      add(("\0"):rep(-size % alignment))
    end
    if code == "x" and not aligns_only then
      add "\0"
    elseif code ~= "X" and not aligns_only then
      used = used + 1
      local value, what = values[used], ("struct: member %d (%s%s)"):format(used, code, digits)
      if
        code == "P"
        and not (core.class_of(value) == "Array" or core.describe(value) == "a light userdata")
      then
        errors.expected(what, "an array, a light userdata or cuda.null", value)
      elseif code == "P" then
        tables.extend(pointers, { size, value })
      end
      local bytes = code == "P" and ("\0"):rep(8) or pack_member(code .. digits, value, what)
      local is_read_only = core.class_of(value) == "Array" and value.is_read_only
      placed[used] = { code = code, offset = size, size = #bytes, is_read_only = is_read_only }
      add(bytes)
    end
    aligns_only = code == "X"
  end
  if values.n > used then
    errors.raise("struct: the format has %d members, and there are %d values", used, values.n)
  end
  add(("\0"):rep(size == 0 and 1 or -size % widest))
  local record = { format = format, bytes = table.concat(parts), values = placed }
  return core.struct(record.bytes, record, table.unpack(pointers))
end
