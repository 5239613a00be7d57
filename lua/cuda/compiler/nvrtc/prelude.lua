--- A header that is read after NVRTC's built-in one and before the source. It holds the user's
--- macros, and the standard names that nvcc gives without an #include.
---
--- A standard name is added only once the source is seen to lack it, so it never meets a
--- definition of the source's own, and costs other sources nothing.
local files = require "cuda.support.files"
local flags = require "cuda.compiler.flags"
local tables = require "cuda.support.tables"
local toolkit = require "cuda.compiler.toolkit"

---@class cuda.StandardName
---@field text string its definition
---@field path string the header that this was taken from

---@alias cuda.StandardNames table<string, cuda.StandardName>

local prelude = {}

prelude.HEADER = "lua_cuda/prelude.h"

-- Each definition in these stands on one line, and needs no other.
local GLOBAL_HEADERS = { "math.h", "float.h", "limits.h", "stdlib.h", "stddef.h", "sys/types.h" }
local STD_HEADERS = { "cmath", "cstdlib", "cstring", "cstdio", "cstddef" }

--- Templates come with their whole header.
local TEMPLATES = {
  limits = { "^numeric_limits$" },
  type_traits = {
    "^is_",
    "^add_",
    "^remove_",
    "^enable_if",
    "^conditional",
    "^decay",
    "^make_%a*signed",
    "_constant$",
    "_type$",
    "_type_t$",
  },
}

--- How the log reports an unknown name, and the scope that it was sought in.
local COMPLAINTS = {
  ['identifier "([%w_]+)" is undefined'] = "",
  ['the global scope has no "([%w_]+)"'] = "",
  ['namespace "std" has no member "([%w_]+)"'] = "std::",
}

---@param name string
---@param patterns string[]
---@return boolean
local function matches_any(name, patterns)
  for _, pattern in ipairs(patterns) do
    if name:find(pattern) then
      return true
    end
  end
  return false
end

---@param header string
---@return string
local function path_of(header)
  return toolkit.own_headers .. "/std/" .. header
end

---@return cuda.StandardNames
local function read_standard_names()
  local names = {}
  for _, header in ipairs(GLOBAL_HEADERS) do
    local path = path_of(header)
    for line in (files.read(path) or ""):gmatch "[^\n]+" do
      local name = line:match "^#define ([%w_]+)[ (]" or line:match "^typedef .- ([%w_]+);$"
      if name then
        names[name] = { text = line, path = path }
      end
    end
  end
  for _, header in ipairs(STD_HEADERS) do
    local path = path_of(header)
    local text = (files.read(path) or ""):gsub("EXPORT%((%w+)%)", "using ::%1; using ::%1f;")
    for name in text:gmatch "using ::([%w_]+);" do
      local global = names[name] and names[name].text or ""
      names["std::" .. name] =
        { text = ("%s namespace std { using ::%s; }"):format(global, name), path = path }
    end
  end
  return names
end

---@type cuda.StandardNames?
local standard_names

---@param name string
---@return cuda.StandardName?
local function standard_name(name)
  standard_names = standard_names or read_standard_names()
  local member = name:match "^std::(.*)"
  for header, patterns in pairs(member and TEMPLATES or {}) do
    if matches_any(member, patterns) then
      return { text = ("#include <%s>"):format(header), path = path_of(header) }
    end
  end
  return standard_names[name]
end

--- The standard macros whose values an #if uses. There a missing one is 0, and no error.
---@param request cuda.Request
---@return cuda.StandardNames
function prelude.tested_names(request)
  local texts, tested = { request.source }, {}
  for _, header in pairs(request.headers) do
    texts[#texts + 1] = header
  end
  local text, given = table.concat(texts, "\n"), table.concat(request.flags, " ")
  for condition in text:gmatch "#[ \t]*e?l?if[ \t(!]([^\n]*)" do
    for name in condition:gmatch "%f[%w_]%u[%u%d]*_[%u%d_]+" do
      tested[name] = standard_name(name)
    end
  end
  for name in pairs(tested) do
    local word = name .. "%f[^%w_]"
    if
      given:find(word)
      or text:find("defined?[ \t(]+" .. word)
      or text:find("def[ \t]+" .. word)
    then
      tested[name] = nil -- the source has its own, or allows for its absence
    end
  end
  return tested
end

--- The names that a log reports as unknown.
---@param log string
---@return string[]
local function unknown_names(log)
  local names = {}
  for pattern, scope in pairs(COMPLAINTS) do
    for name in log:gmatch(pattern) do
      names[#names + 1] = scope .. name
    end
  end
  -- In `(const uint)x` an unknown type upsets the syntax, and the log only points at it.
  for message, line, indent in log:gmatch "error: ([^\n]*)\n([^\n]*)\n([ \t]*)%^" do
    if message:find "^expected " or message:find "^explicit type is missing" then
      names[#names + 1] = line:match("^%l[%w_]*", #indent + 1)
    end
  end
  return names
end

--- Adds to `wanted` the standard names that a failed compile lacked.
---@param wanted cuda.StandardNames
---@param log string
---@return boolean added
function prelude.add_missing(wanted, log)
  local added = false
  for _, name in ipairs(unknown_names(log)) do
    if not wanted[name] then
      wanted[name] = standard_name(name)
      added = added or wanted[name] ~= nil
    end
  end
  return added
end

--- The request with its prelude, to which macros move from the flags.
---@param request cuda.Request
---@param wanted cuda.StandardNames
---@return cuda.Request
function prelude.apply(request, wanted)
  local lines, paths, words = {}, {}, {}
  for i, name in ipairs(tables.sorted_keys(wanted)) do
    lines[i], paths[wanted[name].path] = wanted[name].text, true
  end
  for _, flag in ipairs(flags.parse(request.flags)) do
    local directive = flags.directive(flag)
    if directive then
      lines[#lines + 1] = directive
    else
      tables.extend(words, flag.words)
    end
    if flag.name == "-include" and flag.value == toolkit.SIGNATURE_HEADER then
      words[#words + 1] = "--pre-include=" .. prelude.HEADER
    end
  end
  if not lines[1] then
    return request
  end
  local headers =
    tables.merge({ [prelude.HEADER] = table.concat(lines, "\n") .. "\n" }, request.headers)
  return tables.merged(request, { flags = words, headers = headers, prelude_paths = paths })
end

return prelude
