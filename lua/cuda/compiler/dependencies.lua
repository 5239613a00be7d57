--- What a compile read from disk, recorded so that any change to it can be noticed.
---
--- A record is a list of paths, each with a fingerprint. It also has paths that were absent, where
--- a new file would be found in place of one that was read.
local files = require "cuda.support.files"
local history_since = require "cuda.compiler.history"
local system = require("cuda.core").system
local tables = require "cuda.support.tables"
local toolkit = require "cuda.compiler.toolkit"

local dependencies = {}

local ABSENT = "absent"

--- The toolkit's many headers are known by size and time; the user's, by their text. Of a path
--- that was not read, only the type matters.
---@param path string
---@param like string a fingerprint of the kind wanted
---@return string
local function fingerprint(path, like)
  local status = system.stat(path)
  if not status then
    return ABSENT
  elseif like:find "^text" then
    return "text " .. system.digest(status.type == "file" and files.read(path) or "")
  end
  return like:find "^stat" and ("stat %d %d"):format(status.size, status.modified) or status.type
end

---@param record string
---@return boolean
function dependencies.unchanged(record)
  local at = 1
  while at <= #record do
    local path, expected
    path, expected, at = ("zz"):unpack(record, at)
    if fingerprint(path, expected) ~= expected then
      return false
    end
  end
  return true
end

---@param path string
---@param folders string[]
---@return string[] names by which the path could have been included
local function names_under(path, folders)
  local names = {}
  for _, folder in ipairs(folders) do
    if
      path:sub(1, #folder) == folder
      and (folder:sub(-1) == "/" or path:sub(#folder + 1, #folder + 1) == "/")
    then
      names[#names + 1] = path:sub(#folder + 1):match "^/*(.*)"
    elseif folder == "." and path:sub(1, 1) ~= "/" then
      names[#names + 1] = path
    end
  end
  return names
end

--- Notes whether `name` is in `folder`. An absent folder stands for all that could be in it.
---@param found table<string, string>
---@param folder string
---@param name string
---@return string path the one noted
local function watch(found, folder, name)
  local path = name:find "^/" and "" or folder
  for part in name:gmatch "[^/]+" do
    path = path .. "/" .. part
    found[path] = found[path] or fingerprint(path, "")
    if found[path] == ABSENT then
      break
    end
  end
  return path
end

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

--- A compiler lists only the headers that it read, so those that it merely asked about are taken
--- from the text. That is sure only where a condition spells out both `__has_include` and the name.
---@param text string
---@param names table<string, true> gains the names
---@return boolean sure
local function add_optional_includes(text, names)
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

--- The toolkit's macros for `__has_include` are always given a name as it is.
---@param path string
---@param print string
---@return table<string, true>
local function optional_in_toolkit(path, print)
  local key = path .. "\0" .. print
  if not asked_by_toolkit_header[key] then
    local text, names = files.read(path) or "", {}
    if text:find("has_include", 1, true) or text:find("HAS_INCLUDE", 1, true) then
      add_optional_includes(text, names)
    end
    asked_by_toolkit_header[key] = names
  end
  return asked_by_toolkit_header[key]
end

--- What is on disk now is what the compiler saw only if none of it has changed since it began.
---@param found table<string, string>
---@param paths table<string, true> those read
---@param asked table<string, true> those that `__has_include` may have seen, even if now gone
---@param started integer
---@return boolean
local function is_as_compiled(found, paths, asked, started)
  local history = history_since(started)
  for path, print in pairs(found) do
    if paths[path] or asked[path] or print == "file" then
      local place = history:find(path)
      if place.swapped or paths[path] and place.absent then
        return false
      elseif place.changed and (paths[path] or place.absent) then
        return false
      end
    end
  end
  return true
end

--- All that the preprocessor reads from memory: the source, the flags and the headers.
---@param request cuda.Request
---@return string[]
function dependencies.texts_of(request)
  local texts = { request.source, table.concat(request.flags, " ") }
  for _, text in pairs(request.headers) do
    texts[#texts + 1] = text
  end
  return texts
end

---@param request cuda.Request
---@param paths table<string, true> the headers read
---@param started integer when the compile began
---@return string? record nil when a change might go unnoticed
---@return string? headers_read the record even so, if it is at least true of the files that were read
function dependencies.record(request, paths, started)
  local found, names, folders = {}, {}, {}
  local texts = dependencies.texts_of(request)
  for path in pairs(paths) do
    if names_under(path, request.toolkit.include_path)[1] then
      found[path] = fingerprint(path, "stat")
      tables.merge(names, optional_in_toolkit(path, found[path]))
    else
      local text = files.read(path) or ""
      found[path], texts[#texts + 1] = "text " .. system.digest(text), text
      folders[files.parent(path)] = not names_under(path, { toolkit.own_headers })[1] or nil
    end
  end
  local optional, asked, is_sure = {}, {}, true
  for _, text in ipairs(texts) do
    is_sure = add_optional_includes(text, optional) and is_sure
  end
  local searched = { toolkit.own_headers, toolkit.own_headers .. "/std" }
  tables.extend(searched, request.toolkit.include_path)
  tables.extend(searched, request.user_folders)
  tables.extend(searched, tables.sorted_keys(folders))
  for path in pairs(paths) do
    for _, name in ipairs(names_under(path, searched)) do
      names[name] = true
    end
  end
  for name in pairs(tables.merge(names, optional)) do
    for _, folder in ipairs(searched) do
      local path = watch(found, folder, name)
      asked[path] = asked[path] or optional[name]
    end
  end
  if not is_as_compiled(found, paths, asked, started) then
    return nil
  end
  local parts = {}
  for i, path in ipairs(tables.sorted_keys(found)) do
    parts[i] = path .. "\0" .. found[path] .. "\0"
  end
  if is_sure then
    return table.concat(parts)
  end
  return nil, table.concat(parts)
end

return dependencies
