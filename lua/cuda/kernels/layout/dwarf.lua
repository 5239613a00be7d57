--- Reads the debug information in PTX, which is the only place where a compiler names a struct's
--- members. It is DWARF 2: a tree of entries, each laid out by a numbered abbreviation.
local errors = require "cuda.support.errors"

--- The attributes are those of ATTRIBUTES. The entry's children are its items.
---@class cuda.DebugEntry
---@field tag string?
---@field name string?
---@field symbol string?
---@field type cuda.DebugEntry?
---@field size integer?
---@field offset integer?
---@field bit_offset integer? from the top of `size` bytes
---@field bit_size integer?
---@field count integer?
---@field upper_bound integer?
---@field [integer] cuda.DebugEntry

local dwarf = {}

local TAGS = {
  [0x01] = "array",
  [0x02] = "struct", -- a class
  [0x04] = "enum",
  [0x05] = "parameter",
  [0x0d] = "member",
  [0x0f] = "pointer",
  [0x10] = "pointer", -- a reference
  [0x13] = "struct",
  [0x15] = "function_type",
  [0x16] = "alias",
  [0x17] = "union",
  [0x1c] = "base",
  [0x26] = "const",
  [0x2e] = "function",
  [0x35] = "alias", -- volatile
  [0x37] = "alias", -- restrict
  [0x42] = "pointer", -- an rvalue reference
}

local ATTRIBUTES = {
  [0x03] = "name",
  [0x0b] = "size",
  [0x0c] = "bit_offset",
  [0x0d] = "bit_size",
  [0x2f] = "upper_bound",
  [0x37] = "count",
  [0x38] = "offset",
  [0x49] = "type",
  [0x6e] = "symbol",
  [0x2007] = "symbol",
}

--- How string.unpack reads each form of value, but for the two of varying length.
local FORMS = {
  [0x01] = "<i8",
  [0x03] = "<s2",
  [0x04] = "<s4",
  [0x05] = "<I2",
  [0x06] = "<I4",
  [0x07] = "<i8",
  [0x08] = "z",
  [0x0a] = "s1",
  [0x0b] = "B",
  [0x0c] = "B",
  [0x13] = "<I4",
}
local IS_TEXT = { name = true, symbol = true }
local FORM_SIGNED, FORM_UNSIGNED = 0x0d, 0x0f
local HEADER_SIZE = 11

