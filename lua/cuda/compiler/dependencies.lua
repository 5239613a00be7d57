--- What a compile read from disk, recorded so that any change to it can be noticed.
---
--- A record is a list of paths, each with a fingerprint. It also has paths that were absent, where
--- a new file would be found in place of one that was read.
local files = require "cuda.support.files"
local system = require("cuda.core").system
local tables = require "cuda.support.tables"
local toolkit = require "cuda.compiler.toolkit"

local dependencies = {}

local ABSENT, PRESENT = "absent", "present"

--- The toolkit's many headers are known by size and time; the user's, by their text.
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
  return like:find "^stat" and ("stat %d %d"):format(status.size, status.modified) or PRESENT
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
local function watch(found, folder, name)
  local path = folder
  for part in name:gmatch "[^/]+" do
    path = path .. "/" .. part
    if found[path] == ABSENT or not found[path] and not system.stat(path) then
      found[path] = ABSENT
      return
    end
  end
  found[path] = found[path] or PRESENT
end

--- The listing has no trace of a lookup that failed, so those are taken from the text.
---@param text string
---@param names table<string, true>
---@return boolean understood
local function add_optional_includes(text, names)
  for argument in text:gmatch "__has_include%s*(%b())" do
    local name = argument:match '^%(%s*["<](.*)[">]%s*%)$'
    if not name then
      return false
    end
    names[name] = true
  end
  return true
end

---@param request cuda.Request
---@param paths table<string, true> the headers read
---@param started integer when the compile began
---@return string? record nil when a later change might go unnoticed
function dependencies.record(request, paths, started)
  local found, names, user_folders = {}, {}, {}
  local texts = { request.source }
  for _, text in pairs(request.headers) do
    texts[#texts + 1] = text
  end
  for _, folder in ipairs(request.user_folders) do
    user_folders[folder] = true
  end
  for path in pairs(paths) do
    local status = system.stat(path)
    if not status or status.changed > started and status.changed <= system.now() then
      return nil
    elseif names_under(path, request.toolkit.include_path)[1] then
      found[path] = fingerprint(path, "stat")
    else
      local text = files.read(path) or ""
      found[path], texts[#texts + 1] = "text " .. system.digest(text), text
      user_folders[files.parent(path)] = not names_under(path, { toolkit.own_headers })[1] or nil
    end
  end
  local folders = tables.sorted_keys(user_folders)
  local searched = tables.extend(
    { toolkit.own_headers, toolkit.own_headers .. "/std" },
    request.toolkit.include_path
  )
  local optional = {}
  for _, text in ipairs(texts) do
    if not add_optional_includes(text, optional) then
      return nil
    end
  end
  for name in pairs(optional) do
    names[name] = true
    for _, folder in ipairs(name:sub(1, 1) == "/" and { "" } or searched) do
      watch(found, folder, name)
    end
  end
  tables.extend(searched, folders)
  for path in pairs(paths) do
    for _, name in ipairs(names_under(path, searched)) do
      names[name] = true
    end
  end
  for name in pairs(names) do
    for _, folder in ipairs(folders) do
      watch(found, folder, name)
    end
  end
  local parts = {}
  for path, print in pairs(found) do
    parts[#parts + 1] = path .. "\0" .. print .. "\0"
  end
  return table.concat(parts)
end

return dependencies
