--- The header of a safetensors file: its length in 8 bytes, then JSON that gives each tensor's dtype,
--- shape and place. The tensors must cover the rest of the file, with no gap and no overlap.
local Input = require "cuda.interop.input"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local json = require "cuda.interop.json"

local header = { METADATA = "__metadata__" }

---@class cuda.StoredTensor: cuda.StoredLayout
---@field name string
---@field code string the format's name for the dtype, which we may lack
---@field first integer where its bytes begin, counted from the end of the header
---@field after integer

local LENGTH_BYTES, ALIGNMENT = 8, 8
local LONGEST = 100000000 -- as in the safetensors package
local STRINGS_PER_TENSOR = 5 -- its name, three keys and the dtype
local LARGEST_EXACT = (1 << 53) - 1 -- lua-cjson reads numbers as floats

--- The format's names for our dtypes.
header.CODES = {
  bool = "BOOL",
  int8 = "I8",
  int16 = "I16",
  int32 = "I32",
  int64 = "I64",
  uint8 = "U8",
  uint16 = "U16",
  uint32 = "U32",
  uint64 = "U64",
  float8_e4m3 = "F8_E4M3",
  float8_e5m2 = "F8_E5M2",
  float16 = "F16",
  bfloat16 = "BF16",
  float32 = "F32",
  float64 = "F64",
  complex64 = "C64",
}

local DTYPES = {}
for dtype, code in pairs(header.CODES) do
  DTYPES[code] = dtype
end

