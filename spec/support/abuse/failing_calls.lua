-- Makes each of a workload's calls to the fake driver fail in turn. The workload must then give its
-- usual answers or an error that names the driver's, work the next time, and leak nothing.
local cuda = require "cuda"
local support = require "spec.support"
local workloads = require "spec.support.workloads"
local fake = support.fake

local failing_calls = {}

local KINDS = { OUT_OF_MEMORY = "out_of_memory", ILLEGAL_ADDRESS = "device_lost" }

-- Gives whether the workload made that many calls, its error if any, and what is wrong with that.
function failing_calls.fail_one(workload, case, call, result)
  fake.fail(call, support.RESULT[result])
  local ok, problem = pcall(workload.run, case)
  local was_reached = fake.fail(0) == 0
  if ok then
    return was_reached
  elseif not (workloads.is_placed(problem) and problem:find("CUDA_ERROR_" .. result, 1, true)) then
    return was_reached, problem, "an error that hides its place or its cause"
  elseif problem:find "cannot use its device" then
    return was_reached, problem -- from a communicator's own thread, which passes on only the text
  elseif KINDS[result] and cuda.error_kind(problem) ~= KINDS[result] then
    return was_reached, problem, "an error of the wrong kind"
  end
  return was_reached, problem
end

local Sweep = {}
Sweep.__index = Sweep

function Sweep:fault(call, result, what, detail)
  table.insert(
    self.faults,
    ("%s, call %s, %s: %s: %s"):format(self.workload.name, call, result, what, detail)
  )
end

-- Empties the pools, so that each run makes the same calls. A full collection would take too long.
function Sweep:fail(call, result)
  collectgarbage "step"
  pcall(cuda.Device().trim, cuda.Device())
  local was_reached, problem, fault = failing_calls.fail_one(self.workload, self.case, call, result)
  if fault then
    self:fault(call, result, fault, problem)
  end
  self.refusals = self.refusals + (problem and 1 or 0)
  return was_reached, problem
end

-- A call that is made only the first time drops out once it has succeeded, and the next takes its
-- number. So each number is tried until it gives an error that it gave before. Entering a context, which
-- is a good part of all calls, never drops out.
function Sweep:first_use()
  local call, seen = 1, {}
  repeat
    local was_reached, problem = self:fail(call, "UNKNOWN")
    if problem and not seen[problem] and not tostring(problem):find "cuCtx.etCurrent" then
      seen[problem] = true
    else
      call, seen = call + 1, {}
    end
  until not was_reached
end

function Sweep:steady_use(result)
  local most = support.settle()
  for call = math.random(self.stride), math.maxinteger, self.stride do
    local was_reached, refusal = self:fail(call, result)
    if tostring(refusal):find "cuStreamEndCapture" then
      most.graphs = most.graphs + 1 -- destroying the graph around a failed body would crash the driver
    end
    local ok, problem = pcall(self.workload.run, self.case)
    if not ok then
      self:fault(call, result, "the next run failed too", problem)
    end
    if not was_reached then
      break
    end
  end
  for what, count in pairs(support.settle()) do
    if count > most[what] then
      self:fault("any", result, "a leak", ("%d %s"):format(count - most[what], what))
    end
  end
end

-- Gives a list of faults, and how many runs ended in an error. Every call fails in the first pass, and
-- one in `stride` in the slower ones.
function failing_calls.sweep(case, stride)
  collectgarbage "generational"
  local sweep = setmetatable({ case = case, stride = stride, faults = {}, refusals = 0 }, Sweep)
  for _, workload in ipairs(workloads.chosen()) do
    sweep.workload = workload
    sweep:first_use()
    sweep:steady_use "UNKNOWN"
    sweep:steady_use "OUT_OF_MEMORY"
  end
  return sweep.faults, sweep.refusals
end

-- For a Lua state that has not used the device yet: loses the device at a random call of a random
-- workload, and then runs some others. Each must say so, or need no device.
function failing_calls.lose_device(seed)
  math.randomseed(seed)
  local case, chosen = workloads.case { folder = ".", skips_host = true }, workloads.chosen()
  local call, is_lost = math.random(math.random(200)), false
  for _ = 1, 4 do
    local workload = chosen[math.random(#chosen)]
    local was_reached, problem, fault =
      failing_calls.fail_one(workload, case, call, "ILLEGAL_ADDRESS")
    assert(not fault, ("seed %d, %s: %s: %s"):format(seed, workload.name, fault, problem))
    is_lost = is_lost or was_reached
    call = is_lost and 0 or math.random(call)
    fake.fault(is_lost and support.RESULT.ILLEGAL_ADDRESS or 0)
  end
end

return failing_calls
