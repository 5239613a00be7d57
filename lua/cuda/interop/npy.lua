--- NumPy's .npy files: cuda.load_npy and Array:save_npy.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local header = require "cuda.interop.npy_header"

local npy = {}

local MAGIC = "\x93NUMPY"
local LENGTH_FORMATS = { "<I2", "<I4", "<I4" } -- by the format's major version
local ALIGNMENT, LONGEST_HEADER = 64, 1 << 20
local BUFFER_BYTES = 32 << 20

--- Nil when the size overflows. Zeros are left out of that check, as for any array.
---@param layout cuda.NpyLayout
---@return integer?
local function data_bytes(layout)
  local bytes, empty = layout.width, false
  for _, extent in ipairs(layout.shape) do
    if extent == 0 then
      empty = true
    elseif bytes > math.maxinteger // extent then
      return nil
    else
      bytes = bytes * extent
    end
  end
  return empty and 0 or bytes
end

---@param path string
---@return cuda.Array
function npy.load(path)
  local status = core.system.stat(check.text(path, "load_npy: path"))
  ---@return any # never returns
  local function refuse(format, ...)
    return errors.raise_as("other", "load_npy: %s: " .. format, path, ...)
  end
  if status and status.type ~= "file" then
    refuse "not a regular file"
  end
  local file <close>, problem = io.open(path, "rb")
  if not file then
    return errors.raise_as("other", "load_npy: %s", problem)
  end
  local left = file:seek "end"
  file:seek "set"

  local function claim(count, part)
    if count > left then
      refuse("the file is truncated: its %s needs %d bytes, and %d remain", part, count, left)
    end
    left = left - count
  end
  local function read(count)
    claim(count, "header")
    local bytes, cause = file:read(count)
    if count > 0 and #(bytes or "") < count then
      refuse("%s", cause or "the file is truncated")
    end
    return bytes or ""
  end

  local start = read(math.min(left, #MAGIC))
  if start ~= MAGIC:sub(1, #start) then
    refuse(start:find "^PK" and "an .npz archive, not a .npy file: unzip it" or "not a .npy file")
  end
  local major, minor = read(2):byte(1, 2)
  local length_format = minor == 0 and LENGTH_FORMATS[major]
    or refuse("format version %d.%d is not supported, only 1.0 to 3.0", major, minor)
  local length = string.unpack(length_format, read(string.packsize(length_format)))
  if length > LONGEST_HEADER and length <= left then
    refuse("the header has %d bytes, and the limit is %d", length, LONGEST_HEADER)
  end
  local layout, flaw = header.parse(read(length))
  if not layout then
    return refuse("%s", flaw)
  end
  claim(data_bytes(layout) or refuse "the shape is too large: its size overflows 64 bits", "data")
  local array, cause =
    core.read_elements(file, layout.dtype, layout.shape, layout.big_endian, layout.column_major)
  return array or refuse("%s", cause)
end

--- Writes in row-major order, in pieces that fit `buffer`.
---@param file file*
---@param array cuda.Array
---@param buffer cuda.Array a host array of the same dtype
---@return boolean? ok
---@return string? problem
local function write_pieces(file, array, buffer)
  if #array <= #buffer then
    local piece <close> = buffer:slice(1, #array)
    return core.write_elements(file, piece:copy_from(array))
  end
  local rows = array.shape[1]
  local fitting = #buffer // (#array // rows)
  for first = 1, rows, math.max(fitting, 1) do
    local part <close> = fitting == 0 and array[{ first }]
      or array:slice(first, math.min(first + fitting - 1, rows))
    local written, problem = write_pieces(file, part, buffer)
    if not written then
      return nil, problem
    end
  end
  return true
end

---@param file file*
---@param array cuda.Array
---@return boolean? ok
---@return string? problem
local function write_elements(file, array)
  if array.is_contiguous and array.kind ~= "device" then
    return core.write_elements(file, array)
  end
  local length = math.min(#array, BUFFER_BYTES // core.dtypes[array.dtype].size)
  local buffer <close> = core.host_array(array.dtype, { shape = { length }, zeroed = false })
  return write_pieces(file, array, buffer)
end

local check_array = check.object "Array"

---@param array cuda.Array
---@param path string
function npy.save(array, path)
  local text = header.format(check_array(array, "save_npy").dtype, array.shape)
    or errors.raise(
      'save_npy: NumPy has no %s: save a:astype("float32") for the values, '
        .. 'or a:view("uint%d") for the bits',
      array.dtype,
      8 * core.dtypes[array.dtype].size
    )
  local prefix = MAGIC .. "\1\0"
  text = text .. (" "):rep(-(#prefix + 2 + #text + 1) % ALIGNMENT) .. "\n"
  local saved, problem = files.save(check.text(path, "save_npy: path"), function(file)
    local written, cause = file:write(prefix, string.pack("<s2", text))
    if not written then
      return nil, cause
    end
    return write_elements(file, array)
  end)
  if not saved then
    errors.raise_as("other", "save_npy: %s", problem)
  end
end

return npy