---@param input cuda.Input
---@return string
local function read_text(input)
  local start = input:read_at(0, math.min(input.size, LENGTH_BYTES + 1))
  if #start > 0 and #start <= LENGTH_BYTES then
    input:refuse("the file is truncated: it has only %d bytes", #start)
  elseif not start:find "^....\0\0\0\0[{%s]" then
    input:refuse_format "a safetensors file"
  end
  local length = string.unpack("<i8", start)
  if length > LONGEST then
    input:refuse("the header has %d bytes, and the limit is %d", length, LONGEST)
  end
  input:claim("header", length, input.size - LENGTH_BYTES)
  return input:read_at(LENGTH_BYTES, length)
end

---@param input cuda.Input
---@param text string
---@return table<string, any>
local function decode(input, text)
  if not utf8.len(text) or text:find("\0", 1, true) then
    input:refuse "the header is not UTF-8 text"
  end
  local decoded, entries = errors.attempt(json.open(input.what).decode, text)
  if not decoded then
    input:refuse("the header is not valid JSON: %s", entries)
  elseif not text:find "^%s*{" then
    input:refuse "the header is not a JSON object"
  end
  return entries
end

--- Turns the numbers of a decoded list into integers. Nil unless all are whole and not negative.
---@param list any
---@return integer[]?
local function as_counts(list)
  if type(list) ~= "table" or #list == 0 and next(list) then
    return nil
  end
  for index = 1, #list do
    local value = list[index]
    local count = type(value) == "number" and math.tointeger(value)
    if not count or count < 0 or count > LARGEST_EXACT then
      return nil
    end
    list[index] = count
  end
  return list
end

---@param input cuda.Input
---@param name string
---@param entry any
---@return cuda.StoredTensor
local function read_tensor(input, name, entry)
  input.part = name
  if type(entry) ~= "table" or type(entry.dtype) ~= "string" then
    input:refuse "expected an object with a dtype, a shape and data_offsets"
  end
  local shape = as_counts(entry.shape)
    or input:refuse "the shape is not a list of integers from 0 to 2^53 - 1"
  local offsets = as_counts(entry.data_offsets)
  if not offsets or #offsets ~= 2 or offsets[1] > offsets[2] then
    return input:refuse "data_offsets is not a start and an end, from 0 to 2^53 - 1"
  end
  local code, first, after = entry.dtype, offsets[1], offsets[2]
  local tensor =
    { name = name, code = code, dtype = DTYPES[code], shape = shape, first = first, after = after }
  local bytes = tensor.dtype and input:bytes_of(tensor)
  if bytes and bytes ~= after - first then
    local message = "%s of shape %s takes %d bytes, but data_offsets spans %d"
    input:refuse(message, code, format.list(shape), bytes, after - first)
  end
  input.part = nil
  return tensor
end

---@param input cuda.Input
---@param value any
---@return table<string, string>
local function read_metadata(input, value)
  if value == nil or type(value) == "userdata" then -- JSON's null
    return {}
  elseif type(value) ~= "table" or value[1] ~= nil then
    input:refuse("%s is not an object", header.METADATA)
  end
  for key, text in pairs(value) do
    if type(text) ~= "string" then
      input:refuse("the value of %s in %s is not a string", Input.quote(key), header.METADATA)
    end
  end
  return value
end

--- Unless a tensor is empty or the file is damaged, each begins where just one other ends.
--- Following that chain is much quicker than a sort.
---@param tensors cuda.StoredTensor[]
---@return cuda.StoredTensor[]
local function in_file_order(tensors)
  local by_first, chain = {}, {}
  for _, tensor in ipairs(tensors) do
    by_first[tensor.first] = tensor
  end
  local link = by_first[0]
  while link and link.after > link.first do
    chain[#chain + 1], link = link, by_first[link.after]
  end
  if #chain == #tensors then
    return chain
  end
  table.sort(tensors, function(a, b)
    return a.first < b.first or a.first == b.first and a.after < b.after
  end)
  return tensors
end

---@param input cuda.Input
---@param tensors cuda.StoredTensor[] in the file's order
---@param size integer bytes after the header
local function check_coverage(input, tensors, size)
  local covered = 0
  for i, tensor in ipairs(tensors) do
    if tensor.first > covered then
      input:refuse("a gap of %d bytes before %s", tensor.first - covered, Input.quote(tensor.name))
    elseif tensor.first < covered then
      input:refuse("%s and %s overlap", Input.quote(tensors[i - 1].name), Input.quote(tensor.name))
    end
    covered = tensor.after
  end
  input:claim("data", covered, size)
  if covered < size then
    input:refuse("%d bytes follow the last tensor", size - covered)
  end
end

---@param input cuda.Input
---@return cuda.StoredTensor[] tensors in the file's order
---@return table<string, string> metadata
---@return integer start of the data, in the file
function header.read(input)
  local text = read_text(input)
  local entries, tensors, start = decode(input, text), {}, LENGTH_BYTES + #text
  for name, entry in pairs(entries) do
    if name ~= header.METADATA then
      tensors[#tensors + 1] = read_tensor(input, name, entry)
    end
  end
  local metadata = read_metadata(input, entries[header.METADATA])
  local strings = STRINGS_PER_TENSOR * #tensors + (entries[header.METADATA] and 1 or 0)
  for _ in pairs(metadata) do
    strings = strings + 2
  end
  local repeated = json.repeated_key(text, strings)
  if repeated then
    input:refuse("the header has the name %s twice", Input.quote(repeated))
  end
  tensors = in_file_order(tensors)
  check_coverage(input, tensors, input.size - start)
  return tensors, metadata, start
end

--- Whether `read` would take this shape. Only an empty array can have one that it would not.
---@param shape integer[]
---@return boolean
function header.holds_shape(shape)
  return math.max(0, table.unpack(shape)) <= LARGEST_EXACT
end

--- All that comes before the data.
---@param names string[] in the order of the data
---@param arrays table<string, cuda.Array>
---@param keys string[] of the metadata
---@param metadata table<string, string>
---@return string
function header.format(names, arrays, keys, metadata)
  local encode, members, notes, offset = json.open("save_safetensors").encode, {}, {}, 0
  for i, key in ipairs(keys) do
    notes[i] = encode(key) .. ":" .. encode(metadata[key])
  end
  if #notes > 0 then
    members[1] = ('"%s":{%s}'):format(header.METADATA, table.concat(notes, ","))
  end
  for _, name in ipairs(names) do
    local array = arrays[name]
    members[#members + 1] = ('%s:{"dtype":"%s","shape":[%s],"data_offsets":[%d,%d]}'):format(
      encode(name),
      header.CODES[array.dtype],
      table.concat(array.shape, ","),
      offset,
      offset + array.nbytes
    )
    offset = offset + array.nbytes
  end
  local text = "{" .. table.concat(members, ",") .. "}"
  if #text > LONGEST then
    errors.raise("save_safetensors: the header needs %d bytes, and the limit is %d", #text, LONGEST)
  end
  return string.pack("<s8", text .. (" "):rep(-#text % ALIGNMENT))
end

return header
