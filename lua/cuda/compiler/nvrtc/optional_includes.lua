--- Finds the headers that a text asks about with `__has_include`. A compiler lists only those it read.
local files = require "cuda.support.files"

local optional_includes = {}

--- Whether `__has_include` looks for nothing when it follows this start of a line.
---@param before string
---@return boolean
local function is_mere_mention(before)
  local directive, rest = before:match "^%s*#%s*(%a+)(.*)"
  return directive == "endif"
    or directive == "else"
    or directive ~= nil and not rest:find "%S" and not directive:find "if$"
    or before:find "%f[%w_]defined[%s(]+$" ~= nil
    or before:find "^%s*//" ~= nil
end

--- The names are sure to be all only where each condition spells out both `__has_include` and its name.
---@param text string
---@param names table<string, true> gains the names
---@return boolean sure
function optional_includes.add(text, names)
  text = text:gsub("\\[ \t]*\r?\n", "")
  local sure = true
  for line in text:gmatch "[^\r\n]+" do
    local may_ask = line:find("__has", 1, true) or line:find("HAS_INCLUDE", 1, true)
    for at, word, after in (may_ask and line or ""):gmatch "()([%w_]+)()" do
      -- Toolkit headers wrap it in macros such as _CCCL_HAS_INCLUDE, and ## can finish its name.
      local asks = word:find "^_.*HAS_INCLUDE"
        or word:find "^__has_include"
        or word:find "^__has_?$"
      local before = asks and line:sub(1, at - 1)
      if before and not is_mere_mention(before) then
        local name = line:match('^%s*%(%s*["<]([^">]+)[">]%s*%)', after)
        if name then
          names[name] = true
        end
        local in_condition = before:find "^%s*#%s*e?l?if%f[^%w_]" ~= nil
        sure = sure and name ~= nil and in_condition and word:find "^__has_include" ~= nil
      end
    end
  end
  return sure
end

---@type table<string, table<string, true>> by path and fingerprint
local asked_by_toolkit_header = {}

--- These are always sure, as the toolkit's macros for `__has_include` are given names in full.
---@param path string
---@param fingerprint string
---@return table<string, true>
function optional_includes.of_toolkit_header(path, fingerprint)
  local key = path .. "\0" .. fingerprint
  if not asked_by_toolkit_header[key] then
    local text, names = files.read(path) or "", {}
    if text:find("has_include", 1, true) or text:find("HAS_INCLUDE", 1, true) then
      optional_includes.add(text, names)
    end
    asked_by_toolkit_header[key] = names
  end
  return asked_by_toolkit_header[key]
end

return optional_includes
