--- Compiled units, kept in memory and on disk. Any doubt about an entry makes it a miss.
---
--- A file is MAGIC, a digest of the rest, then pairs of strings, each after a 32-bit length.
local dependencies = require "cuda.compiler.dependencies"
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local system = require("cuda.core").system
local tables = require "cuda.support.tables"
local variable = require("cuda.support.environment").variable

local cache = {}

cache.DISK_BYTES = 256 << 20

local MEMORY_BYTES = 64 << 20
local MAGIC = "lua-cuda cache 3\n"
local DIGEST_LENGTH = 32
local ENTRY_NAME, TEMPORARY_NAME =
  "^" .. ("%x"):rep(DIGEST_LENGTH) .. "%.unit$", "^%." .. ("%x"):rep(16) .. "%.tmp$"
local SOURCE_NAME = "^source%-" .. ("%x"):rep(DIGEST_LENGTH) .. "%-"
local HOUR = 3600 * 1000000000
local PRIVATE, OTHERS_MAY_WRITE = tonumber("600", 8), tonumber("002", 8)

---@type table<string, string>
local memory, memory_bytes = {}, 0

---@return boolean
function cache.enabled()
  return os.getenv "LUA_CUDA_CACHE_DIR" ~= "off"
end

---@return string? folder
---@return string? problem why there is none
function cache.folder()
  local folder, base = variable "LUA_CUDA_CACHE_DIR", variable "XDG_CACHE_HOME"
  if not cache.enabled() then
    return nil, "LUA_CUDA_CACHE_DIR is off"
  elseif not folder and base and base:find "^/" then
    folder = base .. "/lua-cuda"
  elseif not folder and variable "HOME" then
    folder = variable "HOME" .. "/.cache/lua-cuda"
  elseif not folder then
    return nil, "none of LUA_CUDA_CACHE_DIR, XDG_CACHE_HOME and HOME is set"
  end
  -- An entry is code that the GPU will run, so nobody else may be able to put one there.
  local status = system.stat(folder)
  if
    status and (status.type ~= "folder" or not status.mine or status.mode & OTHERS_MAY_WRITE ~= 0)
  then
    return nil, folder .. " is not a folder private to this user"
  end
  return folder
end

---@param strings table<string, string>
---@return string
local function serialize(strings)
  local parts = {}
  for i, name in ipairs(tables.sorted_keys(strings)) do
    parts[i] = ("<s4s4"):pack(name, strings[name])
  end
  return table.concat(parts)
end

---@param bytes string
---@return table<string, string>
local function parse(bytes)
  local strings, at = {}, 1
  while at <= #bytes do
    local name, value
    name, value, at = ("<s4s4"):unpack(bytes, at)
    strings[name] = value
  end
  return strings
end

--- A name for everything that decides a compile but the headers on disk. NVRTC is known by its
--- file, so that a hit need not load it.
---@param request cuda.Request
---@param source string
---@return string
function cache.key(request, source)
  local library = system.stat(request.toolkit.nvrtc) or {}
  return system.digest(serialize {
    compiler = ("%s %s %s"):format(
      system.real_path(request.toolkit.nvrtc),
      library.size,
      library.modified
    ),
    name = request.name,
    source = source,
    flags = table.concat(request.flags, "\0"),
    expressions = table.concat(request.expressions, "\0"),
    headers = serialize(request.headers),
  })
end

---@param key string
---@param body string
local function remember(key, body)
  if memory_bytes + #body > MEMORY_BYTES then
    memory, memory_bytes = {}, 0
  end
  memory_bytes = memory_bytes + #body - #(memory[key] or "")
  memory[key] = body
end

