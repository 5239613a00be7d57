local Output = require "cuda.interop.output"
local ZipWriter = require "cuda.interop.zip_writer"
local array_files = require "spec.support.fuzzing.array_files"
local cuda = require "cuda"
local files = require "cuda.support.files"
local records = require "cuda.interop.zip_records"

local WORDS = { "PK\3\4", "PK\1\2", "PK\5\6", "PK\6\6", "PK\6\7", "/", "\8\0", "\xff\xff\xff\xff" }

local function archive(compressed)
  return array_files.saved(function(path)
    cuda.save_npz(path, array_files.ARRAYS, { compressed = compressed })
  end)
end

local MEMBER = array_files.saved(function(path)
  array_files.ARRAYS.grid:save_npy(path)
end)

-- Gives a member a true CRC and true sizes.
local function deflated(member)
  local path = os.tmpname()
  Output.save("spec", path, function(output)
    local writer = ZipWriter.new(output, "deflated")
    writer:add("a.npy", #member, function()
      output:write(member)
    end)
    writer:finish()
  end)
  local bytes = files.read(path)
  os.remove(path)
  return bytes
end

-- One stored member, with all of ZIP64's fields and records.
local function zip64()
  local plain = deflated(MEMBER)
  local fields, extra = records.header.unpack(plain), "<I2I2i8i8i8"
  extra = extra:pack(records.ZIP64_TAG, 24, #MEMBER, #MEMBER, 0)
  fields.method, fields.extra_length = records.METHODS.stored, #extra
  for _, key in ipairs(records.WIDE_FIELDS) do
    fields[key] = records.TOO_WIDE
  end
  local member = records.header.pack(fields) .. "a.npy" .. extra .. MEMBER
  local directory = records.entry.pack(fields) .. "a.npy" .. extra
  return member
    .. directory
    .. records.wide_ending.pack { count = 1, size = #directory, position = #member }
    .. records.locator.pack { position = #member + #directory }
    .. records.ending.pack {}
end

return array_files.loaded_by("load_npz", {
  { bytes = archive(false), rounds = 400, words = WORDS },
  { bytes = archive(true), rounds = 400, words = WORDS },
  { bytes = zip64(), rounds = 600, words = WORDS },
  { bytes = MEMBER, rounds = 100, seal = deflated, is_text = true },
})
