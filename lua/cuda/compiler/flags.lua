--- What both compilers' flags have in common.
local errors = require "cuda.support.errors"
local tables = require "cuda.support.tables"

--- One flag. Those for the preprocessor are taken apart, however they were spelled.
---@class cuda.Flag
---@field words string[] as given
---@field name ("-D"|"-U"|"-I"|"-isystem"|"-include")? as a host compiler spells it
---@field value string?

local flags = {}

local SWITCHES = {
  use_fast_math = "--use_fast_math",
  lineinfo = "--generate-line-info",
  debug = "--device-debug",
  relocatable_device_code = "--relocatable-device-code=true",
}

local PREPROCESSOR_FLAGS = {
  ["-D"] = "-D",
  ["--define-macro"] = "-D",
  ["-U"] = "-U",
  ["--undefine-macro"] = "-U",
  ["-I"] = "-I",
  ["--include-path"] = "-I",
  ["-isystem"] = "-isystem",
  ["--system-include"] = "-isystem",
  ["-include"] = "-include",
  ["--pre-include"] = "-include",
}

local SETTINGS = { "^_", "^CUDA", "^CU_", "^NV_", "^NDEBUG$", "^NULL$", "^warpSize$" }

--- The flags for the options that both compilers spell alike.
---@param options table<string, any> checked
---@return string[]
function flags.common(options)
  local words = { "--std=" .. (options.std or "c++17") }
  for _, name in ipairs(tables.sorted_keys(SWITCHES)) do
    if options[name] then
      words[#words + 1] = SWITCHES[name]
    end
  end
  if options.max_register_count then
    words[#words + 1] = "--maxrregcount=" .. options.max_register_count
  end
  return words
end

---@param word string
---@return string? name
---@return string? value nil when it is the next word
local function split(word)
  local spelling, value = word:match "^([%a-]+)[= ](.+)"
  local name = PREPROCESSOR_FLAGS[spelling or word]
  if name then
    return name, value
  end
  return word:match "^(%-[DUI])(.+)"
end

---@param words string[]
---@return cuda.Flag[]
function flags.parse(words)
  local parsed, at = {}, 1
  while words[at] do
    local flag = { words = { words[at] } }
    flag.name, flag.value = split(words[at])
    if flag.name and not flag.value then
      flag.value = words[at + 1] or errors.raise("flags: %s needs a value after it", words[at])
      flag.words[2] = flag.value
    end
    parsed[#parsed + 1], at = flag, at + #flag.words
  end
  return parsed
end

--- Each compiler reads a header of its own before the source. That header must see the macros that
--- configure it, and no others: it uses plain names such as T.
---@param macro string
---@return boolean
function flags.configures_headers(macro)
  for _, pattern in ipairs(SETTINGS) do
    if macro:find(pattern) then
      return true
    end
  end
  return false
end

return flags
