local array_files = require "spec.support.fuzzing.array_files"

local WORDS = { "(", ")", ",", "'", '"', "{", "}", "[", ":", " ", "1,", "0", "L", "%", ">", "True" }
local DATA = ("\1\2"):rep(24)

local function header_case(header, version, length_format)
  local function seal(text)
    return "\x93NUMPY" .. version .. length_format:pack(text:sub(1, 0xffff)) .. DATA
  end
  return { bytes = header, rounds = 700, seal = seal, words = WORDS, is_text = true }
end

return array_files.loaded_by("load_npy", {
  {
    bytes = array_files.saved(function(path)
      array_files.ARRAYS.grid:save_npy(path)
    end),
    rounds = 600,
    words = WORDS,
  },
  header_case("{'descr': '<i2', 'fortran_order': False, 'shape': (2, 1), }\n", "\1\0", "<s2"),
  header_case('{"shape":(3L,1,2),"fortran_order":True,"descr":">c8"}', "\2\0", "<s4"),
})
