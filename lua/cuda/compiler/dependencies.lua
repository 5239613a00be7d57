--- Tells whether the headers that a compile depends on have changed. nvrtc/watched.lua lists them.
---
--- A record is a list of paths, each with a fingerprint, and each string ends in a NUL.
local files = require "cuda.support.files"
local system = require("cuda.core").system

local dependencies = {}

dependencies.ABSENT = "absent"

--- The toolkit's many headers are known by size and time ("stat"), and the user's by their "text".
--- Of a path that was not read, only the type matters.
---@param path string
---@param kind string "stat" or "text", or a fingerprint that starts so. Any other gives the type
---@return string
local function fingerprint(path, kind)
  local status = system.stat(path)
  if not status then
    return dependencies.ABSENT
  elseif kind:find "^text" then
    return "text " .. system.digest(status.type == "file" and files.read(path) or "")
  elseif kind:find "^stat" then
    return ("stat %d %d"):format(status.size, status.modified)
  end
  return status.type
end
dependencies.fingerprint = fingerprint

---@param record string
---@return boolean
function dependencies.unchanged(record)
  local at = 1
  while at <= #record do
    local path, expected
    path, expected, at = record:match("^([^\0]*)\0([^\0]*)\0()", at)
    if not path or fingerprint(path, expected) ~= expected then
      return false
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

return dependencies
