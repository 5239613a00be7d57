--- Runs a cluster's threads in turns, and turns a thread's error into the launch's.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local grid = require "cuda.simulator.grid"
local running = require "cuda.simulator.running"

local scheduler = {}

--- How many plain accesses a thread makes before the next thread runs.
local TURN = 1024
local INSTRUCTIONS_BETWEEN_POLLS = 100000

--- Ends the running thread, and the launch. The detail follows the thread's name.
---@param text string
---@param detail string?
---@return any # never returns
function scheduler.fail(text, detail)
  error(setmetatable({ text = text, detail = detail }, scheduler))
end

--- The message, made while the thread's stack is still there.
---@param problem any
---@return string
local function explain(problem)
  local failure = getmetatable(problem) == scheduler and problem or {}
  local text = failure.text
    or tostring(problem == nil and "error was called with no message" or problem)
  for n = 1, math.maxinteger do -- Lua may have named a line already
    local line = core.caller(n)
    if not line then
      break
    elseif text:sub(1, #line + 2) == line .. ": " then
      text = text:sub(#line + 3)
    end
  end
  -- An error's level may reach past the kernel, to the function that started it.
  local own_file = debug.getinfo(1, "S").short_src
  if text:sub(1, #own_file) == own_file then
    text = text:sub(#own_file + 1):gsub("^:%d+: ", "")
  end
  local detail = failure.detail and ": " .. failure.detail or ""
  return ("%s: %s (%s)%s"):format(core.caller(1) or "?", text, grid.name(running.thread), detail)
end

--- Suspends the running thread until it is woken, or until no thread can go on.
---@return boolean woken
function scheduler.wait()
  return coroutine.yield "waits"
end

---@param thread cuda.simulator.Thread
function scheduler.wake(thread)
  table.insert(thread.groups.cluster.ready, thread)
end

--- The lines and the variables of a thread that is suspended.
---@param worker thread
---@return string
local function state_of(worker)
  local parts = {}
  for level = 1, math.maxinteger do
    local frame = debug.getinfo(worker, level, "l")
    if not frame then
      break
    end
    parts[#parts + 1] = frame.currentline
    for slot = 1, math.maxinteger do
      local name, value = debug.getlocal(worker, level, slot)
      if not name or name:find "temporary%)$" then
        break
      end
      parts[#parts + 1] = type(value) == "number" and ("%q"):format(value) or tostring(value)
    end
  end
  return table.concat(parts, " ")
end

--- Whether a thread has come back to an earlier state, while nothing that it could see has changed.
--- The state is saved at each power of two, which finds a cycle of any length.
---@param thread cuda.simulator.Thread
---@return boolean
local function goes_in_circles(thread)
  local loop, changes = thread.loop, thread.groups.cluster.changes
  if not loop or loop.changes ~= changes then
    thread.loop = { changes = changes, turns = 0 }
    return false
  end
  local state = state_of(thread.worker)
  loop.is_endless, loop.turns = loop.is_endless or state == loop.state, loop.turns + 1
  if loop.turns & (loop.turns - 1) == 0 then
    loop.state = state
  end
  return loop.is_endless
end

--- Lets the others run now and then, since this thread may be waiting for one of them.
---@param thread cuda.simulator.Thread
---@param cost integer in plain accesses
function scheduler.spend(thread, cost)
  thread.turn = thread.turn - cost
  if thread.turn <= 0 and not coroutine.yield "pauses" then
    scheduler.fail(
      "this loop never ends",
      "no thread of its cluster can change what it reads, and clusters may run one after another"
    )
  end
end

--- Gives a new coroutine the caller's debug hook. Ctrl-C sets a hook on the caller alone, which
--- fires when the coroutine stops, so the coroutine looks for one now and then.
---@param worker thread
local function pass_on_hooks(worker)
  local caller = coroutine.running()
  local hook, mask, count = debug.gethook()
  if hook == "external hook" then
    return -- a coroutine inherits one that is written in C
  end
  local wants_counts = hook and count > 0
  debug.sethook(worker, function(event, line)
    if event == "count" and debug.gethook(caller) == "external hook" then
      error("interrupted!", 0)
    elseif event ~= "count" or wants_counts then
      return hook(event, line) -- a tail call, as hooks count stack levels
    end
  end, mask or "", wants_counts and count or INSTRUCTIONS_BETWEEN_POLLS)
end

---@class cuda.simulator.Runner
---@field work function runs one thread after another
---@field idle thread[] the workers whose threads have ended
---@field outer table? the thread that was running before, as when a debugger starts a launch
local Runner = {}
Runner.__index = Runner

---@param main function
---@param arguments table packed
---@return cuda.simulator.Runner
function scheduler.new(main, arguments)
  local function work()
    while true do
      main(table.unpack(arguments, 1, arguments.n))
      coroutine.yield "ends"
    end
  end
  return setmetatable({ work = work, idle = {}, outer = running.thread }, Runner)
end

function Runner:__close()
  running.thread = self.outer
end

---@return thread
function Runner:new_worker()
  local worker = coroutine.create(function()
    return select(2, xpcall(self.work, explain))
  end)
  pass_on_hooks(worker)
  return worker
end

---@param thread cuda.simulator.Thread
---@param goes_on boolean false makes it raise the reason why it cannot
---@return "waits"|"pauses"|"ends"
function Runner:resume(thread, goes_on)
  local worker = thread.worker or table.remove(self.idle) or self:new_worker()
  running.thread, thread.worker, thread.turn = thread, worker, TURN
  local _, outcome = coroutine.resume(worker, goes_on)
  if outcome == "ends" then
    self.idle[#self.idle + 1], thread.worker = worker, nil
  elseif coroutine.status(worker) == "dead" then
    errors.raise_as("kernel", "%s", outcome)
  end
  return outcome
end

--- Of the threads that cannot go on, the likeliest to be the cause of it.
---@param cluster cuda.simulator.Cluster
---@return cuda.simulator.Thread?
local function culprit(cluster)
  local unfinished
  for _, thread in ipairs(cluster.threads) do
    if thread.is_suspect then
      return thread
    end
    unfinished = unfinished or thread.worker and thread
  end
  return cluster.ready[1] or unfinished
end

---@param cluster cuda.simulator.Cluster
function Runner:run(cluster)
  cluster.ready = cluster.threads
  repeat
    local round, changes, is_stuck = cluster.ready, cluster.changes, true
    cluster.ready = {}
    for _, thread in ipairs(round) do
      local pauses = self:resume(thread, true) == "pauses"
      if pauses then
        scheduler.wake(thread)
      end
      is_stuck = pauses and goes_in_circles(thread) and is_stuck
    end
  until not cluster.ready[1] or is_stuck and changes == cluster.changes
  local thread = culprit(cluster)
  if thread then
    self:resume(thread, false)
  end
end

return scheduler
