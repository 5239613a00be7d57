--- NumPy's .npy files: cuda.load_npy and Array:save_npy, and the start of each member of an .npz.
local Input = require "cuda.interop.input"
local Output = require "cuda.interop.output"
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local header = require "cuda.interop.npy_header"

local npy = {}

local MAGIC = "\x93NUMPY"
local LENGTH_FORMATS = { "<I2", "<I4", "<I4" } -- by the format's major version
local ALIGNMENT, LONGEST_HEADER = 64, 1 << 20

--- Reads up to the elements, and checks that they fit. Nil when there is no .npy file here.
---@param input cuda.Input
---@param left integer bytes in the section
---@return cuda.StoredLayout? layout
---@return integer? surplus bytes after the elements
function npy.read_header(input, left)
  local function read(count)
    input:claim("header", count, left)
    left = left - count
    return input:read(count)
  end

  local start = read(math.min(left, #MAGIC))
  if start ~= MAGIC:sub(1, #start) then
    return nil
  end
  local major, minor = read(2):byte(1, 2)
  local length_format = minor == 0 and LENGTH_FORMATS[major]
    or input:refuse("format version %d.%d is not supported, only 1.0 to 3.0", major, minor)
  local length = string.unpack(length_format, read(string.packsize(length_format)))
  if length > LONGEST_HEADER and length <= left then
    input:refuse("the header has %d bytes, and the limit is %d", length, LONGEST_HEADER)
  end
  local layout = input:require(header.parse(read(length)))
  local bytes = input:bytes_of(layout)
  input:claim("data", bytes, left)
  return layout, left - bytes
end

---@param path string
---@param options { kind: cuda.MemoryKind? }?
---@return cuda.Array
function npy.load(path, options)
  options = check.options(options, "load_npy", { kind = Input.check_kind })
  local input <close> = Input.open("load_npy", path, options.kind)
  input:begin(0, input.size)
  local layout = npy.read_header(input, input.size) or input:refuse_format "a .npy file"
  return input:read_array(layout)
end

--- All that comes before the elements.
---@param array any
---@param what string
---@return string
function npy.format_header(array, what)
  local text = header.format(Output.check_array(array, what).dtype, array.shape)
    or errors.raise(
      '%s: NumPy has no %s: save a:astype("float32") for the values, '
        .. 'or a:view("uint%d") for the bits',
      what,
      array.dtype,
      8 * core.dtypes[array.dtype].size
    )
  local prefix = MAGIC .. "\1\0"
  text = text .. (" "):rep(-(#prefix + 2 + #text + 1) % ALIGNMENT) .. "\n"
  return prefix .. string.pack("<s2", text)
end

---@param array cuda.Array
---@param path string
function npy.save(array, path)
  local start = npy.format_header(array, "save_npy")
  Output.save("save_npy", path, function(output)
    output:write(start)
    output:write_array(array)
  end)
end

return npy
