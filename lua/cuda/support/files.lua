--- Paths, and reading and replacing whole files. A user's file is written by save_file.lua.
local on_close = require "cuda.support.on_close"
local system = require("cuda.core").system
local tables = require "cuda.support.tables"

local files = {}

--- The permissions of a new file, less those that the umask takes away.
files.USUAL_MODE = tonumber("666", 8)

---@param path string
---@return string? bytes
---@return string? problem
function files.read(path)
  local file <close>, problem = io.open(path, "rb")
  if not file then
    return nil, problem
  end
  local bytes, cause = file:read "a"
  return bytes, cause and path .. ": " .. cause
end

---@alias cuda.Writer fun(file: file*): any, string? a false result is a failure

--- Writes and closes `file`, which by then has the name `temporary`, and renames it. Whatever goes
--- wrong, nothing is left under that name.
---@param file file*
---@param temporary string
---@param path string
---@param write cuda.Writer
---@return boolean? ok
---@return string? cause
function files.write_and_rename(file, temporary, path, write)
  local _ <close> = on_close(function()
    if io.type(file) == "file" then
      file:close()
    end
    os.remove(temporary)
  end)
  local ok, cause = write(file)
  if ok then
    ok, cause = file:close()
  end
  if ok then
    ok, cause = os.rename(temporary, path)
  end
  return ok, cause
end

--- For the module's own files, which can be made again: a reader sees the old file or the new one,
--- never a part, but a crash of the machine may damage it.
---@param path string
---@param write cuda.Writer
---@param mode integer? permissions
---@return boolean? ok
---@return string? problem
function files.replace(path, write, mode)
  local temporary = ("%s/.%s.tmp"):format(files.parent(path), system.unique_name())
  local file, cause = system.create(temporary, mode or files.USUAL_MODE)
  local ok
  if file then
    ok, cause = files.write_and_rename(file, temporary, path, write)
  end
  return ok, cause and path .. ": " .. cause
end

---@param path string
---@return string
function files.parent(path)
  return path:match "^(.+)/[^/]*$" or path:match "^/" or "."
end

--- The paths under `folder` that `pattern` describes, where `*` stands for any part of a name.
--- Higher version numbers come first.
---@param folder string
---@param pattern string
---@return string[]
function files.matching(folder, pattern)
  local part, rest = pattern:match "^([^/]+)/?(.*)$"
  if not part then
    return system.stat(folder) and { folder } or {}
  elseif not part:find("*", 1, true) then
    return files.matching(folder .. "/" .. part, rest)
  end
  local wanted = "^" .. part:gsub("%p", "%%%0"):gsub("%%%*", ".*") .. "$"
  local names, order, found = {}, {}, {}
  for _, name in ipairs(system.list(folder)) do
    if name:find(wanted) then
      names[#names + 1] = name
      order[name] = name:gsub("%d+", function(digits)
        return ("0"):rep(8 - #digits) .. digits
      end)
    end
  end
  table.sort(names, function(a, b)
    return order[a] > order[b]
  end)
  for _, name in ipairs(names) do
    tables.extend(found, files.matching(folder .. "/" .. name, rest))
  end
  return found
end

return files