---@param key string
---@return string? body
local function read_entry(key)
  local folder = cache.folder()
  local path = ("%s/%s.unit"):format(folder, key)
  local status = folder and system.stat(path)
  local usable = status
    and status.type == "file"
    and status.mine
    and status.size <= cache.DISK_BYTES
  local bytes = usable and files.read(path) or ""
  local body = bytes:sub(#MAGIC + DIGEST_LENGTH + 1)
  if bytes:sub(1, #MAGIC + DIGEST_LENGTH) == MAGIC .. system.digest(body) then
    system.touch(path) -- the least recently used go first
    return body
  end
end

---@param key string
---@param body string?
---@return cuda.Unit?
local function valid_unit(key, body)
  local ok, unit = errors.attempt(parse, body)
  if ok and unit.key == key and unit.dependencies and dependencies.unchanged(unit.dependencies) then
    remember(key, body --[[@as string]])
    return unit
  end
end

---@param key string
---@return cuda.Unit?
function cache.get(key)
  return memory[key] and valid_unit(key, memory[key]) or valid_unit(key, read_entry(key))
end

--- The cache's own files, and never anything else that is in its folder.
---@param folder string
---@return { path: string, size: integer, modified: integer, temporary: boolean }[]
function cache.files(folder)
  local found = {}
  for _, name in ipairs(system.list(folder)) do
    local path, temporary = folder .. "/" .. name, name:find(TEMPORARY_NAME) ~= nil
    local status = (temporary or name:find(ENTRY_NAME) or name:find(SOURCE_NAME))
      and system.stat(path)
    if status then
      found[#found + 1] =
        { path = path, size = status.size, modified = status.modified, temporary = temporary }
    end
  end
  return found
end

---@param folder string
local function sweep(folder)
  local found, kept = cache.files(folder), 0
  table.sort(found, function(a, b)
    return a.modified > b.modified
  end)
  for _, file in ipairs(found) do
    kept = kept + file.size
    if
      file.temporary and system.now() - file.modified > HOUR
      or not file.temporary and kept > cache.DISK_BYTES
    then
      os.remove(file.path)
    end
  end
end

--- A sweep reads the whole folder. So that a compile costs the same however large that is, a big
--- folder is swept at random: on average once for each sixteenth of the cap that is written.
---@param folder string
---@param key string
---@param size integer
---@return boolean
local function is_due_a_sweep(folder, key, size)
  local listing, random = system.stat(folder), tonumber(key:sub(9, 16), 16)
  return listing ~= nil and (listing.size <= 16384 or random % (cache.DISK_BYTES // 16) < size)
end

---@param folder string
local function make_folder(folder)
  if not system.stat(folder) and files.parent(folder) ~= folder then
    make_folder(files.parent(folder))
    system.make_private_folder(folder)
  end
end

--- A disk that is full or read-only costs only the next process its hit.
---@param key string
---@param unit cuda.Unit with its `dependencies`
function cache.put(key, unit)
  unit.key = key
  local body, folder = serialize(unit), cache.folder()
  remember(key, body)
  if not folder then
    return
  end
  make_folder(folder)
  files.replace(("%s/%s.unit"):format(folder, key), function(file)
    return file:write(MAGIC, system.digest(body), body)
  end, PRIVATE)
  if is_due_a_sweep(folder, key, #body) then
    sweep(folder)
  end
end

--- The unit for a request and a text, from the cache or else from `compute`.
---@param request cuda.Request
---@param text string as for `key`
---@param compute fun(): cuda.Unit?
---@return cuda.Unit unit nil if `compute` gave none
---@return boolean cached
function cache.through(request, text, compute)
  local key = request.cache and cache.enabled() and cache.key(request, text)
  local unit = key and cache.get(key)
  if unit then
    return unit, true
  end
  unit = compute()
  if key and unit and unit.dependencies then
    cache.put(key, unit)
  end
  ---@cast unit cuda.Unit
  return unit, false
end

--- Puts a text where tools can read it. It is swept as entries are, and written again when next used.
---@param name string
---@param text string
---@return string? path
function cache.keep_source(name, text)
  local folder = cache.folder()
  if not folder then
    return nil
  end
  make_folder(folder)
  local plain = name:sub(-100):match("[^/]*$"):gsub("[^A-Za-z0-9_.]", "_")
  local path = ("%s/source-%s-%s"):format(
    system.real_path(folder) or folder,
    system.digest(name .. "\0" .. text), -- a/x.h and b/x.h stay apart, even with one text
    plain
  )
  local status = system.stat(path)
  if status and status.type == "file" and files.read(path) == text then
    system.touch(path)
  else
    files.replace(path, function(file)
      return file:write(text)
    end, PRIVATE)
  end
  return path
end

return cache
