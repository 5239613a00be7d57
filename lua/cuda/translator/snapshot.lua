--- Copies a function with the upvalues and globals that it has now, so that they are constants from
--- then on. The translator reads the copy, and the simulator runs it.
---
--- Of a table it copies the keys that are not strings, and the strings that the functions can come by.
--- A whole application can hang from a table, and a kernel can name nothing else in it.
local bytecode = require "cuda.translator.bytecode"
local core = require "cuda.core"
local flow = require "cuda.translator.flow"
local gpu = require "cuda.gpu"
local rounding = require "cuda.translator.rounding"
local tables = require "cuda.support.tables"

---@class cuda.Snapshot
---@field main function
---@field prototypes table<function, cuda.Prototype> of each copied function
---@field module table what stands for `cuda`
---@field computed table<table, true> copies of tables whose metatable computes keys or the length
---@field numbers number[]? those that were lifted out, and so are not constants
---@field lifted table<table, integer>? from what stands for each to its place in `numbers`
---@field key string? equal for two snapshots that differ only in those numbers

--- What depends only on a function's code.
---@class cuda.ReadFunction
---@field prototype cuda.Prototype
---@field strings string[] its constants, and those of the functions inside it
---@field globals string[] the names that may be globals

local snapshot = {}

local IN_GPU = {}
for _, member in pairs(gpu) do
  IN_GPU[member] = true
end

--- The strings that a kernel can get without spelling them, by the name or function that gives them.
local GIVES = { dtype = tables.sorted_keys(core.dtypes), [math.type] = { "integer", "float" } }

--- A table with strings for keys, of which the first `names_read` names have been copied.
---@alias cuda.CopiedTable { original: table, copy: table, names_read: integer }

---@class cuda.Copier: cuda.Snapshot
---@field copies table<any, any>
---@field tables cuda.CopiedTable[]
---@field names string[] the strings that have been mentioned, in order
---@field place_of table<string, integer> in `names`
---@field unfinished function[] each fills in a copy. A list, as recursion could overflow the stack
---@field trace string[]? all that it has met, in order, which becomes the key
---@field first_met table<any, integer>
local Copier = {}
Copier.__index = Copier

