--- Saves a user's file. Even after a crash it is the old file or the new one, never a part. It
--- keeps its owner and permissions, and symbolic links to it stay links.
local files = require "cuda.support.files"
local system = require("cuda.core").system

local NO_SUCH_FILE = 2 -- ENOENT
local MOST_LINKS = 40 -- as in Linux
local ANY_WRITER, PRIVATE = tonumber("222", 8), tonumber("600", 8)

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
  local folder, mode = files.parent(path), has_old and PRIVATE or files.USUAL_MODE
  local temporary = ("%s/unfinished-%s.tmp"):format(folder, system.unique_name())
  local unnamed = system.create_unnamed(folder, mode)
  local file, refusal = unnamed, nil
  if not file then
    file, refusal = system.create(temporary, mode)
  end
  if not file then
    return nil, ("cannot make a file in %s: %s"):format(folder, refusal)
  end
  local saved, problem = files.write_and_rename(file, temporary, path, function()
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

---@param path string
---@param write cuda.Writer
---@return boolean? ok
---@return string? problem
return function(path, write)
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
