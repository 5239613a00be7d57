--- Precompiled headers, which make the next compile with the same #include lines several times
--- faster. NVRTC would keep an edited header's old text, so each has a record of what it read.
--- Its file is unlinked as soon as it is made, and lives on as an open descriptor.
local cache = require "cuda.compiler.cache"
local core = require "cuda.core"
local dependencies = require "cuda.compiler.dependencies"
local scan = require "cuda.compiler.scan"
local tables = require "cuda.support.tables"
local toolkit = require "cuda.compiler.toolkit"
local variable = require("cuda.support.environment").variable

local system = core.system

---@class cuda.Precompiled
---@field key string
---@field file file*
---@field size integer
---@field paths table<string, true> the headers in it
---@field record string

local precompiled = {}

local MOST_KEPT, MOST_KEPT_BYTES = 8, 1 << 30

-- Address space, used only as far as a header needs it. CUB outgrows NVRTC's own 256 MiB.
local HEAP_BYTES = 1 << 30

---@type cuda.Precompiled[]
local kept = {}

--- The keys of headers that did not fit in the heap.
---@type table<string, true>
local too_large = {}

-- The compiler maps its scratch files, so running out of room there would kill the process.
local LEAST_FREE_BYTES = 2 * HEAP_BYTES

---@return string
local function scratch_folder()
  return variable "TMPDIR" or "/tmp"
end

--- Not for our own headers alone, which are small, nor if the user has flags for precompiling.
---@param request cuda.Request
---@param preamble string
---@return boolean
local function is_worth_making(request, preamble)
  for name in preamble:gmatch '#%s*include%s*[<"]([^>"]+)' do
    local is_small = system.stat(toolkit.own_headers .. "/" .. name)
      or system.stat(toolkit.own_headers .. "/std/" .. name)
    if not is_small then
      return not table.concat(request.flags, " "):find "%-pch"
    end
  end
  return false
end

--- Removes a header from those kept.
---@param key string
---@return cuda.Precompiled?
local function take(key)
  for i, header in ipairs(kept) do
    if header.key == key then
      return table.remove(kept, i)
    end
  end
end

--- The key of the source's precompiled header, if it should have one, and that header if it exists.
---@param request cuda.Request
---@param source string
---@return string? key
---@return cuda.Precompiled?
function precompiled.find(request, source)
  local preamble = scan.preamble(source)
  if
    not is_worth_making(request, preamble)
    or system.free_bytes(scratch_folder()) < LEAST_FREE_BYTES
  then
    return nil
  end
  local key = cache.key(tables.merged(request, { expressions = {} }), preamble)
  local header = take(key)
  if header and dependencies.unchanged(header.record) then
    kept[#kept + 1] = header
    return key, header
  elseif header then
    header.file:close()
  end
  return not too_large[key] and key or nil
end

--- Growing the heap later would spoil the headers made so far, so it is done before the first.
---@param library string
function precompiled.make_room(library)
  if not os.getenv "NVRTC_PCH_HEAP_SIZE" then
    core.nvrtc_reserve_heap(library, HEAP_BYTES)
  end
end

--- Whether the log blames the precompiled header, which is then dropped. Such a compile must be
--- done again without: the user did not ask for the warning, and may have made warnings errors.
---@param key string
---@param log string
---@return boolean
function precompiled.went_wrong(key, log)
  -- The compiler stops when it cannot have its scratch files or the heap. The catastrophic errors
  -- that start with a c are the user's: "cannot open source file", or "could not".
  local is_blamed = log:find "atastrophic error: [^c]"
    or log:find "#%d+%-D: [^\n]*precompiled header"
  if not is_blamed then
    return false
  end
  local header = take(key)
  if header then
    header.file:close()
  end
  too_large[key] = log:find "insufficient preallocated memory" and true or nil
  return true
end

--- Drops the lines in which NVRTC says that it is creating or using one.
---@param log string
---@return string
function precompiled.without_notices(log)
  return (
    log:gsub("[^\n]*\n?", function(line)
      return line:find ": %a+ing precompiled header file" and ""
    end)
  )
end

--- A new path at which NVRTC can write one.
---@return any guard closing it removes the file; nil if there is nowhere
---@return string? path
function precompiled.workplace()
  local guard, folder = system.temporary_folder(scratch_folder() .. "/lua-cuda-")
  return guard, guard and folder .. "/header.pch"
end

---@param key string
---@param path string
---@param paths table<string, true>
---@param record string
function precompiled.keep(key, path, paths, record)
  local file = io.open(path, "rb")
  kept[#kept + 1] = file
    and { key = key, file = file, size = file:seek "end", paths = paths, record = record }
  local bytes = 0
  for _, header in ipairs(kept) do
    bytes = bytes + header.size
  end
  while #kept > MOST_KEPT or bytes > MOST_KEPT_BYTES do
    local oldest = table.remove(kept, 1)
    bytes = bytes - oldest.size
    oldest.file:close()
  end
end

return precompiled
