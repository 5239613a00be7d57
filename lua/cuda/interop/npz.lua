--- cuda.load_npz and cuda.save_npz: a ZIP archive with a .npy file for each array.
local Input = require "cuda.interop.input"
local Output = require "cuda.interop.output"
local ZipWriter = require "cuda.interop.zip_writer"
local check = require "cuda.support.check"
local errors = require "cuda.support.errors"
local npy = require "cuda.interop.npy"
local records = require "cuda.interop.zip_records"
local zip = require "cuda.interop.zip_reader"

local npz = {}

local SUFFIX = ".npy"
local LONGEST_NAME = records.LONGEST_TEXT - #SUFFIX

---@param input cuda.Input
---@return { name: string, member: cuda.ZipMember }[]
local function list_arrays(input)
  local entries, seen = {}, {}
  for _, member in ipairs(zip.members(input)) do
    local name = member.file_name:gsub("%.npy$", "")
    if seen[name] then
      input:refuse("the archive has the name %s twice", Input.quote(name))
    elseif member.file_name:find "^[^/]*/data%.pkl$" then
      input:refuse_format "an .npz archive"
    elseif member.file_name:sub(-1) ~= "/" then -- which would be a folder
      entries[#entries + 1], seen[name] = { name = name, member = member }, true
    end
  end
  return entries
end

---@param input cuda.Input
---@param member cuda.ZipMember
---@return cuda.Array
local function read_member(input, member)
  zip.begin(input, member)
  local layout, surplus = npy.read_header(input, member.size)
  if not layout then
    return input:refuse "not a .npy file: the option names can leave this member out"
  elseif surplus > 0 then
    input:refuse("its stated size is %d bytes more than its shape needs", surplus)
  end
  local array = input:read_array(layout)
  zip.finish(input, member)
  return array
end

---@param path string
---@param options cuda.LoadOptions?
---@return table<string, cuda.Array>
function npz.load(path, options)
  options = check.options(options, "load_npz", Input.OPTIONS)
  local input <close> = Input.open("load_npz", path, options.kind)
  local entries, arrays = input:choose(list_arrays(input), options.names), {}
  for _, entry in ipairs(entries) do
    input.part = entry.name
    zip.check(input, entry.member)
  end
  for _, entry in ipairs(entries) do
    input.part = entry.name
    arrays[entry.name] = read_member(input, entry.member)
  end
  return arrays
end

---@param path string
---@param given table<string, cuda.Array>
---@param options { compressed: boolean? }?
function npz.save(path, given, options)
  check.text(path, "save_npz: path")
  local arrays, names = Output.check_named(given, "save_npz: arrays", Output.check_array)
  options = check.options(options, "save_npz", { compressed = check.boolean })
  local headers = {}
  for i, name in ipairs(names) do
    if #name > LONGEST_NAME then
      errors.raise("save_npz: a name has %d bytes, and the limit is %d", #name, LONGEST_NAME)
    end
    headers[i] = npy.format_header(arrays[name], "save_npz: arrays." .. name)
  end
  Output.save("save_npz", path, function(output)
    local archive = ZipWriter.new(output, options.compressed and "deflated" or "stored")
    for i, name in ipairs(names) do
      archive:add(name .. SUFFIX, #headers[i] + arrays[name].nbytes, function()
        output:write(headers[i])
        output:write_array(arrays[name])
      end)
    end
    archive:finish()
  end)
end

return npz