---@param ptx string
---@param name string
---@return string bytes with zeros for labels
local function section(ptx, name)
  local bytes = {}
  local text = ptx:match("%.section%s+%." .. name .. "%s*(%b{})") or ""
  for bits, items in text:gmatch "%.b(%d%d?)%s+([^\n/]*)" do
    for item in items:gmatch "[^,]+" do
      local number = math.tointeger(tonumber(item)) or 0
      bytes[#bytes + 1] = ("<i8"):pack(number):sub(1, tonumber(bits) // 8)
    end
  end
  return table.concat(bytes)
end

---@param ptx string
---@return { abbreviations: string, entries: string }
function dwarf.sections(ptx)
  return { abbreviations = section(ptx, "debug_abbrev"), entries = section(ptx, "debug_info") }
end

--- LEB128: seven bits to a byte, the lowest first.
---@param bytes string
---@param at integer
---@param is_signed boolean?
---@return integer number
---@return integer next
local function read_number(bytes, at, is_signed)
  local number, shift = 0, 0
  repeat
    local byte = bytes:byte(at)
    number, shift, at = number | (byte & 0x7f) << shift, shift + 7, at + 1
  until byte < 0x80
  if is_signed and number >> (shift - 1) == 1 then
    number = number - (1 << shift)
  end
  return number, at
end

---@param bytes string
---@return table<integer, table> # a tag, whether children follow, and each attribute's name and form
local function read_abbreviations(bytes)
  local abbreviations, code, at = {}, read_number(bytes, 1)
  while code ~= 0 do
    local tag, attribute, form
    tag, at = read_number(bytes, at)
    local abbreviation = { tag = TAGS[tag], has_children = bytes:byte(at) ~= 0 }
    at = at + 1
    repeat
      attribute, at = read_number(bytes, at)
      form, at = read_number(bytes, at)
      abbreviation[#abbreviation + 1] = form ~= 0 and { name = ATTRIBUTES[attribute], form = form }
        or nil
    until form == 0
    abbreviations[code] = abbreviation
    code, at = read_number(bytes, at)
  end
  return abbreviations
end

---@param bytes string
---@param at integer
---@param abbreviation table
---@return cuda.DebugEntry
---@return integer next
local function read_entry(bytes, at, abbreviation)
  local entry = { tag = abbreviation.tag }
  for _, attribute in ipairs(abbreviation) do
    local form = attribute.form
    local value
    if FORMS[form] then
      value, at = FORMS[form]:unpack(bytes, at)
    else
      assert(form == FORM_SIGNED or form == FORM_UNSIGNED)
      value, at = read_number(bytes, at, form == FORM_SIGNED)
    end
    if attribute.name == "offset" and type(value) == "string" then -- an expression that adds a number
      entry.offset = read_number(value, 2)
    elseif attribute.name and type(value) == (IS_TEXT[attribute.name] and "string" or "number") then
      entry[attribute.name] = value
    end
  end
  if entry.bit_size and (entry.offset or entry.tag == "member") then
    assert(entry.size and entry.bit_offset)
  end
  return entry, at
end

local HOLDS_ITS_TYPE = { alias = true, const = true, array = true, member = true, struct = true }

--- No type holds itself, or a walk over it would not end. A pointer may lead back to a struct, so
--- only its chain of types has to end.
---@param entry cuda.DebugEntry
---@param is_finite table<cuda.DebugEntry, boolean> false while the entry is being checked
local function check_finite(entry, is_finite)
  if is_finite[entry] == nil then
    is_finite[entry] = false
    local inner, seen = entry.type, { [entry] = true }
    while inner and not (HOLDS_ITS_TYPE[entry.tag] or entry.offset) do
      assert(not seen[inner])
      seen[inner], inner = true, inner.type
    end
    if inner then
      check_finite(inner, is_finite)
    end
    for _, child in ipairs(entry) do
      if child.offset or entry.tag == "union" and child.tag == "member" then
        check_finite(child, is_finite)
      end
    end
    is_finite[entry] = true
  end
  assert(is_finite[entry])
end

--- Raises whatever error damage leads to.
---@param sections { abbreviations: string, entries: string }
---@return table<string, cuda.DebugEntry>
local function read_functions(sections)
  local bytes, functions, by_offset, open = sections.entries, {}, {}, { {} }
  local abbreviations = bytes ~= "" and read_abbreviations(sections.abbreviations) or {}
  local at = HEADER_SIZE + 1
  while at <= #bytes and (open[2] or not open[1][1]) do
    local offset, code
    offset, code, at = at - 1, read_number(bytes, at)
    if code == 0 then
      table.remove(open)
    else
      by_offset[offset], at = read_entry(bytes, at, abbreviations[code])
      table.insert(open[#open], by_offset[offset])
      open[#open + 1] = abbreviations[code].has_children and by_offset[offset] or nil
    end
  end
  for _, entry in pairs(by_offset) do
    entry.type = by_offset[entry.type]
    if entry.tag == "function" and (entry.symbol or entry.name) then
      functions[entry.symbol or entry.name] = entry
    end
  end
  local is_finite = {}
  for _, entry in pairs(by_offset) do
    check_finite(entry, is_finite)
  end
  return functions
end

---@param sections { abbreviations: string, entries: string }
---@return table<string, cuda.DebugEntry> # by symbol
function dwarf.functions(sections)
  local ok, functions = errors.attempt(read_functions, sections)
  return ok and functions
    or errors.raise_as(
      "other",
      "the compiler's debug information is not the DWARF 2 of NVRTC or nvcc"
    )
end

return dwarf
