-- What the specs of safetensors and .npz files share.
local cuda = require "cuda"
local dtypes = require("cuda.core").dtypes
local support = require "spec.support"

local named = { KINDS = { "host", "pinned", "device", "managed" } }

function named.tag(kind)
  return kind == "host" and "" or "#device "
end

-- The lines that named_files.py prints, in order.
function named.describe(arrays, metadata)
  local lines = {}
  for key, text in pairs(metadata or {}) do
    lines[#lines + 1] = key .. "|" .. text
  end
  for name, array in pairs(arrays) do
    local shape, hex = table.concat(array.shape, ","), support.hex(array:to_bytes())
    lines[#lines + 1] = table.concat({ name, array.dtype, shape, hex }, "|")
  end
  table.sort(lines)
  return lines
end

function named.python(modules, ...)
  local lines = {}
  for line in support.python(modules, "named_files.py", ...):gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  table.sort(lines)
  return lines
end

-- Arrays and views of every dtype whose name lacks all of the given words.
function named.samples(kind, ...)
  local arrays = {}
  for dtype in pairs(dtypes) do
    local wanted = true
    for _, word in ipairs { ... } do
      wanted = wanted and not dtype:find(word)
    end
    for _, shape in ipairs(wanted and { {}, { 0 }, { 2, 0 }, { 3 }, { 2, 3, 2 } } or {}) do
      local array = cuda.host_array(dtype, { shape = shape })
      for i = 1, #array do
        array[i] = dtype ~= "bool" and i or i % 2 == 1
      end
      array = cuda[kind .. "_array"](array)
      arrays[('é "😀"\\/%s.%s'):format(dtype, tostring(array.shape))] = array
      if #shape == 3 then
        arrays[dtype .. ".view"] = array:transpose()[{ { 2, 1, -1 } }]
      end
    end
  end
  return arrays
end

return named
