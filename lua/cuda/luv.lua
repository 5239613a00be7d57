--- Waiting for the GPU in a coroutine, while luv's loop goes on.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local on_close = require "cuda.support.on_close"
local optional = require "cuda.support.optional"

-- luv 1.44 runs its callbacks on the thread that loaded it, and crashes if that has yielded.
if not package.loaded.luv and not select(2, coroutine.running()) then
  errors.raise 'luv must not be loaded by a coroutine: require "cuda.luv" at the top of the program'
end
local uv = optional("cuda.luv", "luv", "luv")

local luv = {}

--- The coroutines that wait, by ticket.
---@type table<integer, thread>
local sleepers = {}
local sleeper_count = 0

--- Active only while somebody waits, so that it never keeps the loop from ending.
local poll

--- One at a time, so that timers and sockets get their turns between many wakes.
local function wake_next()
  local sleeper = sleepers[core.take_ticket()]
  if sleeper then
    local ok, problem = coroutine.resume(sleeper)
    if not ok then
      error(debug.traceback(sleeper, problem), 0)
    end
  end
end

--- Runs however the sleep ends: the program may resume the coroutine itself, or close it.
---@param ticket integer
local function end_sleep(ticket)
  sleepers[ticket] = nil
  sleeper_count = sleeper_count - 1
  if sleeper_count == 0 and not poll:is_closing() then
    poll:stop()
  end
end

---@param event cuda.Event
local function sleep_on(event)
  if not poll or poll:is_closing() then -- as uv.walk may have closed it
    poll = assert(uv.new_poll(core.ticket_descriptor()))
  end
  local ticket = core.issue_ticket(event)
  local _ <close> = on_close(end_sleep, ticket)
  sleepers[ticket] = coroutine.running()
  sleeper_count = sleeper_count + 1
  if not poll:is_active() then
    assert(poll:start("r", wake_next))
  end
  coroutine.yield()
end

---@param events cuda.Event[]
local function close_all(events)
  for _, event in ipairs(events) do
    event:close()
  end
end

--- Yields the running coroutine until every event has passed and every array is ready.
---@param ... cuda.Event|cuda.Array
---@return cuda.Event|cuda.Array ... the arguments
function luv.await(...)
  if not coroutine.isyieldable() then
    errors.raise "await: cannot yield here: call it inside a coroutine, or wait with sync"
  end
  -- All are made before the first sleep, or they would cover work that others queue meanwhile.
  local events, own = table.pack(...), {}
  local _ <close> = on_close(close_all, own)
  for i = 1, events.n do
    local class = getmetatable(events[i])
    if class == "cuda.Array" then
      events[i] = events[i]:ready()
      own[#own + 1] = events[i]
    elseif class ~= "cuda.Event" then
      errors.expected("await: argument " .. i, "a cuda.Event or a cuda.Array", events[i])
    end
  end
  for _, event in ipairs(events) do
    while not event:done() do
      sleep_on(event)
    end
  end
  return ...
end

return setmetatable(luv, { __index = errors.unknown_member("cuda.luv", luv) })
