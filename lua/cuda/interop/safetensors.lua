--- cuda.load_safetensors and cuda.save_safetensors.
local Input = require "cuda.interop.input"
local Output = require "cuda.interop.output"
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local header = require "cuda.interop.safetensors_header"

local safetensors = {}

--- Groups the tensors that follow one another in the file.
---@param tensors cuda.StoredTensor[]
---@return cuda.StoredTensor[][]
local function adjacent_runs(tensors)
  local runs, after = {}, nil
  for _, tensor in ipairs(tensors) do
    if tensor.first ~= after then
      runs[#runs + 1] = {}
    end
    local run = runs[#runs]
    run[#run + 1], after = tensor, tensor.after
  end
  return runs
end

---@param path string
---@param options cuda.LoadOptions?
---@return table<string, cuda.Array> arrays
---@return table<string, string> metadata
function safetensors.load(path, options)
  options = check.options(options, "load_safetensors", Input.OPTIONS)
  local input <close> = Input.open("load_safetensors", path, options.kind)
  local tensors, metadata, start = header.read(input)
  tensors = input:choose(tensors, options.names)
  for _, tensor in ipairs(tensors) do
    if not tensor.dtype then
      input.part = tensor.name
      local message = "the dtype %s is not supported: the option names can leave this tensor out"
      input:refuse(message, Input.quote(tensor.code))
    end
  end
  local arrays = {}
  for _, run in ipairs(adjacent_runs(tensors)) do
    local targets = {}
    for i, tensor in ipairs(run) do
      input.part = tensor.name
      targets[i] = input:new_array(tensor)
      arrays[tensor.name] = targets[i]
    end
    input.part = nil
    input:begin(start + run[1].first, run[#run].after - run[1].first)
    input:fill(targets)
  end
  return arrays, metadata
end

---@type cuda.Check
local function check_tensor(array, what)
  if not header.CODES[Output.check_array(array, what).dtype] then
    local message = '%s: safetensors has no %s: save a:astype("complex64"), or use cuda.save_npz'
    errors.raise(message, what, array.dtype)
  elseif not header.holds_shape(array.shape) then
    local message = "%s: the shape %s has an extent above 2^53 - 1, which could not be loaded"
    errors.raise(message, what, format.list(array.shape))
  end
  return array
end

--- Wider dtypes go first, so that every tensor is aligned for a reader that maps the file.
---@param names string[]
---@param arrays table<string, cuda.Array>
local function sort_by_width(names, arrays)
  local widths = {}
  for name, array in pairs(arrays) do
    widths[name] = core.dtypes[array.dtype].size
  end
  table.sort(names, function(a, b)
    return widths[a] > widths[b] or widths[a] == widths[b] and a < b
  end)
end

---@param path string
---@param given table<string, cuda.Array>
---@param options { metadata: table<string, string>? }?
function safetensors.save(path, given, options)
  local what = "save_safetensors"
  check.text(path, what .. ": path")
  local arrays, names = Output.check_named(given, what .. ": arrays", check_tensor)
  if arrays[header.METADATA] then
    errors.raise("%s: the format keeps the name %s for the option metadata", what, header.METADATA)
  end
  options = check.options(options, what, { metadata = check.table })
  local metadata, keys =
    Output.check_named(options.metadata or {}, what .. ": metadata", Output.check_text)
  sort_by_width(names, arrays)
  local start = header.format(names, arrays, keys, metadata)
  Output.save(what, path, function(output)
    output:write(start)
    for _, name in ipairs(names) do
      output:write_array(arrays[name])
    end
  end)
end

return safetensors
