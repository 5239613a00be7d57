--- cuda.profile. The core records the GPU's work, and these put it in the user's terms:
---
---   ranges.lua   cuda.annotate, and the ranges of the running profile
---   names.lua    what a kernel's symbol stands for
---   summary.lua  the table for the terminal
---   trace.lua    the file for Perfetto
local core = require "cuda.core"
local device = require "cuda.device"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local loader = require "cuda.libraries"
local names = require "cuda.profiling.names"
local on_demand = require("cuda.support.members").on_demand
local ranges = require "cuda.profiling.ranges"

--- The most records in a profile, and the most ranges. Each takes up to 700 bytes.
local profiling = { LIMIT = 250000 }

local Profile = {
  __name = "cuda.Profile",
  __index = { save_trace = on_demand "cuda.profiling.trace" },
  __tostring = on_demand "cuda.profiling.summary",
}

---@type string?
local cupti_path

--- Whether CUPTI is there, and will serve this process.
---@return boolean
---@return string? reason
function profiling.available()
  local usable, reason = device.available()
  if not usable then
    return false, reason
  end
  local ok, problem = errors.attempt(function()
    cupti_path = cupti_path or loader.find "profiler"
    core.check_profiler(cupti_path)
  end)
  if not ok then
    return false, "cannot use CUPTI: " .. format.cause(problem)
  end
  return true
end

--- A profile that is running. Only its own call holds it, so it ends with an abandoned coroutine.
---@class cuda.profiling.Session
---@field thread thread
---@field line string?
---@field is_running boolean?
local Session = {}

---@type { session: cuda.profiling.Session? }
local latest = setmetatable({}, { __mode = "v" })

---@param session cuda.profiling.Session
local function abandon(session)
  if session.is_running then
    session.is_running = false
    core.abandon_profile()
    ranges.stop()
  end
end

Session.__close, Session.__gc = abandon, abandon

--- Refuses to nest profiles. The last one may only seem to be running, as Lua closes nothing in a
--- coroutine that died of an error or was dropped, so such a one is ended first.
local function require_no_session()
  if latest.session and coroutine.status(latest.session.thread) == "dead" then
    abandon(latest.session)
  elseif core.profile_clock() then
    collectgarbage()
  end
  if latest.session and latest.session.is_running then
    errors.raise(
      "profile: the profile from %s is still running, and they do not nest: "
        .. "mark a part of it with cuda.annotate",
      latest.session.line or "another call"
    )
  end
end

--- Replaces the core's symbols and numbers with what they stand for.
---@param records table[]
---@param ranges_by_id table<integer, cuda.ProfileRange>
local function explain(records, ranges_by_id)
  local known_names, streams, stream_count = {}, {}, 0
  for _, record in ipairs(records) do
    local symbol, stream = record.symbol, record.device << 32 | record.stream
    if symbol then
      known_names[symbol] = known_names[symbol] or names.of(symbol)
      record.name = known_names[symbol]
    end
    if record.operation then
      record.name, record.operation = ("%s: %s"):format(record.operation, record.name), nil
    end
    if not streams[stream] then
      stream_count = stream_count + 1
      streams[stream] = stream_count
    end
    record.stream, record.range = streams[stream], ranges_by_id[record.range]
    local range = record.range
    while range do
      range.gpu_time, range = range.gpu_time + record.duration, range.parent
    end
  end
end

---@param work function
---@param ... any
---@return cuda.Profile
function profiling.run(work, ...)
  ranges.check_work(work, "profile")
  require_no_session()
  local usable, reason = profiling.available()
  if not usable then
    errors.raise_as("other", "profile: %s", reason)
  end
  local session <close> =
    setmetatable({ thread = coroutine.running(), line = core.caller(1) }, Session)
  session.is_running, latest.session = true, session
  core.start_profile(cupti_path --[[@as string]], profiling.LIMIT)
  local log = ranges.start(profiling.LIMIT)
  work(...)
  local profile = core.finish_profile() --[[@as cuda.Profile]]
  abandon(session)
  for _, range in ipairs(log.list) do
    if range.unfinished then
      range.duration = profile.duration - range.start
    end
  end
  profile.ranges, profile.dropped = log.list, profile.dropped + log.dropped
  explain(profile.records, log.by_id)
  return setmetatable(profile, Profile)
end

return profiling
