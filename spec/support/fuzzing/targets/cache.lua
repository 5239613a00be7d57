-- An entry of the compile cache is a hit or a miss, and never an error.
local files = require "cuda.support.files"
local system = require("cuda.core").system

-- A new copy of the module has nothing in memory, so it reads the disk.
local new_cache = assert(loadfile(package.searchpath("cuda.compiler.cache", package.path)))

local KEY = system.digest "key"
local PATH = ("%s/%s.unit"):format(new_cache().folder(), KEY)
local UNIT = { ptx = "text", log = "", dependencies = PATH .. ".h\0absent\0" }

new_cache().put(KEY, UNIT)
local ENTRY = files.read(PATH)
local MAGIC, BODY = ENTRY:match("^(.-\n)" .. ("%x"):rep(#KEY) .. "(.*)")

local function get(_, path)
  assert(os.rename(path, PATH))
  local unit = new_cache().get(KEY)
  assert(os.rename(PATH, path))
  return unit
end

return {
  {
    bytes = ENTRY,
    rounds = 400,
    try = function(bytes, path)
      assert((get(bytes, path) ~= nil) == (bytes == ENTRY), "only the whole entry is a hit")
    end,
  },
  {
    bytes = BODY,
    rounds = 600,
    seal = function(body)
      return MAGIC .. system.digest(body) .. body
    end,
    try = get,
  },
}
