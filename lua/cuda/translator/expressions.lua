--- The C++ for each node. lua_cuda/internal/numbers.cuh has the operations that C++ lacks.
local core = require "cuda.core"
local format = require "cuda.support.format"
local ir = require "cuda.translator.ir"
local intervals = require "cuda.translator.intervals"

local ANY = intervals.ANY

local expressions = {}

local C_TYPES = {
  boolean = "bool",
  integer = "long long",
  number = "double",
  float32 = "float",
  float64 = "double",
}

---@param range cuda.Range?
---@return boolean
local function fits_int(range)
  return range ~= nil and range.low > -0x80000000 and range.high < 0x80000000
end

--- How an element is kept in memory. Floats of under 32 bits have no type that needs no header.
---@param dtype cuda.Dtype
---@return string
function expressions.element_type(dtype)
  local info = core.dtypes[dtype]
  if info.category == "float" and info.size < 4 then
    return ("lua::small_float<%d, %d, %s>"):format(
      info.size,
      info.precision,
      not not info.lacks_infinity
    )
  end
  return info.category == "bool" and "unsigned char" or info.c_types:match "[^,]+"
end

---@param node cuda.Node
---@return string
function expressions.type_of(node)
  if node.type == "pointer" then
    return expressions.element_type(node.dtype) .. " *"
  end
  return node.type == "integer" and fits_int(node.range) and "int" or C_TYPES[node.type]
end

--- Any bytes, as a literal that means just those.
---@param text string
---@return string
function expressions.quote(text)
  local escaped = text:gsub('["\\?]', "\\%0"):gsub("[^ -~]", function(byte)
    return ("\\%03o"):format(byte:byte())
  end)
  return '"' .. escaped .. '"'
end

--- What a report has room for.
local LONGEST_PLACE, LONGEST_MESSAGE = 150, 300

--- In the text of a failure, the host puts an integer for each byte 1, and a float for each byte 2.
---@param place cuda.SourceLine
---@param message (string|cuda.Node)[]
---@return string
function expressions.failure_text(place, message)
  local parts = {}
  for i, part in ipairs(message) do
    if type(part) == "string" then
      parts[i] = part:gsub("[\0-\2]", "?")
    else
      parts[i] = part.type == "integer" and "\1" or "\2"
    end
  end
  local where = ir.place_text(place):sub(-LONGEST_PLACE):gsub("[\0-\2]", "?")
  return expressions.quote(where .. ": " .. table.concat(parts):sub(1, LONGEST_MESSAGE))
end

---@param collective cuda.Node
---@return string
function expressions.messages(collective)
  local texts = {}
  for i, message in ipairs(collective.messages) do
    texts[i] = expressions.failure_text(collective.place, { message })
  end
  return table.concat(texts, ", ")
end

---@param node cuda.Node
---@return string
local function literal(node)
  local value = node.value
  if node.type == "boolean" then
    return tostring(value)
  elseif value == math.mininteger and node.type == "integer" then
    return "(-9223372036854775807ll - 1)"
  elseif node.type == "integer" then
    return (value < 0 and "(%d%s)" or "%d%s"):format(
      value,
      fits_int { low = value, high = value } and "" or "ll"
    )
  elseif value ~= value or math.abs(value) == math.huge then
    local bits = ("<i8"):unpack(("<d"):pack(value))
    return ("(%s)__longlong_as_double(0x%xull)"):format(C_TYPES[node.type], bits)
  end
  local text = format.decimal("%.17g", value)
  text = text .. (text:find "[.e]" and "" or ".0") .. (node.type == "float32" and "f" or "")
  return text:find "^%-" and "(" .. text .. ")" or text
end

--- The user's own name where there is one. In lower case and numbered, it is no keyword or macro.
---@param node cuda.Node
---@return string
function expressions.name(node)
  if node.op == "constant" then
    return literal(node)
  end
  local name = (node.name or ""):gsub("[^a-zA-Z0-9]+", "_"):gsub("^[_0-9]+", ""):gsub("_$", "")
  return ("%s_%d"):format(name == "" and "t" or name:lower(), node.id)
end

local name = expressions.name

---@param node cuda.Node
---@param as string
---@return string
local function cast(node, as)
  local own = node.op == "constant"
    and node.type == "integer"
    and fits_int { low = node.value, high = node.value }
    and "int"
  return (own or expressions.type_of(node)) == as and name(node)
    or ("(%s)%s"):format(as, name(node))