---@param name string
function Copier:mention(name)
  if not self.place_of[name] then
    self.place_of[name], self.names[#self.names + 1] = #self.names + 1, name
    self:mention_given(name)
  end
end

---@param giver string|function
function Copier:mention_given(giver)
  if GIVES[giver] then
    for _, name in ipairs(GIVES[giver]) do
      self:mention(name)
    end
  end
end

--- Adds to the key. A table or function is known by when it was first met.
---@param value any
function Copier:note(value)
  local trace = self.trace
  if not trace then
    return
  elseif type(value) == "string" then
    trace[#trace + 1] = #value .. '"' .. value
  elseif type(value) == "number" then
    trace[#trace + 1] = ("%q"):format(value)
  elseif type(value) == "table" or type(value) == "function" and self.prototypes[value] then
    self.first_met[value] = self.first_met[value] or #trace
    trace[#trace + 1] = (self.computed[value] and "computed#" or "#") .. self.first_met[value]
  else
    trace[#trace + 1] = type(value) == "userdata" and "userdata" or tostring(value)
  end
end

--- Gathers the strings in a function and in those inside it, and which of them may be globals.
---@param prototype cuda.Prototype
---@param strings string[]
---@param globals table<string, true>
local function scan(prototype, strings, globals)
  local is_whole = false -- with many constants, a global is read as a field of _ENV
  for _, instruction in ipairs(flow.of(prototype).instructions) do
    local operand, key = instruction[1], instruction[2] --[[@as table]]
    local upvalue = type(operand) == "table" and prototype.upvalues[operand.upvalue]
    if upvalue and upvalue.name == "_ENV" and instruction.op == "index" then
      globals[key.value] = true
    elseif upvalue and upvalue.name == "_ENV" and instruction.op == "move" then
      is_whole = true
    end
  end
  for _, constant in pairs(prototype.constants) do
    if type(constant) == "string" then
      strings[#strings + 1], globals[constant] = constant, globals[constant] or is_whole or nil
    end
  end
  for _, child in ipairs(prototype.children) do
    scan(child, strings, globals)
  end
end

--- cuda.map takes a snapshot on every call.
---@type table<string, cuda.ReadFunction>
local read_functions = tables.bounded(256)

---@param bytes string
---@return cuda.ReadFunction
local function read_function(bytes)
  if not read_functions[bytes] then
    local prototype, strings, globals = bytecode.read(bytes), {}, {}
    scan(prototype, strings, globals)
    read_functions[bytes] =
      { prototype = prototype, strings = strings, globals = tables.sorted_keys(globals) }
  end
  return read_functions[bytes]
end

---@param environment table
---@param name string
---@return any
local function read_global(environment, name)
  local found, value = pcall(function()
    return environment[name]
  end)
  if name == "assert" and type(value) == "table" then
    return assert -- busted puts its own in a spec's place
  elseif found then
    return value
  end
end

---@param original function
---@return function
function Copier:copy_function(original)
  local bytes = string.dump(original)
  local read, copy = read_function(bytes), assert(load(bytes, "kernel", "b"))
  local prototype = read.prototype
  self.copies[original], self.prototypes[copy] = copy, prototype
  self:note(bytes)
  for _, name in ipairs(read.strings) do
    self:mention(name)
  end
  self.unfinished[#self.unfinished + 1] = function()
    for i in ipairs(prototype.upvalues) do
      local name, value = debug.getupvalue(original, i)
      local environment = name == "_ENV" and {}
      for _, global in ipairs(environment and read.globals or {}) do
        environment[global] = self:copy(read_global(value, global))
      end
      debug.setupvalue(copy, i, environment or self:copy(value))
    end
  end
  return copy
end

---@param original table
---@return table
function Copier:copy_table(original)
  local copy, sources = {}, {}
  self.copies[original] = copy
  -- Inherited keys count, and the nearest table's win.
  while type(original) == "table" and #sources < 100 do
    local metatable = debug.getmetatable(original) or {}
    sources[#sources + 1], original = original, rawget(metatable, "__index")
    self.computed[copy] = self.computed[copy]
      or rawget(metatable, "__len") ~= nil
      or type(original) == "function"
      or nil
  end
  self.unfinished[#self.unfinished + 1] = function()
    for _, source in ipairs(sources) do
      local has_names = false
      for key, value in next, source do
        local own_key = type(key) == "function" and self:copy(key) or key
        if type(key) == "string" then
          has_names = true
        elseif copy[own_key] == nil then
          self:note(own_key)
          copy[own_key] = self:copy(value)
        end
      end
      if has_names then
        self:note "has names"
        table.insert(self.tables, { original = source, copy = copy, names_read = 0 })
      end
    end
    self:note(nil) -- ends the list, as no key can be nil
    local length = rawlen(sources[1])
    if #copy ~= length then -- by inherited items, or by holes
      self:note("length " .. length)
      setmetatable(copy, {
        __len = function()
          return length
        end,
      })
    end
  end
  return copy
end

--- An empty table stands in the copy for a number that is given at run time.
---@param number number
---@return table
function Copier:lift(number)
  local stand_in = {}
  table.insert(self.numbers, number)
  self.lifted[stand_in] = #self.numbers
  table.insert(self.trace, math.type(number))
  return stand_in
end

---@param value any
---@return any
function Copier:copy(value)
  local copy = self.copies[value] or value
  if type(value) == "number" and self.lifted then
    return self:lift(value)
  elseif type(value) == "string" then
    self:mention(value)
  elseif type(value) == "table" and not self.copies[value] then
    copy = self:copy_table(value)
  elseif type(value) == "function" and not (self.copies[value] or IN_GPU[value]) then
    self:mention_given(value)
    copy = debug.getinfo(value, "S").what ~= "C" and self:copy_function(value) or value
  end
  self:note(copy)
  return copy
end

--- Copies the fields whose names have been mentioned since the last time, in the order of the names.
---@param entry cuda.CopiedTable
---@param known integer how many names to go up to
function Copier:copy_fields(entry, known)
  local places = {}
  for key in next, entry.original do
    local place = self.place_of[key]
    if place and place > entry.names_read and place <= known and entry.copy[key] == nil then
      places[#places + 1] = place
    end
  end
  table.sort(places)
  for _, place in ipairs(places) do
    local name = self.names[place]
    self:note(place)
    entry.copy[name] = self:copy(rawget(entry.original, name))
  end
  self:note(nil)
  entry.names_read = known
end

--- A copied function can mention new names, and a name can lead to new functions.
function Copier:finish()
  local known, tables_read = 0, 0
  repeat
    while self.unfinished[1] do
      table.remove(self.unfinished)()
    end
    local first = known == #self.names and tables_read + 1 or 1
    known, tables_read = #self.names, #self.tables
    for i = first, tables_read do
      self:copy_fields(self.tables[i], known)
    end
  until not self.unfinished[1] and known == #self.names
end

---@param main function
---@param lifts_numbers boolean? makes them values that the translation takes as it runs
---@return cuda.Snapshot
function snapshot.take(main, lifts_numbers)
  local cuda = require "cuda"
  local module = { gpu = gpu, ceil_div = cuda.ceil_div }
  local copier = setmetatable({
    prototypes = {},
    computed = {},
    copies = { [cuda] = module, [gpu] = gpu, [cuda.ceil_div] = cuda.ceil_div },
    tables = {},
    names = {},
    place_of = {},
    unfinished = {},
  }, Copier)
  if lifts_numbers then
    copier.numbers, copier.lifted, copier.trace, copier.first_met = {}, {}, {}, {}
  end
  for name, rule in pairs(rounding) do
    copier.copies[math[name]] = rule.compute
  end
  local copy = copier:copy(main)
  copier:finish()
  return {
    main = copy,
    prototypes = copier.prototypes,
    computed = copier.computed,
    module = module,
    numbers = copier.numbers,
    lifted = copier.lifted,
    key = copier.trace and table.concat(copier.trace, " "),
  }
end

return snapshot
