--- Copies a function with the upvalues and globals that it has now, so that they are constants from
--- then on. The translator reads the copy, and the simulator runs it.
---
--- Of a table it copies the keys that are not strings, and the strings that the functions mention.
--- A whole application can hang from a table, and a kernel can name nothing else in it.
local bytecode = require "cuda.translator.bytecode"
local flow = require "cuda.translator.flow"
local gpu = require "cuda.gpu"
local rounding = require "cuda.simulator.rounding"

---@class cuda.Snapshot
---@field main function
---@field prototypes table<function, cuda.Prototype> of each copied function
---@field module table what stands for `cuda`
---@field computed table<table, true> copies of tables whose metatable computes keys or the length

local snapshot = {}

local IN_GPU = {}
for _, member in pairs(gpu) do
  IN_GPU[member] = true
end

---@class cuda.Copier: cuda.Snapshot
---@field copies table<any, any>
---@field tables { original: table, copy: table, names_read: integer }[]
---@field names string[]
---@field has_name table<string, true>
---@field unfinished function[]
local Copier = {}
Copier.__index = Copier

---@param name any
function Copier:mention(name)
  if type(name) == "string" and not self.has_name[name] then
    self.has_name[name], self.names[#self.names + 1] = true, name
  end
end

--- Gathers the strings in a function and in those inside it, and which of them may be globals.
---@param prototype cuda.Prototype
---@param globals table<string, true>
function Copier:scan(prototype, globals)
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
    self:mention(constant)
    globals[constant] = globals[constant] or is_whole or nil
  end
  for _, child in ipairs(prototype.children) do
    self:scan(child, globals)
  end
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
  local prototype, globals = bytecode.read(bytes), {}
  local copy = assert(load(bytes, "kernel", "b"))
  self.copies[original], self.prototypes[copy] = copy, prototype
  self:scan(prototype, globals)
  self.unfinished[#self.unfinished + 1] = function()
    for i in ipairs(prototype.upvalues) do
      local name, value = debug.getupvalue(original, i)
      local environment = name == "_ENV" and {}
      for global in pairs(environment and globals or {}) do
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
      self.tables[#self.tables + 1] = { original = source, copy = copy, names_read = 0 }
      for key, value in next, source do
        if type(key) ~= "string" and copy[key] == nil then
          copy[key] = self:copy(value)
        end
      end
    end
  end
  return copy
end

---@param value any
---@return any
function Copier:copy(value)
  self:mention(value)
  if value == nil or IN_GPU[value] then
    return value
  elseif self.copies[value] then
    return self.copies[value]
  elseif type(value) == "table" then
    return self:copy_table(value)
  elseif type(value) == "function" and debug.getinfo(value, "S").what ~= "C" then
    return self:copy_function(value)
  end
  return value
end

--- A copied function can mention new names, and a name can lead to new functions.
function Copier:finish()
  repeat
    while self.unfinished[1] do
      table.remove(self.unfinished)()
    end
    local known = #self.names
    for _, entry in ipairs(self.tables) do
      for i = entry.names_read + 1, known do
        local name = self.names[i]
        if entry.copy[name] == nil then
          entry.copy[name] = self:copy(rawget(entry.original, name))
        end
      end
      entry.names_read = known
    end
  until not self.unfinished[1] and known == #self.names
end

---@param main function
---@return cuda.Snapshot
function snapshot.take(main)
  local cuda = require "cuda"
  local module = { gpu = gpu, ceil_div = cuda.ceil_div }
  local copier = setmetatable({
    prototypes = {},
    computed = {},
    copies = { [cuda] = module, [gpu] = gpu, [cuda.ceil_div] = cuda.ceil_div },
    tables = {},
    names = {},
    has_name = {},
    unfinished = {},
  }, Copier)
  for name, rule in pairs(rounding) do
    copier.copies[math[name]] = rule.compute
  end
  local copy = copier:copy(main)
  copier:finish()
  return { main = copy, prototypes = copier.prototypes, computed = copier.computed, module = module }
end

return snapshot
