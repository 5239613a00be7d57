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

--- Macros that may configure the header which a compiler reads first.
local SETTINGS = { "^_", "^CUDA", "^CU_", "^NV_", "^NDEBUG$", "^NULL$", "^warpSize$" }

--- The flags for the options that both compilers spell alike, then the user's own.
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
  for _, name in ipairs(tables.sorted_keys(options.define_macro or {})) do
    if not (name:find "^[%a_][%w_]*$" or name:find "^[%a_][%w_]*%([%w_,. ]*%)$") then
      errors.raise("define_macro: '%s' is not a macro name", name)
    end
    words[#words + 1] = ("--define-macro=%s=%s"):format(name, options.define_macro[name])
  end
  for _, folder in ipairs(options.include_path or {}) do
    words[#words + 1] = "--include-path=" .. folder
  end
  return tables.extend(words, options.flags)
end

---@param word string
---@return string? name
---@return string? value nil when it is the next word
local function split(word)
  local spelling, value = word:match "^([%a-]+)[= ](.*)"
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

---@param macro string
---@return boolean
local function is_setting(macro)
  for _, pattern in ipairs(SETTINGS) do
    if macro:find(pattern) then
      return true
    end
  end
  return false
end

--- Each compiler reads a header of its own before the source, and that uses plain names such as T.
--- So a macro is defined after it by a directive, unless it is one of that header's settings.
---@param flag cuda.Flag
---@return string? directive nil for a flag that must stay one
function flags.directive(flag)
  if flag.name ~= "-D" and flag.name ~= "-U" then
    return nil
  end
  local name, rest = flag.value:match "^([%a_][%w_]*)(.*)"
  -- A compiler refuses a flag with an open comment, which in a directive would hide those after it.
  if not name or is_setting(name) or rest:gsub("/%*.-%*/", ""):find "/%*" then
    return nil
  end
  local parameters, value = rest:match "^([^=]*)=(.*)"
  local text = flag.name == "-U" and "#undef " .. name .. rest
    or ("#define %s%s %s"):format(name, parameters or rest, value or "1")
  return text .. " /**/" -- or a last backslash would join the next line to it
end

return flags
