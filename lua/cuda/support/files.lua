--- Whole-file reading and writing, and paths.
local on_close = require "cuda.support.on_close"
local system = require("cuda.core").system
local tables = require "cuda.support.tables"

local files = {}

local NO_SUCH_FILE = 2 -- ENOENT
local MOST_LINKS = 40 -- as in Linux
local ANY_WRITER, PRIVATE, SHARED = tonumber("222", 8), tonumber("600", 8), tonumber("666", 8)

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
local function write_and_rename(file, temporary, path, write)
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
  local file, cause = system.create(temporary, mode or SHARED)
  local ok
  if file then
    ok, cause = write_and_rename(file, temporary, path, write)
  end
  return ok, cause and path .. ": " .. cause
end

--- Where a chain of symbolic links ends, whether or not a file is there.
---@param path string
---@return string
local function link_target(path)
  for _ = 1, MOST_LINKS do
    local target = system.read_link(path)
    if not target then
      break
    end
    path = target:find "^/" and target or files.parent(path) .. "/" .. target
  end
  return path
end

--- The file has no name until it is complete, so a process that is killed leaves nothing. A file
--- system that cannot do that, such as NFS, gets a name that is in plain sight.
---@param path string which is no link
---@param write cuda.Writer
---@param has_old boolean
---@return boolean? ok
---@return string? cause
local function write_durably(path, write, has_old)
  local folder, mode = files.parent(path), has_old and PRIVATE or SHARED
  local temporary = ("%s/unfinished-%s.tmp"):format(folder, system.unique_name())
  local unnamed = system.create_unnamed(folder, mode)
  local file, refusal = unnamed, nil
  if not file then
    file, refusal = system.create(temporary, mode)
  end
  if not file then
    return nil, ("cannot make a file in %s: %s"):format(folder, refusal)
  end
  local saved, problem = write_and_rename(file, temporary, path, function()
    local ok, cause = write(file)
    if ok and has_old then
      ok, cause = system.copy_access(file, path)
    end
    if ok then
      ok, cause = system.sync(file)
    end
    if ok and unnamed then
      ok, cause = system.link(file, temporary)
    end
    return ok, cause
  end)
  local listing <close> = saved and io.open(folder) or nil
  if listing then
    system.sync(listing) -- for the new name; the old file is gone, so it is too late to fail
  end
  return saved, problem
end

--- For a user's file. Even after a crash it is the old file or the new one, never a part. It keeps
--- its owner and permissions, and symbolic links to it stay links.
---@param path string
---@param write cuda.Writer
---@return boolean? ok
---@return string? problem
function files.save(path, write)
  local old, problem, code = system.stat(path)
  if not old and code ~= NO_SUCH_FILE then
    return nil, problem
  elseif old and old.type ~= "file" then
    return nil, path .. ": not a regular file"
  elseif old and (old.mode & ANY_WRITER == 0 or not system.may_write(path)) then
    return nil, path .. ": the file is read-only"
  end
  local ok, cause = write_durably(link_target(path), write, old ~= nil)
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

--- The folder of this module's Lua files.
files.module_folder = files.parent(files.parent(debug.getinfo(1, "S").source:sub(2)))
files.module_folder = system.real_path(files.module_folder) or files.module_folder

return files
