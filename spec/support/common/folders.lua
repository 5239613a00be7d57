-- Temporary folders.
local files = require "cuda.support.files"
local processes = require "spec.support.common.processes"
local system = require("cuda.core").system

local folders = {}

local Folder = {}
Folder.__index = Folder

function Folder:__close()
  processes.execute { "sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', self.path }
end

function Folder:write(name, bytes)
  local path = self.path .. "/" .. name
  if not system.stat(files.parent(path)) then
    processes.succeeds { "mkdir", "-p", files.parent(path) }
  end
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  return path
end

-- A new folder that is removed when closed.
function folders.folder()
  local path = ("%s/lua-cuda-spec-%s"):format(os.getenv "TMPDIR" or "/tmp", system.unique_name())
  assert(system.make_private_folder(path))
  return setmetatable({ path = path }, Folder)
end

return folders