end

---@param node cuda.Node
---@param i integer
---@return cuda.Range
local function operand_range(node, i)
  return node.operand_ranges and node.operand_ranges[i] or ANY
end

--- The type to compute in: for integers, the narrowest that holds the operands and the result.
---@param node cuda.Node
---@return string
local function working_type(node)
  local is_narrow = node.type ~= "integer" or fits_int(node.range)
  for i, operand in ipairs(node) do
    if operand.type ~= "integer" then
      return C_TYPES[operand.type]
    end
    is_narrow = is_narrow and fits_int(operand_range(node, i))
  end
  return is_narrow and "int" or "long long"
end

---@param node cuda.Node
---@param symbol string
---@param as string?
---@return string
local function infix(node, symbol, as)
  as = as or working_type(node)
  return ("%s %s %s"):format(cast(node[1], as), symbol, cast(node[2], as))
end

---@param node cuda.Node
---@param callee string
---@param first integer? the first operand to pass
---@return string
local function call(node, callee, first)
  local operands = {}
  for i = first or 1, #node do
    operands[#operands + 1] = cast(node[i], C_TYPES[node[i].type])
  end
  return ("%s(%s)"):format(callee, table.concat(operands, ", "))
end

---@type table<string, fun(node: cuda.Node): string>
local WRITE = {}

--- Signed overflow is undefined in C++, so what may wrap around is computed unsigned.
---@param node cuda.Node
---@return string?
local function wrapping_type(node)
  return node.type == "integer" and not node.range and "unsigned long long" or nil
end

for op, symbol in pairs {
  add = "+",
  subtract = "-",
  multiply = "*",
  divide = "/",
  bit_and = "&",
  bit_or = "|",
  bit_xor = "^",
} do
  WRITE[op] = function(node)
    return infix(node, symbol, wrapping_type(node))
  end
end

function WRITE.negate(node)
  return "-" .. cast(node[1], wrapping_type(node) or working_type(node))
end

for op, symbol in pairs { floor_divide = "/", modulo = "%" } do
  WRITE[op] = function(node)
    if
      node.type == "integer"
      and operand_range(node, 1).low >= 0
      and operand_range(node, 2).low >= 0
    then
      return infix(node, symbol, "unsigned " .. working_type(node))
    end
    local as = node.type == "integer" and working_type(node) or C_TYPES[node.type]
    return ("lua::%s(%s, %s)"):format(op, cast(node[1], as), cast(node[2], as))
  end
end

--- An integer up to this size is exact as a double.
local EXACT = 1 << 53

for op, symbol in pairs { less = "<", at_most = "<=", equal = "==" } do
  WRITE[op] = function(node)
    local is_integer = node[1].type == "integer"
    if is_integer == (node[2].type == "integer") then
      return infix(node, symbol)
    end
    local range = operand_range(node, is_integer and 1 or 2)
    return range.low >= -EXACT and range.high <= EXACT and infix(node, symbol, "double")
      or ("%s %s 0"):format(call(node, "lua::difference"), symbol)
  end
end

function WRITE.in_range(node)
  local as = working_type(node)
  local value, least, most =
    cast(node[1], "unsigned " .. as),
    cast(node[2], "unsigned " .. as),
    cast(node[3], "unsigned " .. as)
  if node[2].value == 1 then
    return ("%s - 1 < %s"):format(value, most)
  end
  return ("%s - %s <= %s - %s"):format(value, least, most, least)
end

--- The plain form, where the step's sign is known and the sum cannot overflow, lets loops unroll.
function WRITE.loop_continues(node)
  local step = operand_range(node, 3)
  local advanced = intervals.RULES.add(operand_range(node, 1), step, ANY)
  if not advanced or step.low < 0 and step.high > 0 then
    return call(node, "lua::loop_continues")
  end
  local as = fits_int(advanced) and working_type(node) or "long long"
  return ("%s + %s %s %s"):format(
    cast(node[1], as),
    cast(node[3], as),
    step.low >= 0 and "<=" or ">=",
    cast(node[2], as)
  )
end

function WRITE.loop_next(node)
  local advanced = intervals.RULES.add(operand_range(node, 1), operand_range(node, 3), ANY)
  local as = not advanced and "unsigned long long"
    or fits_int(advanced) and working_type(node)
    or "long long"
  return ("%s + %s"):format(cast(node[1], as), cast(node[3], as))
end

for op, callee in pairs {
  power = "pow",
  shift_left = "lua::shift_left",
  shift_right = "lua::shift_right",
  absolute = "lua::absolute",
  remainder = "lua::remainder",
  scale = "lua::scale",
  exponent_of = "lua::exponent_of",
  is_whole = "lua::is_whole",
  is_unsigned = "lua::is_unsigned",
  unsigned_bits = "lua::bits",
  loop_limit = "lua::loop_limit",
  loop_starts = "lua::loop_starts",
} do
  WRITE[op] = function(node)
    return call(node, callee)
  end
end

-- stylua: ignore start
function WRITE.call(node) return call(node, node.callee) end
function WRITE.register(node) return node.text end
function WRITE.convert(node) return cast(node[1], C_TYPES[node.type]) end
function WRITE.unsigned_less(node) return infix(node, "<", "unsigned long long") end
function WRITE.select(node) return ("%s ? %s : %s"):format(name(node[1]), name(node[2]), name(node[3])) end
function WRITE.maximum(node) return ("%s ? %s : %s"):format(infix(node, "<"), name(node[2]), name(node[1])) end
function WRITE.minimum(node) return ("%s ? %s : %s"):format(infix(node, ">"), name(node[2]), name(node[1])) end
function WRITE.load(node) return ("%s[%s]"):format(name(node[1]), name(node[2])) end
function WRITE.peer(node) return ("thread.peer(%s, %s)"):format(name(node[1]), name(node[2])) end
function WRITE.shared(node) return ("(%s)(shared_memory + %d)"):format(expressions.type_of(node), node.offset) end
function WRITE.scratch(node) return name(node) .. "_memory" end
WRITE["not"] = function(node) return "!" .. name(node[1]) end
-- stylua: ignore end

function WRITE.store(node)
  return ("%s = %s"):format(WRITE.load(node), name(node[3]))
end

function WRITE.give(node)
  return ("lua::assign(%s, %s)"):format(node.text, cast(node[1], C_TYPES[node[1].type]))
end

function WRITE.atomic(node)
  local operands = { ("%s + %s"):format(name(node[1]), name(node[2])) }
  for i = 3, #node do
    operands[i - 1] = cast(node[i], expressions.element_type(node.dtype))
  end
  return ("lua::%s(%s)"):format(node.callee, table.concat(operands, ", "))
end

function WRITE.collective(node)
  local operands =
    { node[1] and cast(node[1], expressions.type_of(node)), node[2] and name(node[2]) }
  operands[#operands + 1] = expressions.messages(node)
  return ("thread.%s(%s)"):format(node.callee, table.concat(operands, ", "))
end

function WRITE.pick(node)
  local items, are_constant = {}, true
  for i = 2, #node do
    items[i - 1] = cast(node[i], expressions.type_of(node))
    are_constant = are_constant and node[i].op == "constant" and not items[i - 1]:find "__"
  end
  return ("[&] { %s%s items[] = {%s}; return items[%s]; }()"):format(
    are_constant and "static const " or "",
    expressions.type_of(node),
    table.concat(items, ", "),
    name(node[1])
  )
end

local PRINTED_DIGITS = { number = 14, float32 = 7, float64 = 14 }

--- One printf, so that the lines of different threads do not mix.
function WRITE.print(node)
  local formats, operands = {}, { "" }
  for i, part in ipairs(node.parts) do
    if type(part) == "string" then
      formats[i], operands[#operands + 1] = "%s", expressions.quote(part)
    elseif part.type == "boolean" then
      formats[i], operands[#operands + 1] = "%s", name(part) .. ' ? "true" : "false"'
    elseif part.type == "integer" then
      formats[i], operands[#operands + 1] = "%lld", cast(part, "long long")
    else
      local digits = PRINTED_DIGITS[part.type]
      formats[i] = ("%%.%dg%%s"):format(digits)
      operands[#operands + 1] = ("(double)%s, lua::float_mark(%s, 1e%d)"):format(
        name(part),
        name(part),
        digits
      )
    end
  end
  operands[1] = ('"%s\\n"'):format(table.concat(formats, "\\t"))
  return ("printf(%s)"):format(table.concat(operands, ", "))
end

---@param node cuda.Node
---@return string
function expressions.write(node)
  return WRITE[node.op](node)
end

return expressions
