--- Whole-file reading and writing, and paths.
local system = require("cuda.core").system

local files = {}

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

--- Writes beside `path` and renames, so a reader sees the old file or the new one, never a part.
---@param path string
---@param write fun(file: file*): any, string? a false result is a failure
---@param mode integer? permissions; by default those of the file that is replaced
---@return boolean? ok
---@return string? problem
function files.replace(path, write, mode)
  path = system.real_path(path) or path
  local old = system.stat(path)
  if old and old.type ~= "file" then
    return nil, path .. ": not a regular file"
  end
  local temporary = ("%s/.%s.tmp"):format(files.parent(path), system.unique_name())
  local file, refusal = io.open(temporary, "wb")
  if not file then
    return nil, path .. tostring(refusal):sub(#temporary + 1)
  end
  local _ <close> = setmetatable({}, {
    __close = function()
      if io.type(file) == "file" then
        file:close()
      end
      os.remove(temporary)
    end,
  })
  mode = mode or old and old.mode
  if mode then
    system.chmod(temporary, mode)
  end
  local ok, problem = write(file)
  if ok then
    ok, problem = file:close()
  end
  if ok then
    ok, problem = os.rename(temporary, path)
  end
  return ok, problem and path .. ": " .. problem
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
    local paths = files.matching(folder .. "/" .. name, rest)
    table.move(paths, 1, #paths, #found + 1, found)
  end
  return found
end

--- The folder of this module's Lua files.
files.module_folder = files.parent(files.parent(debug.getinfo(1, "S").source:sub(2)))
files.module_folder = system.real_path(files.module_folder) or files.module_folder

return files
