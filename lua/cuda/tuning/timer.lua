--- Times one run of a function on the GPU, clear of the host's time.
---
--- A gate holds the stream while the function queues its work, so the GPU finds it all waiting.
--- runtime/streams/stopwatch.h opens the gate, and brings in the work of other streams.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local on_close = require "cuda.support.on_close"
local program = require "cuda.kernels.program"

local timer = {}

local GATE = [[
  __device__ unsigned long long nanoseconds() {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
  }

  __global__ void lua_cuda_gate(const unsigned *is_open, unsigned long long patience) {
    unsigned long long start = nanoseconds();
    while (!*(const volatile unsigned *)is_open && nanoseconds() - start < patience) {}
  }
]]
local ONE_THREAD = { grid = 1, block = 1 }

-- The driver may wait for the gate where we cannot see it, as when it loads a kernel. So the gate
-- gives up after twice the function's usual time on the host, within these bounds in seconds.
local LEAST_PATIENCE, MOST_PATIENCE = 0.02, 1

---@type cuda.Kernel|cuda.LuaKernel
local gate_kernel

--- A function, and what its runs have shown.
---@class cuda.Subject
---@field work fun(stream: cuda.Stream)
---@field samples number[] milliseconds
---@field stalled integer samples during which the GPU may have waited for the host
---@field empty integer samples in which it queued nothing
---@field host_seconds number? the least that a call has taken

---@param work fun(stream: cuda.Stream)
---@return cuda.Subject
function timer.subject(work)
  return { work = work, samples = {}, stalled = 0, empty = 0 }
end

---@class cuda.Timer
---@field what string names the caller in errors
---@field needs_work boolean? whether a run that queues nothing is an error
---@field stream cuda.Stream
---@field start cuda.Event
---@field finish cuda.Event
---@field is_open cuda.Array
---@field evictor cuda.Array? writing it empties the L2 cache
local Timer = {}
Timer.__index = Timer

function Timer:__close()
  for _, name in ipairs { "start", "finish", "is_open", "evictor" } do
    local _ <close> = self[name]
  end
end

---@param self cuda.Timer
---@param flushes boolean?
local function equip(self, flushes)
  self.stream:sync() -- an earlier failure is not the fault of the timed work
  gate_kernel = gate_kernel or program.kernel(GATE)
  self.start, self.finish = core.event(true), core.event(true)
  self.is_open = core.pinned_array("uint32", 1)
  if flushes then
    self.evictor = core.device_array("uint8", 2 * self.stream.device.properties.l2_cache_size)
  end
end

---@param what string
---@param options cuda.BenchOptions
---@param needs_work boolean?
---@return cuda.Timer
function timer.new(what, options, needs_work)
  local stream = options.stream or core.current_stream()
  local self = setmetatable({ what = what, stream = stream, needs_work = needs_work }, Timer)
  self.stream:run(equip, self, options.flush_l2)
  return self
end

--- Calls the function between the two events, and waits for its work.
---@param subject cuda.Subject
---@return boolean may_have_work
---@return boolean? was_held
function Timer:lap(subject)
  local number = core.start_lap(self.stream, self.start, self.is_open)
  local _ <close> = on_close(core.abandon_lap, number)
  local began = core.system.monotonic()
  self.stream:run(subject.work, self.stream)
  subject.host_seconds =
    math.min(subject.host_seconds or math.huge, core.system.monotonic() - began)
  local may_have_work, was_held = core.stop_lap(number, self.finish)
  if may_have_work == nil then -- another timer took the stopwatch, and opened our gate
    may_have_work = true
    self.stream:record(self.finish)
  end
  self.stream:sync()
  return may_have_work, was_held
end

--- Runs the function with no gate, so that it may load its kernels.
---@param subject cuda.Subject
---@param runs integer
function Timer:warm_up(subject, runs)
  for _ = 1, runs do
    self:lap(subject)
  end
end

--- Adds a sample.
---@param subject cuda.Subject
function Timer:sample(subject)
  if self.evictor then
    self.evictor:fill(0, self.stream)
  end
  local patience = math.min(LEAST_PATIENCE + 2 * (subject.host_seconds or 0), MOST_PATIENCE)
  self.is_open[1] = 0
  core.launch(self.stream, ONE_THREAD, gate_kernel, self.is_open, math.floor(patience * 1e9))
  local may_have_work, was_held = self:lap(subject)
  if self.needs_work and not may_have_work then
    errors.raise(
      "%s: the function queued no work on the GPU, so there is nothing to time",
      self.what
    )
  end
  subject.samples[#subject.samples + 1] = self.finish - self.start
  subject.stalled = subject.stalled + (was_held and 0 or 1)
  subject.empty = subject.empty + (may_have_work and 0 or 1)
end

return timer
