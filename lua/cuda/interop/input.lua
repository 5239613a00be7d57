--- A file that arrays are loaded from, in any format. Its errors name the file and the part of it
--- that was being read, and an error closes the arrays that it has made.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local identify = require "cuda.interop.identify"
local in_pieces = require "cuda.interop.pieces"
local without_position = require("cuda.support.format").cause

---@class cuda.StoredLayout
---@field dtype string
---@field shape integer[]
---@field big_endian boolean?
---@field column_major boolean?

---@class cuda.Input
---@field what string the public function
---@field path string
---@field size integer
---@field part string? the name of the array that is being read
---@field private kind cuda.MemoryKind?
---@field private file file*
---@field private reader cuda.FileReader
---@field private made cuda.Array[]
local Input = {}
Input.__index = Input

local MOST_DIMENSIONS, LONGEST_QUOTE, SIGNATURE_BYTES = 64, 200, 256

Input.check_kind = check.name { host = true, pinned = true, device = true, managed = true }

--- The options of a format that holds several arrays.
Input.OPTIONS = { kind = Input.check_kind, names = check.list(check.string) }

--- A file's text, made fit for a message.
---@param text string
---@return string
function Input.quote(text)
  local shown = text:sub(1, LONGEST_QUOTE)
  shown = shown:gsub(utf8.len(shown) and "[\0-\31\127]" or "[^ -~]", "?")
  return ("'%s%s'"):format(shown, #text > LONGEST_QUOTE and "..." or "")
end

---@param what string
---@param path any
---@param kind cuda.MemoryKind? of the arrays to be made
---@return cuda.Input
function Input.open(what, path, kind)
  if kind and kind ~= "host" then
    core.refuse_capture(what, ("load a %s array"):format(kind))
  end
  local status = core.system.stat(check.text(path, what .. ": path"))
  if status and status.type ~= "file" then
    errors.raise_as("other", "%s: %s: not a regular file", what, path)
  end
  local file, problem = io.open(path, "rb")
  if not file then
    return errors.raise_as("other", "%s: %s", what, problem)
  end
  local input = { what = what, path = path, kind = kind, file = file, made = {} }
  input.size = file:seek "end"
  input.reader = core.file_reader(file, input.size)
  return setmetatable(input, Input)
end

---@param problem any
function Input:__close(problem)
  self.file:close()
  for _, array in ipairs(problem and self.made or {}) do
    array:close()
  end
end

---@private
---@return string # the start of every error
function Input:place()
  local part = self.part and ": " .. Input.quote(self.part) or ""
  return ("%s: %s%s"):format(self.what, self.path, part)
end

---@param format string
---@param ... any
---@return any # never returns
function Input:refuse(format, ...)
  return errors.raise_as("other", "%s: " .. format, self:place(), ...)
end

--- Refuses a file that is not in the format expected, and says what it is if that can be told.
---@param expected string
---@return any # never returns
function Input:refuse_format(expected)
  local found = identify(self:read_at(0, math.min(self.size, SIGNATURE_BYTES)))
  return self:refuse("not %s%s", expected, found and ", but " .. found or "")
end

---@generic T
---@param result T?
---@param cause string?
---@return T
function Input:require(result, cause)
  return result or self:refuse("%s", cause)
end

--- Refuses a part of the file that needs more bytes than are left for it.
---@param part string
---@param needed integer
---@param left integer
function Input:claim(part, needed, left)
  if needed > left then
    self:refuse("the file is truncated: its %s needs %d bytes, and %d remain", part, needed, left)
  end
end

--- Starts on the section of `size` bytes at `position`, which counts from 0.
---@param position integer
---@param size integer
---@param packing cuda.Packing?
function Input:begin(position, size, packing)
  self:require(self.reader:begin(position, size, packing or "plain"))
end

---@return integer crc
function Input:finish()
  return self:require(self.reader:finish())
end

---@param count integer
---@return string
function Input:read(count)
  return self:require(self.reader:read(count))
end

---@param position integer
---@param count integer
---@return string
function Input:read_at(position, count)
  self:begin(position, count)
  return self:read(count)
end

--- Refuses a shape that no array can have. Zeros do not hide an overflow, as for any array.
---@param layout cuda.StoredLayout
---@return integer
function Input:bytes_of(layout)
  local shape = layout.shape
  if #shape > MOST_DIMENSIONS then
    self:refuse("%d dimensions, and the limit is %d", #shape, MOST_DIMENSIONS)
  end
  local bytes, empty = core.dtypes[layout.dtype].size, false
  for axis = 1, #shape do
    local extent = shape[axis]
    if extent == 0 then
      empty = true
    elseif bytes > math.maxinteger // extent then
      self:refuse "the shape is too large: its size overflows 64 bits"
    else
      bytes = bytes * extent
    end
  end
  return empty and 0 or bytes
end

---@param layout cuda.StoredLayout
---@return cuda.Array # with no values yet
function Input:new_array(layout)
  local made, array = errors.attempt(core.array_to_fill, self.kind, layout.dtype, layout.shape)
  if not made then
    local cause = without_position(array)
    errors.raise_as(core.error_kind(array) or "other", "%s: %s", self:place(), cause)
  end
  self.made[#self.made + 1] = array
  return array
end

--- Reads the section's next bytes into one array after another. That is quicker than a call for each.
---@param arrays cuda.Array[]
---@param big_endian_dtype string? of a single array
function Input:fill(arrays, big_endian_dtype)
  self:require(self.reader:fill(arrays, big_endian_dtype))
end

--- Reads the section's next bytes into a new row-major array.
---@param layout cuda.StoredLayout
---@return cuda.Array
function Input:read_array(layout)
  local array, swapped = self:new_array(layout), layout.big_endian and layout.dtype or nil
  if layout.column_major and #layout.shape > 1 then
    local reversed = {}
    for axis = 1, #layout.shape do
      reversed[axis] = -axis
    end
    local as_stored <close> = array:permute(reversed)
    in_pieces(as_stored, function(part, room)
      self:fill({ room }, swapped)
      part:copy_from(room)
    end)
  else
    self:fill({ array }, swapped)
  end
  return array
end

--- The entries that `names` asks for, in their own order; all of them when it is nil.
---@generic T: { name: string }
---@param entries T[]
---@param names string[]?
---@return T[]
function Input:choose(entries, names)
  if not names then
    return entries
  end
  local present, wanted, chosen = {}, {}, {}
  for _, entry in ipairs(entries) do
    present[entry.name] = true
  end
  for _, name in ipairs(names) do
    wanted[name] = present[name]
      or self:refuse("no array is named %s%s", Input.quote(name), core.suggest(name, present))
  end
  for _, entry in ipairs(entries) do
    chosen[#chosen + 1] = wanted[entry.name] and entry or nil
  end
  return chosen
end

return Input
