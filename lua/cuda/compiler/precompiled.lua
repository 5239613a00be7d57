--- Precompiled headers, which make the next compile with the same #include lines several times
--- faster. NVRTC would keep an edited header's old text, so each has a record of what it read.
--- Its file is unlinked as soon as it is made, and lives on as an open descriptor.
local cache = require "cuda.compiler.cache"
local dependencies = require "cuda.compiler.dependencies"
local scan = require "cuda.compiler.scan"
local system = require("cuda.core").system
local toolkit = require "cuda.compiler.toolkit"

---@class cuda.Precompiled
---@field key string
---@field file file*
---@field paths table<string, true> the headers in it
---@field record string

local precompiled = {}

local MOST_KEPT = 8 -- each takes tens of megabytes

---@type cuda.Precompiled[]
local kept = {}

-- The compiler maps its scratch files, so running out of room there would kill the process.
local LEAST_FREE_BYTES = 1 << 30

---@return string
local function scratch_folder()
  local folder = os.getenv "TMPDIR"
  return folder ~= "" and folder or "/tmp"
end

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
  local key = cache.key(setmetatable({ expressions = {} }, { __index = request }), preamble)
  for i, header in ipairs(kept) do
    if header.key == key then
      table.remove(kept, i)
      if dependencies.unchanged(header.record) then
        kept[#kept + 1] = header
        return key, header
      end
      header.file:close()
      break
    end
  end
  return key
end

--- Where NVRTC can write one. Closing the result removes it.
---@return { path: string }?
function precompiled.workplace()
  local folder = ("%s/lua-cuda-%s"):format(scratch_folder(), system.unique_name())
  return system.make_private_folder(folder)
      and setmetatable({ path = folder .. "/header.pch" }, {
        __close = function(self)
          os.remove(self.path)
          os.remove(folder)
        end,
      })
    or nil
end

---@param key string
---@param path string
---@param paths table<string, true>
---@param record string
function precompiled.keep(key, path, paths, record)
  local file = io.open(path, "rb")
  kept[#kept + 1] = file and { key = key, file = file, paths = paths, record = record }
  if #kept > MOST_KEPT then
    table.remove(kept, 1).file:close()
  end
end

return precompiled
