--- A user's file that is being saved, in any format. A failure raises, and leaves the old file.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local in_pieces = require "cuda.interop.pieces"
local save_file = require "cuda.support.save_file"
local tables = require "cuda.support.tables"

---@class cuda.Output
---@field what string the public function
---@field path string
---@field file file*
---@field private writer cuda.FileWriter
local Output = {}
Output.__index = Output

--- Other programs read a file's names and metadata as UTF-8.
---@type cuda.Check
function Output.check_text(text, what)
  local valid, position = utf8.len(check.text(text, what))
  if not valid then
    errors.raise("%s: the text is not UTF-8 at byte %d", what, position)
  end
  return text
end

local check_class = check.object "Array"

--- A closed array is refused here, by name and before anything is written.
---@type cuda.Check
function Output.check_array(array, what)
  if check_class(array, what).closed then
    errors.raise("%s: this cuda.Array is closed", what)
  end
  return array
end

--- A checked copy of a table with names for keys, and those names in order.
---@param map any
---@param what string
---@param check_item cuda.Check
---@return table<string, any>
---@return string[]
function Output.check_named(map, what, check_item)
  local checked = check.map(check_item)(map, what)
  local names = tables.sorted_keys(checked)
  for _, name in ipairs(names) do
    Output.check_text(name, what .. ": a name")
  end
  return checked, names
end

---@param what string
---@param path any
---@param write fun(output: cuda.Output)
function Output.save(what, path, write)
  local saved, problem = save_file(check.text(path, what .. ": path"), function(file)
    local output = { what = what, path = path, file = file, writer = core.file_writer(file) }
    write(setmetatable(output, Output))
    return true
  end)
  if not saved then
    errors.raise_as("other", "%s: %s", what, problem)
  end
end

---@generic T
---@param result T?
---@param cause string?
---@return T
function Output:require(result, cause)
  return result or errors.raise_as("other", "%s: %s: %s", self.what, self.path, cause)
end

---@param packing cuda.Packing
function Output:begin(packing)
  self:require(self.writer:begin(packing))
end

---@return integer crc
function Output:finish()
  return self:require(self.writer:finish())
end

---@param whence seekwhence
---@param offset integer?
---@return integer position
function Output:seek(whence, offset)
  return self:require(self.file:seek(whence, offset))
end

---@param bytes string
function Output:write(bytes)
  self:require(self.writer:write(bytes))
end

--- Writes the elements in row-major order.
---@param array cuda.Array
function Output:write_array(array)
  if array.is_contiguous and array.kind ~= "device" then
    self:require(self.writer:write(array))
  else
    if array.kind ~= "host" then
      core.refuse_capture(self.what, ("read a %s array"):format(array.kind))
    end
    in_pieces(array, function(part, room)
      self:require(self.writer:write(room:copy_from(part)))
    end)
  end
end

return Output
