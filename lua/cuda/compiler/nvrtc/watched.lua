--- Lists the paths that a compile by NVRTC depends on, as a record for dependencies.lua: the headers
--- that it read, and each absent path where a new file would be found in place of one of those.
local dependencies = require "cuda.compiler.dependencies"
local files = require "cuda.support.files"
local history_since = require "cuda.compiler.nvrtc.history"
local optional_includes = require "cuda.compiler.nvrtc.optional_includes"
local system = require("cuda.core").system
local tables = require "cuda.support.tables"
local toolkit = require "cuda.compiler.toolkit"

local watched = {}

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
    found[path] = found[path] or dependencies.fingerprint(path, "type")
    if found[path] == dependencies.ABSENT then
      break
    end
  end
  return path
end

--- What is on disk now is what the compiler saw only if none of it has changed since it began.
---@param found table<string, string>
---@param paths table<string, true> those read
---@param asked table<string, true> those that `__has_include` may have seen, even if now gone
---@param started integer
---@return boolean
local function is_as_compiled(found, paths, asked, started)
  local history = history_since(started)
  for path, fingerprint in pairs(found) do
    if paths[path] or asked[path] or fingerprint == "file" then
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

---@param request cuda.Request
---@param paths table<string, true> the headers read
---@param started integer when the compile began
---@return string? record nil when a change might go unnoticed
---@return string? headers_read in that case, the record if it is still true of the files that were read
function watched.record(request, paths, started)
  local found, names, folders = {}, {}, {}
  local texts = dependencies.texts_of(request)
  for path in pairs(paths) do
    if names_under(path, request.toolkit.include_path)[1] then
      found[path] = dependencies.fingerprint(path, "stat")
      tables.merge(names, optional_includes.of_toolkit_header(path, found[path]))
    else
      local text = files.read(path) or ""
      found[path], texts[#texts + 1] = "text " .. system.digest(text), text
      if not names_under(path, { toolkit.own_headers })[1] then
        folders[files.parent(path)] = true -- where its own #include "..." looks first
      end
    end
  end
  local optional, asked, is_sure = {}, {}, true
  for _, text in ipairs(texts) do
    is_sure = optional_includes.add(text, optional) and is_sure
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

return watched
