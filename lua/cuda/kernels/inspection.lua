--- What a kernel's cubin says about it, with no GPU: the resources that it uses, and its machine code.
local check = require "cuda.support.check"
local core = require "cuda.core"
local disassembler = require "cuda.compiler.disassembler"
local elf = require "cuda.compiler.elf"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local tables = require "cuda.support.tables"

--- What a cubin says about all its functions, each of which it knows by the index of its symbol.
---@class cuda.CubinTables
---@field sections table
---@field index_of table<string, integer>
---@field numbers table<integer, table<integer, integer>> of each function, by attribute
---@field callees table<integer, integer[]> the functions that each one calls by name

--- A kernel in its cubin.
---@class cuda.KernelCode: cuda.CubinTables
---@field record cuda.KernelRecord
---@field image cuda.Image
---@field index integer

local inspection = {}

local INFO_FRAME_SIZE, INFO_STACK_SIZE, INFO_REGISTERS = 0x11, 0x12, 0x2f
local DIRECT_CALLS = -1

--- From sm_90 on, a kernel's section of shared memory starts with this much for the system.
local RESERVED_SHARED_BYTES = 1024

---@param bytes string
---@param sections table
---@return table<integer, table<integer, integer>>
local function read_numbers(bytes, sections)
  local numbers = {}
  elf.each_attribute(bytes, sections[".nv.info"], function(attribute, size, at)
    if size == 8 and at + 7 <= #bytes then
      local index, number = ("<I4i4"):unpack(bytes, at)
      numbers[index] = numbers[index] or {}
      numbers[index][attribute] = number
    end
  end)
  return numbers
end

--- The call graph is pairs of symbols, in lists that each start with 0 and a number below 0.
---@param bytes string
---@param sections table
---@param symbols cuda.ElfSymbol[]
---@return table<integer, integer[]>
local function read_callees(bytes, sections, symbols)
  local section, callees, list = sections[".nv.callgraph"] or { offset = 0, size = 0 }, {}, nil
  for at = section.offset + 1, section.offset + section.size - 7, 8 do
    local caller, callee = ("<i4i4"):unpack(bytes, at)
    if caller == 0 then
      list = callee
    elseif list == DIRECT_CALLS and symbols[callee] and symbols[callee].kind then
      callees[caller] = callees[caller] or {}
      table.insert(callees[caller], callee)
    end
  end
  return callees
end

---@type table<cuda.Image, cuda.CubinTables>
local tables_by_image = setmetatable({}, { __mode = "k" })

---@param image cuda.Image
---@param name string
---@return cuda.CubinTables
local function tables_of(image, name)
  if not tables_by_image[image] then
    local sections = elf.read_sections(image.bytes, name)
    local symbols, index_of = elf.read_symbols(image.bytes, sections, name), {}
    for index, symbol in ipairs(symbols) do
      index_of[symbol.name] = index_of[symbol.name] or symbol.kind and index
    end
    tables_by_image[image] = {
      sections = sections,
      index_of = index_of,
      numbers = read_numbers(image.bytes, sections),
      callees = read_callees(image.bytes, sections, symbols),
    }
  end
  return tables_by_image[image]
end

---@param kernel cuda.Kernel
---@param what string
---@param ... any the caller's other arguments
---@return cuda.KernelCode
local function code_of(kernel, what, ...)
  local record = core.kernel_record(kernel)
  local program = assert(record.program)
  local image = assert(program.image)
  check.no_more(what, ...)
  if image.format ~= "cubin" then
    errors.raise(
      '%s: %s is %s, so the driver chooses its machine code: use a cubin, as arch = "sm_90" gives',
      what,
      program.name,
      image.target
    )
  end
  local read = tables_of(image, program.name)
  local index = read.index_of[record.symbol]
    or errors.raise_as("other", "%s: %s has no symbol %s", what, program.name, record.symbol)
  return tables.merged(read, { record = record, image = image, index = index })
end

---@param code cuda.KernelCode
---@return integer
local function static_shared_bytes(code)
  local section = code.sections[".nv.shared." .. code.record.symbol]
  local reserved = tonumber(code.image.arch:match "%d+") >= 90 and RESERVED_SHARED_BYTES or 0
  return section and math.max(section.size_in_memory - reserved, 0) or 0
end

---@param kernel cuda.Kernel
---@return cuda.KernelResources
function inspection.resources(kernel, ...)
  local code = code_of(kernel, "resources", ...)
  local name, numbers = code.record.program.name, code.numbers[code.index] or {}
  if not code.image.is_executable then
    errors.raise(
      "resources: %s is relocatable, and linking changes them: pass it to cuda.link first",
      name
    )
  elseif not (numbers[INFO_REGISTERS] and numbers[INFO_FRAME_SIZE]) then
    errors.raise_as("other", "resources: %s does not record those of %s", name, code.record.name)
  end
  return format.printable {
    registers = numbers[INFO_REGISTERS],
    stack_frame_bytes = numbers[INFO_FRAME_SIZE],
    -- The whole stack's size is -1 when recursion leaves it unknown.
    local_bytes = math.max(numbers[INFO_FRAME_SIZE], numbers[INFO_STACK_SIZE] or 0),
    static_shared_bytes = static_shared_bytes(code),
    dynamic_shared_bytes = code.record.shared_bytes or 0,
  }
end

---@param kernel cuda.Kernel
---@return string
function inspection.sass(kernel, ...)
  local code = code_of(kernel, "sass", ...)
  local reached, is_reached = { code.index }, { [code.index] = true }
  for _, caller in ipairs(reached) do -- which grows meanwhile
    for _, callee in ipairs(code.callees[caller] or {}) do
      if not is_reached[callee] then
        reached[#reached + 1], is_reached[callee] = callee, true
      end
    end
  end
  return disassembler.run(code.image, reached)
end

return inspection
