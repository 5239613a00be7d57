-- Random arguments: values of any type, and values of a type that the reference declares.
-- Every string is a bare name, so files stay in the current folder.
local cuda = require "cuda"
local makers = require "spec.support.abuse.objects"
local reference = require "cuda.repl.reference"
local tables = require "cuda.support.tables"

-- Sizes are either small or more than any machine has, so that no call is slow and legal.
-- stylua: ignore
local NUMBERS = {
  0, 1, 1, 2, 3, 4, 16, 17, 65, -1, -2, -0.0, 0.5, 2.0, -(1 << 31) - 1, 1 << 48, 1 << 62,
  math.maxinteger, math.mininteger, 2 ^ 63, 2 ^ 64, 1e308, 5e-324, math.huge, -math.huge, 0 / 0,
}
local SMALL = { 1, 1, 1, 2, 2, 4, 0, -1 }
-- stylua: ignore
local STRINGS = {
  "", "\0", "a\0b", "2", "%s%n%", "\xff\xfe", ("x"):rep(5000), ("\0"):rep(16), "float32", "int8",
  "uint64", "bool", "k", "wide", "counter", "iP", "c99999999999999999999", "sm_90", "spread",
  "junk.ptx", "junk.cubin", "junk.fatbin", "junk.npy", "missing.cu", "gpu", "blas",
  "complex64", "complex128", "float8_e4m3", "host", "rest", "#ff8000",
}

-- The first two start another program, and a communicator with a `file` waits for other ranks.
local LEFT_OUT = { compiler = true, interpreter = true, file = true }

