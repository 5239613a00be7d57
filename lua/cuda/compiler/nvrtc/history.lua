--- Tells from the file system's times whether a path has meant the same thing since some moment.
---
--- To put something else under a name, by creating, renaming or linking, marks both the folder and
--- the thing as changed. Either alone is no sign of it: folders such as /tmp change all the time.
local files = require "cuda.support.files"
local system = require("cuda.core").system

local SECOND = 1000000000
local MOST_LINKS = 40 -- as many as Linux follows

--- How far ahead a file server's clock may be. A later time is from before a clock was set back.
local MOST_SKEW = 300 * SECOND

--- Where a path leads.
---@class cuda.Place
---@field path string without symbolic links
---@field changed boolean? what is there has changed; if nothing is, the folder that lacks it has
---@field swapped boolean? the path may have led somewhere else
---@field absent boolean?

---@class cuda.History
---@field since integer
---@field places table<string, cuda.Place>
local History = {}
History.__index = History

---@param time integer
---@return boolean
function History:is_recent(time)
  local rounding = time % SECOND == 0 and 2 * SECOND or 0 -- some disks keep only whole seconds
  return time + rounding > self.since and time < system.now() + MOST_SKEW
end

---@param folder cuda.Place
---@param name string
---@param links integer how many led here
---@return cuda.Place
function History:enter(folder, name, links)
  if folder.absent or name == "." or name == "" then
    return folder
  end
  local path = folder.path:gsub("/$", "") .. "/" .. name
  local target, time = system.read_link(path)
  if not target then
    time = (system.stat(path) or {}).changed
  end
  -- The folder is looked at last, so that it shows any swap that its entry does.
  local recent = time ~= nil and self:is_recent(time)
  local folder_changed = (recent or not time)
    and self:is_recent((system.stat(folder.path) or {}).changed or system.now())
  if not time or links > MOST_LINKS then
    return { path = path, changed = folder_changed, swapped = folder.swapped, absent = true }
  end
  local place = { path = path, changed = recent, swapped = folder.swapped or folder_changed }
  if not target then
    return place
  end
  local reached = { path = target:find "^/" and "/" or folder.path, swapped = place.swapped }
  for part in target:gmatch "[^/]+" do
    reached = self:enter(reached, part, links + 1)
  end
  return reached
end

---@param path string
---@return cuda.Place
function History:find(path)
  if not self.places[path] then
    self.places[path] = self:enter(self:find(files.parent(path)), path:match "[^/]*$", 0)
  end
  return self.places[path]
end

---@param since integer
---@return cuda.History
return function(since)
  local places = { ["."] = { path = "." }, ["/"] = { path = "/" } }
  return setmetatable({ since = since, places = places }, History)
end
