local array_files = require "spec.support.fuzzing.array_files"
local cuda = require "cuda"

local WORDS = { "[", "]", "{", "}", '"', "\\", ",", ":", "-", "null", "1e99", "0.5", "\\u0000" }
table.move({ "{}", "[]", '"a":"b",', "__metadata__", "F4", "\\ud800" }, 1, 6, #WORDS + 1, WORDS)

local FILE = array_files.saved(function(path)
  cuda.save_safetensors(path, array_files.ARRAYS, { metadata = { format = "pt", ["{"] = "}" } })
end)
local HEADER, DATA_AT = ("<s8"):unpack(FILE)

local function seal(header)
  return ("<s8"):pack(header) .. FILE:sub(DATA_AT)
end

return array_files.loaded_by("load_safetensors", {
  { bytes = FILE, rounds = 500, words = WORDS },
  { bytes = HEADER, rounds = 1500, words = WORDS, seal = seal, is_text = true },
})
