--- Reads what a cubin, a fatbin or PTX says about itself. The driver takes an image with no size
--- and trusts its offsets, so a damaged one must be stopped here.
local elf = require "cuda.compiler.elf"
local errors = require "cuda.support.errors"

---@class cuda.Entry
---@field symbol string
---@field parameter_sizes integer[]? nil when only the driver can tell
---@field own_block integer[]? the only block that it can run with
---@field grid_counts_clusters boolean?

---@class cuda.Image
---@field format "cubin"|"ptx"|"fatbin"
---@field bytes string
---@field target string in words
---@field arch string?
---@field kernels cuda.Entry[]? nil when only the driver can tell
---@field variables string[]
---@field is_executable boolean? a cubin that is already linked
---@field members table<string, cuda.Entry>? by symbol, what a fatbin's plain cubins say

local image = {}

local ELF_EXECUTABLE, ELF_MACHINE_CUDA = 2, 190
local SYMBOL_OBJECT, SYMBOL_CUDA_OBJECT, SYMBOL_FUNCTION, SYMBOL_IS_ENTRY = 1, 13, 2, 0x10
local INFO_PARAMETER, INFO_LARGE_PARAMETER = 0x17, 0x45
local INFO_REQUIRED_BLOCK, INFO_BLOCKS_ARE_CLUSTERS = 0x10, 0x5b
local COMPAT_IS_SPECIFIC = 9

---@param bytes string
---@param info table? the kernel's .nv.info section
---@param symbol string
---@return cuda.Entry
local function read_entry(bytes, info, symbol)
  local entry = { symbol = symbol, parameter_sizes = {} }
  elf.each_attribute(bytes, info, function(attribute, size, at)
    if attribute == INFO_BLOCKS_ARE_CLUSTERS then
      entry.grid_counts_clusters = true
    elseif size ~= 12 or at + 11 > #bytes then
      return
    elseif attribute == INFO_PARAMETER or attribute == INFO_LARGE_PARAMETER then
      local position, packed = ("<xxxx I2 xx I4"):unpack(bytes, at)
      entry.parameter_sizes[position + 1] = attribute == INFO_PARAMETER and packed >> 18
        or packed & 0xffff
    elseif attribute == INFO_REQUIRED_BLOCK then
      local x, y, z = ("<I4I4I4"):unpack(bytes, at)
      entry.own_block = { x, y, z }
    end
  end)
  return entry
end

--- Version 8 of the ABI moved the architecture up a byte, and CUDA 13 moved its "a" to a section.
---@param bytes string
---@param sections table
---@return string
local function arch_of(bytes, sections)
  local flags, is_newer_abi = ("<I4"):unpack(bytes, 49), bytes:byte(9) >= 8
  local is_specific = flags & (is_newer_abi and 0x8 or 0x800) ~= 0
  elf.each_attribute(bytes, sections[".nv.compat"], function(attribute, value)
    is_specific = is_specific or attribute == COMPAT_IS_SPECIFIC and value ~= 0
  end)
  return ("sm_%d%s"):format(
    (is_newer_abi and flags >> 8 or flags) & 0xff,
    is_specific and "a" or ""
  )
end

