--- testing.check_races, under which a race between streams is an error.
local check = require "cuda.support.check"
local core = require "cuda.core"
local on_close = require "cuda.support.on_close"

---@param work function
---@param ... any
---@return any ...
return function(work, ...)
  check.callable(work, "check_races")
  local ending = on_close(core.end_race_checks) -- first, as making it can fail
  core.begin_race_checks()
  local _ <close> = ending
  return work(...)
end