local KEYS = { 1, 2, 3, 0.5, true, "shape", "zeroed", "re", "im", "n" }
for _, entry in ipairs(reference.entries) do
  for _, field in ipairs(reference.is_options(entry) and entry.fields or {}) do
    KEYS[#KEYS + 1] = not LEFT_OUT[field.name] and field.name or nil
  end
end

local CLASSES = tables.sorted_keys(makers)

local function pick(list)
  return list[math.random(#list)]
end

local function fails()
  error "a callback failed"
end

local function cyclic()
  local list = {}
  list[1], list.shape, list.grid = list, list, list
  return list
end

-- stylua: ignore
local FUNCTIONS = {
  fails, cyclic, coroutine.running, coroutine.yield,
  function() end,
  function(...) return ... end,
  function(a) return a end,
  function(a, b) return a + b end,
  function() return "text" end,
  function() return cuda.device_array("bool", 1) end,
}

local closed_file = io.tmpfile()
closed_file:close()

-- The only light userdata is null: any other address would be the user's to answer for.
-- stylua: ignore
local ODDITIES = {
  true, false, cuda.null, io.stdin, closed_file, coroutine.create(fails), fails, coroutine.yield,
  function() end, cyclic(), { { 1, 2 }, { 3 } }, { 1, 2, 3, 4 },
  setmetatable({}, { __index = fails, __len = fails, __name = 1 }),
}

local Values = {}
Values.__index = Values

local MOST_ELEMENTS = 1000

-- Takes an object from elsewhere among those that are handed out. A broadcast view can be so large that
-- summing or saving it would be legal and never end.
function Values:adopt(value)
  local class = type(value) == "userdata" and tostring(getmetatable(value)):match "^cuda%.(%w+)$"
  if makers[class] and (class ~= "Array" or value.closed or #value <= MOST_ELEMENTS) then
    self.objects[class][math.random(3)] = value
  end
end

function Values:suits(class, object)
  if class ~= "Array" or #self.kinds > 1 or object.closed then
    return true
  end
  return object.kind == self.kinds[1]
end

-- Objects are kept for a while, so that one call meets what another left behind.
function Values:object(class)
  local kept, slot = self.objects[class], math.random(3)
  if not kept[slot] or math.random(8) == 1 or not self:suits(class, kept[slot]) then
    local made, object = pcall(makers[class], self.kinds) -- a capture refuses some
    kept[slot] = made and object or kept[slot]
  end
  if kept[slot] and math.random(60) == 1 then
    pcall(function()
      kept[slot]:close()
    end)
  end
  return kept[slot]
end

function Values:any(depth)
  local choice = math.random(depth > 2 and 8 or 12)
  if choice <= 3 then
    return pick(NUMBERS)
  elseif choice <= 5 then
    return pick(STRINGS)
  elseif choice <= 7 then
    return self:object(math.random(3) == 1 and "Array" or pick(CLASSES))
  elseif choice <= 9 then
    return ODDITIES[math.random(#ODDITIES + 1)]
  end
  local made = choice == 10 and { grid = 1, block = 1 } or {}
  for i = 1, math.random(0, 3) do
    made[choice == 11 and i or pick(KEYS)] = self:any(depth + 1)
  end
  return made
end

local function hide_bars(nested)
  return (nested:gsub("|", "\0"))
end

-- By declared type: "a|(b|c)[]" has the alternatives "a" and "(b|c)[]".
local alternatives = setmetatable({}, {
  __index = function(known, declared)
    local hidden = declared:gsub("%b()", hide_bars):gsub("%b{}", hide_bars):gsub("%b<>", hide_bars)
    local found = {}
    for part in hidden:gmatch "[^|]+" do
      found[#found + 1] = part:gsub("\0", "|")
    end
    known[declared] = found
    return found
  end,
})

function Values:table_of(fields, depth)
  local made = {}
  for _, field in ipairs(fields) do
    if not LEFT_OUT[field.name] and (not field.optional or math.random(#fields + 1) <= 2) then
      made[field.name] = self:of_type(field.type, depth + 1)
    end
  end
  return made
end

local function inline_fields(declared)
  local fields = {}
  for name, mark, type in declared:gmatch "([%w_]+)(%??): (%S+[^,} ])" do
    fields[#fields + 1] = { name = name, optional = mark == "?", type = type }
  end
  return fields
end

-- Mostly a value of that type, since values of any type seldom pass a function's first check.
function Values:of_type(declared, depth)
  if math.random(12) == 1 or depth > 3 then
    return self:any(depth)
  end
  local type = pick(alternatives[declared])
  local item, name = type:match "^%(?(.-)%)?%[%]$", type:match "^cuda%.(%w+)$"
  local entry = reference.by_name[name]
  if type:find "^fun" then
    return pick(FUNCTIONS)
  elseif item or type:find "^table<" then
    local made = {}
    for i = 1, math.random(0, 3) do
      made[item and i or pick(STRINGS)] =
        self:of_type(item or type:match ", (.*)>" or "string", depth + 1)
    end
    return made
  elseif type == "integer" or type == "number" then
    return pick(math.random(4) == 1 and NUMBERS or SMALL)
  elseif type == "boolean" then
    return math.random(2) == 1
  elseif type == "string" then
    return pick(STRINGS)
  elseif makers[name] then
    return self:object(name)
  elseif entry and entry.kind == "alias" then
    return self:of_type(pick(entry.choices):match "^%s*(.-)%s*%f[#\0]", depth)
  elseif entry or type:find "^{" then
    return self:table_of(entry and entry.fields or inline_fields(type), depth)
  end
  return type:match '^"(.*)"$' or tonumber(type) or self:any(depth)
end

-- For a call of the target, by its declaration if it has one.
function Values:arguments(target)
  local arguments, entry = { n = 0 }, reference.by_name[target.name]
  local function add(value)
    arguments.n = arguments.n + 1
    arguments[arguments.n] = value
  end
  if target.class then
    add(self:of_type("cuda." .. target.class, 1))
  end
  for _, parameter in
    ipairs(entry and entry.params or { { name = "...", type = "cuda.Operand|any" } })
  do
    if parameter.optional and math.random(3) == 1 then
      break
    end
    for _ = 1, parameter.name == "..." and math.random(0, 3) or 1 do
      add(self:of_type(parameter.type, 1))
    end
  end
  return math.random(8) == 1 and self:varied(arguments) or arguments
end

-- A copy of a list of arguments in which one value, at any depth, is another or is added.
function Values:varied(list, depth)
  local copy, keys = {}, {}
  for key, value in next, list do
    copy[key] = value
    keys[#keys + 1] = (depth or key ~= "n") and key or nil
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  local key = keys[math.random(#keys + 1)] or depth and pick(KEYS) or list.n + 1
  local old = copy[key]
  if type(old) == "table" and (depth or 1) < 3 and math.random(4) > 1 then
    copy[key] = self:varied(old, (depth or 1) + 1)
  elseif type(old) == "userdata" and type(getmetatable(old)) == "string" then
    copy[key] = self:of_type(getmetatable(old) .. "|any", 1)
  else
    copy[key] = self:of_type(type(old) .. "|any", 1)
  end
  if not depth then
    copy.n = math.max(list.n, key)
  end
  return copy
end

-- New arrays are of the field `kinds`.
return function()
  local objects = {}
  for _, class in ipairs(CLASSES) do
    objects[class] = {}
  end
  return setmetatable({ objects = objects, kinds = { "host" } }, Values)
end