---@param bytes string
---@param name string
---@return cuda.Image
function image.cubin(bytes, name)
  if bytes:sub(1, 5) ~= ("\127ELF\2"):sub(1, #bytes) or #bytes == 0 then
    errors.raise_as("other", "%s is not a cubin: it does not start as a 64-bit ELF file does", name)
  end
  elf.require_range(bytes, 0, 64, name)
  if ("<I2"):unpack(bytes, 19) ~= ELF_MACHINE_CUDA then
    errors.raise_as(
      "other",
      "%s is not a cubin: it is an ELF file for another kind of processor",
      name
    )
  end
  elf.check_segments(bytes, name)
  local sections, kernels, variables = elf.read_sections(bytes, name), {}, {}
  for _, symbol in ipairs(elf.read_symbols(bytes, sections, name)) do
    if symbol.kind == SYMBOL_FUNCTION and symbol.other & SYMBOL_IS_ENTRY ~= 0 then
      kernels[#kernels + 1] = read_entry(bytes, sections[".nv.info." .. symbol.name], symbol.name)
    elseif symbol.kind == SYMBOL_OBJECT or symbol.kind == SYMBOL_CUDA_OBJECT then
      variables[#variables + 1] = symbol.name
    end
  end
  local arch = arch_of(bytes, sections)
  return {
    format = "cubin",
    bytes = bytes,
    arch = arch,
    target = "a cubin for " .. arch,
    is_executable = bytes:byte(17) == ELF_EXECUTABLE,
    kernels = kernels,
    variables = variables,
  }
end

--- Drops comments, and pragmas, whose semicolon can stand between a kernel's header and its body.
---@param text string
---@return string
local function ptx_code(text)
  local kept, at = {}, 1
  while true do
    local start, _, mark = text:find('([/"])', at)
    kept[#kept + 1] = text:sub(at, (start or 0) - 1)
    if not start then
      return (table.concat(kept):gsub('%.pragma[%s",]*;', " "))
    end
    local opening = mark == "/" and text:sub(start, start + 1) or mark
    local closing = ({ ["//"] = "\n", ["/*"] = "*/", ['"'] = '"' })[opening]
    local stop = closing and (select(2, text:find(closing, start + #opening, true)) or #text)
    kept[#kept + 1], at = closing and " " or mark, (stop or start) + 1
  end
end

---@param header string a kernel's, from its name to its body
---@return integer[]
local function ptx_parameter_sizes(header)
  local sizes = {}
  for declaration in header:gmatch "%.param%f[%W]([^,)]*)" do
    local bits, count = declaration:match "%.[bsuf](%d+)", declaration:match "%[%s*(%d+)%s*%]"
    sizes[#sizes + 1] = (tonumber(bits) or 64) // 8 * (tonumber(count) or 1)
  end
  return sizes
end

---@param text string
---@param name string
---@return cuda.Image
function image.ptx(text, name)
  local code = ptx_code(text)
  local version, arch = code:match "%.version%s+(%d+%.%d+)", code:match "%.target%s+(sm_%w+)"
  if not (version and arch) then
    errors.raise_as("other", "%s is not PTX: it has no .version and .target", name)
  end
  local kernels, variables = {}, {}
  for symbol, directives, mark in code:gmatch "%.entry%s+([%w_$]+)([^{;]*)([{;]?)" do
    local x, y, z = directives:match "%.reqntid%s+(%d+)[%s,]*(%d*)[%s,]*(%d*)"
    kernels[#kernels + 1] = mark == "{"
        and {
          symbol = symbol,
          parameter_sizes = ptx_parameter_sizes(directives),
          own_block = x and { tonumber(x), tonumber(y) or 1, tonumber(z) or 1 },
          grid_counts_clusters = directives:find ".blocksareclusters" ~= nil,
        }
      or nil
  end
  for symbol in code:gmatch "%.align%s+%d+%s+%.%w+%s+([%w_$]+)" do
    variables[#variables + 1] = symbol
  end
  local release = text:match "release (%d+%.%d+)"
  local target = ("PTX %s%s for %s"):format(
    version,
    release and " (CUDA " .. release .. ")" or "",
    arch
  )
  return {
    format = "ptx",
    bytes = text,
    arch = arch,
    target = target,
    kernels = kernels,
    variables = variables,
  }
end

---@param bytes string
---@param name string
---@return cuda.Image
function image.fatbin(bytes, name)
  if bytes:sub(1, 4) ~= "\x50\xed\x55\xba" then
    errors.raise_as("other", "%s is not a fatbin: it does not start as one does", name)
  end
  elf.require_range(bytes, 0, 16, name)
  local at, size = ("<I2i8"):unpack(bytes, 7)
  elf.require_range(bytes, at, size, name)
  local stop, archs, members = at + size, {}, {}
  while at < stop do
    elf.require_range(bytes, at, 32, name)
    local kind, header_size, payload_size = ("<I2xxI4i8"):unpack(bytes, at + 1)
    elf.require_range(bytes, at + header_size, payload_size, name)
    archs[#archs + 1] = (kind == 1 and "compute_" or "sm_") .. ("<I4"):unpack(bytes, at + 29)
    local payload = bytes:sub(at + header_size + 1, at + header_size + payload_size)
    for _, entry in ipairs(payload:find "^\127ELF" and image.cubin(payload, name).kernels or {}) do
      members[entry.symbol] = entry
    end
    at = at + math.max(header_size + payload_size, 32)
  end
  return {
    format = "fatbin",
    bytes = bytes,
    target = "a fatbin for " .. table.concat(archs, ", "),
    members = members,
    variables = {},
  }
end

--- The name in the source for a symbol, and whether it is an instance of a template.
---@param symbol string
---@return string name
---@return boolean is_instance
function image.source_name(symbol)
  local mangled = symbol:match "^__nv_static_.-(_Z[NL%d].*)" or symbol
  local nested, at = mangled:match "^_Z(N?)()"
  local parts = {}
  while at and (nested == "N" or not parts[1]) do
    local digits, start = mangled:match("^L?(%d%d?%d?%d?)()", at)
    if not digits then
      break
    end
    at = start + math.tointeger(digits)
    local part = mangled:sub(start, at - 1)
    if not (part:find "^_GLOBAL__N" or part:find "^_INTERNAL_") then
      parts[#parts + 1] = part
    end
  end
  if not parts[1] then
    return symbol, false
  end
  return table.concat(parts, "::"), mangled:sub(at, at) == "I"
end

return image
