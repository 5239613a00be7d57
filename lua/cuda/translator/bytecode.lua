--- Reads what string.dump writes, for Lua 5.4 and 5.5. Reading bytecode and not source lets a
--- function come from anywhere, the REPL included.
local errors = require "cuda.support.errors"

---@class cuda.Prototype
---@field version integer 0x54 or 0x55
---@field source string? nil when the function was stripped
---@field first_line integer
---@field parameter_count integer
---@field code integer[]
---@field lines integer[] of each instruction
---@field constants table<integer, any> from 0, as instructions count them
---@field upvalues { in_stack: boolean, index: integer, name: string? }[]
---@field children cuda.Prototype[]
---@field locals { name: string, first: integer, last: integer }[] each with its instructions

local bytecode = {}

---@class cuda.BytecodeReader
---@field bytes string
---@field at integer
---@field version integer
---@field strings string[] Lua 5.5 writes each string once
local Reader = {}
Reader.__index = Reader

---@param layout string as for string.unpack
---@return any
function Reader:read(layout)
  local value
  value, self.at = layout:unpack(self.bytes, self.at)
  return value
end

--- Seven bits to a byte. The eighth marks the last byte in 5.4, and the others in 5.5.
---@return integer
function Reader:count()
  local value, last_mark = 0, self.version == 0x54 and 0x80 or 0
  repeat
    local byte = self:read "B"
    value = value << 7 | byte & 0x7f
  until byte & 0x80 == last_mark
  return value
end

function Reader:align()
  if self.version == 0x55 then
    self.at = self.at + (1 - self.at) % 4
  end
end

---@return string?
function Reader:string()
  local size = self:count()
  if size == 0 then
    return self.version == 0x55 and self.strings[self:count()] or nil
  end
  assert(size > 0 and size <= #self.bytes) -- or the reader could go round in a circle
  local text = self.bytes:sub(self.at, self.at + size - 2)
  self.at = self.at + size - (self.version == 0x54 and 1 or 0)
  self.strings[#self.strings + 1] = text
  return text
end

local FALSE, TRUE, INTEGER, FLOAT, SHORT_STRING, LONG_STRING = 1, 17, 3, 19, 4, 20

---@return any
function Reader:constant()
  local tag = self:read "B"
  if tag == FALSE or tag == TRUE then
    return tag == TRUE
  elseif tag == FLOAT then
    return self:read "n"
  elseif tag == INTEGER and self.version == 0x54 then
    return self:read "j"
  elseif tag == INTEGER then
    local zigzag = self:count()
    return zigzag >> 1 ~ -(zigzag & 1)
  elseif tag == SHORT_STRING or tag == LONG_STRING then
    return self:string()
  end
  return nil
end

--- Each instruction has its distance from the line before, or a mark that a second list has its line.
---@param first_line integer
---@return integer[]
function Reader:lines(first_line)
  local lines, absolute = {}, {}
  for pc = 1, self:count() do
    lines[pc] = self:read "b"
  end
  for _ = 1, self:count() do
    self:align()
    local pc = self.version == 0x54 and self:count() or self:read "i"
    absolute[pc + 1] = self.version == 0x54 and self:count() or self:read "i"
  end
  for pc, distance in ipairs(lines) do
    lines[pc] = absolute[pc] or (lines[pc - 1] or first_line) + distance
  end
  return lines
end

---@param parent_source string?
---@return cuda.Prototype
function Reader:prototype(parent_source)
  local prototype =
    { version = self.version, code = {}, constants = {}, upvalues = {}, children = {}, locals = {} }
  if self.version == 0x54 then
    prototype.source = self:string() or parent_source
  end
  prototype.first_line = self:count()
  self:count() -- the last line
  prototype.parameter_count = self:read "Bxx"
  local code_size = self:count()
  self:align()
  for pc = 1, code_size do
    prototype.code[pc] = self:read "I4"
  end
  for index = 0, self:count() - 1 do
    prototype.constants[index] = self:constant()
  end
  for i = 1, self:count() do
    prototype.upvalues[i] = { in_stack = self:read "B" == 1, index = self:read "Bx" }
  end
  for i = 1, self:count() do
    prototype.children[i] = self:prototype(prototype.source)
  end
  if self.version == 0x55 then
    prototype.source = self:string()
  end
  prototype.lines = self:lines(prototype.first_line)
  for i = 1, self:count() do
    prototype.locals[i] = { name = self:string(), first = self:count() + 1, last = self:count() }
  end
  for i = 1, self:count() do
    prototype.upvalues[i].name = self:string()
  end
  return prototype
end

local HEADER_BYTES = { [0x54] = 32, [0x55] = 41 }

---@param bytes string
---@return cuda.Prototype
function bytecode.read(bytes)
  local version, layout = bytes:byte(5, 6)
  if layout and (not HEADER_BYTES[version] or layout ~= 0) then
    errors.raise_as(
      "compile",
      "kernels can be written in Lua 5.4 or 5.5, and this bytecode is of Lua %d.%d, format %d",
      version >> 4,
      version & 15,
      layout
    )
  end
  local ok, prototype = errors.attempt(function()
    local reader =
      { bytes = bytes, at = HEADER_BYTES[version] + 1, version = version, strings = {} }
    return setmetatable(reader, Reader):prototype(nil)
  end)
  return ok and prototype
    or errors.raise_as("compile", "the function's bytecode is not laid out as standard Lua's is")
end

return bytecode
