--- The constructors of streams and events.
local check = require "cuda.support.check"
local core = require "cuda.core"

local streams = {}

local STREAM = { priority = check.integer(-(1 << 31), (1 << 31) - 1) }
local EVENT = { timing = check.boolean }

---@param options table?
---@return cuda.Stream
function streams.Stream(options)
  return core.stream(check.options(options, "Stream", STREAM).priority or 0)
end

---@param options table?
---@return cuda.Event
function streams.Event(options)
  return core.event(check.options(options, "Event", EVENT).timing ~= false)
end

return streams
