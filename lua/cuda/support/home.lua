--- Where this module's Lua files are. Most of them load on first use, and by then a program may have
--- changed package.path or its working folder. So a last searcher looks here.
local core = require "cuda.core"

local home = {}

--- How the chunk names of our files begin, which tells our stack frames from a caller's.
home.prefix = debug.getinfo(1, "S").source:match "^(.*/)support/[^/]*$" or ""

home.folder = core.system.real_path(home.prefix:sub(2)) or home.prefix:sub(2)

---@param name string
---@return function? loader
---@return string? path
local function search(name)
  local stem = name:match "^cuda%.(.+)"
  for _, ending in ipairs(stem and { ".lua", "/init.lua" } or {}) do
    local relative = stem:gsub("%.", "/") .. ending
    local path = home.folder .. "/" .. relative
    local file <close> = io.open(path)
    if file then
      return assert(load(file:read "a", home.prefix .. relative)), path
    end
  end
end

-- The core outlives a reload of the Lua layer, as under busted, so it keeps the searcher to replace.
local place = #package.searchers + 1
for i, searcher in ipairs(package.searchers) do
  place = searcher == core.searcher and i or place
end
package.searchers[place], core.searcher = search, search

return home
