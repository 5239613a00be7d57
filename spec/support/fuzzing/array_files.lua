-- What the targets for files of arrays share.
local cuda = require "cuda"
local files = require "cuda.support.files"
local support = require "spec.support"

local array_files = {}

array_files.ARRAYS = {
  grid = cuda.host_array("int16", { { 1, 2, 3 }, { 4, 5, 6 } }),
  ['é"\\'] = cuda.host_array("bool", { true, false }),
  empty = cuda.host_array("float64", 0, 2),
  scalar = cuda.host_array("complex64", { shape = {} }),
}

-- The bytes that `save` writes to a path.
function array_files.saved(save)
  local folder <close> = support.folder()
  save(folder.path .. "/a")
  return files.read(folder.path .. "/a")
end

-- Completes cases with a loader. All that it gives is read, so that the sanitizer sees each byte.
function array_files.loaded_by(loader, cases)
  for _, case in ipairs(cases) do
    case.causes = { loader .. ": .*/input%.bin: ." }
    function case.try(_, path)
      local loaded = cuda[loader](path)
      for _, array in pairs(type(loaded) == "table" and loaded or { loaded }) do
        assert(#array:to_bytes() == array.nbytes)
      end
    end
  end
  return cases
end

return array_files
