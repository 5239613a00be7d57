--- The tables of a cubin: its sections, its symbols, and NVIDIA's records of attributes.
local errors = require "cuda.support.errors"

---@class cuda.ElfSymbol
---@field name string
---@field kind integer? nil when it is defined elsewhere
---@field other integer NVIDIA's flags

local elf = {}

local SECTION_SYMBOLS, SECTION_WITHOUT_BYTES = 2, 8
local SEGMENT_HEADER_BYTES, SECTION_HEADER_BYTES, SYMBOL_BYTES = 56, 64, 24
local INFO_HAS_SIZE = 4

---@param bytes string
---@param offset integer
---@param size integer
---@param name string
function elf.require_range(bytes, offset, size, name)
  if offset < 0 or size < 0 or offset > #bytes or size > #bytes - offset then
    errors.raise_as(
      "other",
      "%s is truncated or damaged: it has %d bytes, and refers to %d bytes at offset %d",
      name,
      #bytes,
      size,
      offset
    )
  end
end

---@param bytes string
---@param table_section table
---@param offset integer
---@return string
local function string_at(bytes, table_section, offset)
  local first = table_section and offset < table_section.size and table_section.offset + offset + 1
  return first and bytes:sub(first, (bytes:find("\0", first, true) or 0) - 1) or ""
end

--- The driver steps through a table of headers by the size that the file states.
---@param bytes string
---@param at integer
---@param count integer
---@param stated_size integer
---@param size integer
---@param name string
local function require_headers(bytes, at, count, stated_size, size, name)
  if count > 0 and stated_size ~= size then
    local message = "%s is truncated or damaged: it has headers of %d bytes, where ELF's have %d"
    errors.raise_as("other", message, name, stated_size, size)
  end
  elf.require_range(bytes, at, size * count, name)
end

--- Only the driver reads the program headers, and the bytes that they point to.
---@param bytes string
---@param name string
function elf.check_segments(bytes, name)
  local at = ("<i8"):unpack(bytes, 33)
  local stated_size, count = ("<I2I2"):unpack(bytes, 55)
  require_headers(bytes, at, count, stated_size, SEGMENT_HEADER_BYTES, name)
  for i = 0, count - 1 do
    local _, offset, _, _, size = ("<i8i8i8i8i8"):unpack(bytes, at + SEGMENT_HEADER_BYTES * i + 1)
    if size ~= 0 then
      elf.require_range(bytes, offset, size, name)
    end
  end
end

---@param bytes string
---@param name string
---@return table[] sections from 0, and by name
function elf.read_sections(bytes, name)
  local sections_at = ("<i8"):unpack(bytes, 41)
  local stated_size, count, names_index = ("<I2I2I2"):unpack(bytes, 59)
  require_headers(bytes, sections_at, count, stated_size, SECTION_HEADER_BYTES, name)
  local sections = {}
  for i = 0, count - 1 do
    local name_at, kind, _, _, offset, size, link = ("<I4I4i8i8i8i8I4"):unpack(
      bytes,
      sections_at + SECTION_HEADER_BYTES * i + 1
    )
    -- Zeroed and shared memory have sizes but no bytes, under section types of NVIDIA's too.
    local holds_bytes = kind ~= SECTION_WITHOUT_BYTES
      and not (kind >= 0x70000007 and kind <= 0x7000000a)
      and kind ~= 0x70000015
    elf.require_range(bytes, offset, holds_bytes and size or 0, name)
    sections[i] = {
      name_at = name_at,
      kind = kind,
      offset = offset,
      size = holds_bytes and size or 0,
      size_in_memory = size,
      link = link,
    }
  end
  for i = 0, count - 1 do
    sections[string_at(bytes, sections[names_index], sections[i].name_at)] = sections[i]
  end
  return sections
end

--- Calls `visit` with each record of a section of attributes: its kind, its two-byte field (a small
--- value, or the size of what follows), and where what follows begins.
---@param bytes string
---@param section table?
---@param visit fun(attribute: integer, field: integer, at: integer)
function elf.each_attribute(bytes, section, visit)
  if not section then
    return
  end
  local at, stop = section.offset + 1, section.offset + section.size
  while at + 3 <= stop do
    local format, attribute, field = ("<BBI2"):unpack(bytes, at)
    local following = at + 4 + (format == INFO_HAS_SIZE and field or 0)
    if following - 1 <= stop then
      visit(attribute, format == INFO_HAS_SIZE and field or field & 0xff, at + 4)
    end
    at = following
  end
end

---@param bytes string
---@param sections table
---@param name string
---@return cuda.ElfSymbol[] # by the index that attributes know them by; number 0 is never used
function elf.read_symbols(bytes, sections, name)
  local section, symbols = sections[".symtab"], {}
  if not section or section.kind ~= SECTION_SYMBOLS then
    errors.raise_as("other", "%s is truncated or damaged: it has no symbol table", name)
  end
  for index = 1, section.size // SYMBOL_BYTES - 1 do
    local name_at, info, other, home = ("<I4BBI2"):unpack(
      bytes,
      section.offset + SYMBOL_BYTES * index + 1
    )
    symbols[index] = {
      name = string_at(bytes, sections[section.link], name_at),
      kind = home ~= 0 and info & 15 or nil,
      other = other,
    }
  end
  return symbols
end

return elf
