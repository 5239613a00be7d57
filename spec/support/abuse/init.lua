-- Calls all that the module offers with wrong and extreme values. Anything but a result, or an error
-- that is placed at the call, is a fault. Run it in a scratch folder, on the fake driver.
-- With ABUSE_TRACE set it writes each call to standard error first, to find a crash or a hang.
local core = require "cuda.core"
local cuda = require "cuda"
local new_values = require "spec.support.abuse.values"
local program = require "cuda.kernels.program"
local support = require "spec.support"
local targets = require "spec.support.abuse.targets"
local workloads = require "spec.support.workloads"

local abuse = {}

local IS_TRACED = os.getenv "ABUSE_TRACE" ~= nil
-- A call with arrays on both sides is refused early, so most keep to one.
local KINDS = { { "host" }, { "device" }, { "device" }, { "host", "pinned", "device", "managed" } }

-- These compile, disassemble or print much, so they get fewer calls.
local SLOW = {
  ["cuda.Program"] = true,
  ["cuda.kernel"] = true,
  ["cuda.help"] = true,
  ["Kernel:sass"] = true,
  ["Program:sizeof"] = true,
}

local ODDS_OF_INTERFERENCE = 12

local function described(value, depth)
  if type(value) ~= "table" or depth > 3 then
    return core.describe(value)
  end
  local parts = {}
  for key, item in next, value do
    parts[#parts + 1] = ("%s = %s"):format(tostring(key):sub(1, 20), described(item, depth + 1))
  end
  return "{ " .. table.concat(parts, ", ") .. " }"
end

local Run = {}
Run.__index = Run

local function is_deliberate(problem)
  return workloads.is_placed(problem)
    or type(problem) == "string" and problem:find "^attempt to yield"
end

function Run:judge(name, arguments, ok, outcome)
  if ok then
    self.results, self.succeeded[name] = self.results + 1, true
  elseif is_deliberate(outcome) then
    self.errors = self.errors + 1
  elseif not self.faults[tostring(outcome)] then
    self.faults[tostring(outcome)] = ("%s %s"):format(name, described(arguments, 0))
  end
end

local function call(action, arguments)
  local result = action(table.unpack(arguments, 1, arguments.n))
  return result -- a tail call would leave no line for the error
end

function Run:attempt(target, arguments)
  if SLOW[target.name] and math.random(8) > 1 then
    return
  end
  if IS_TRACED then
    io.stderr:write(target.name, " ", described(arguments, 0), "\n")
  end
  local ok, outcome = pcall(call, target.action, arguments)
  self:judge(target.name, arguments, ok, outcome)
  if ok and target.key == "to_dlpack" then
    self.exports[#self.exports + 1] = outcome
  elseif ok and math.random(4) == 1 then
    self.values:adopt(outcome)
  end
end

-- Each of these calls `work` in a state that changes what the module's functions do.
local SETTINGS = {
  function(work)
    local stream <close> = cuda.Stream()
    stream:capture(work)
  end,
  function(work)
    local stream <close> = cuda.Stream()
    stream:capture(function()
      cuda.loop_while(cuda.device_array("bool", 1), work)
    end)
  end,
  function(work, values)
    cuda.fuse(function()
      values.objects.Array[math.random(3)] = cuda.device_array("float32", 4, 4) + 1
      work()
    end)()
  end,
  function(work, values)
    values:object("Communicator"):group(work)
  end,
  function(work)
    cuda.Stream({ multiprocessors = 8 }):run(work)
  end,
  function(work)
    cuda.Device(1).default_stream:run(work)
  end,
  function(work)
    cuda.profile(work)
  end,
  function(work)
    require("cuda.testing").check_races(work)
  end,
  function(work)
    cuda.bench(work, { runs = 1, warmup = 0 })
  end,
  function(work)
    local thread = coroutine.create(work)
    coroutine.resume(thread)
    if math.random(2) == 1 and coroutine.status(thread) == "suspended" then
      coroutine.resume(thread)
    end
    local closed, problem = coroutine.close(thread)
    return closed or error(problem, 0)
  end,
}

-- Puts back what a call may have changed for the rest of the process.
function Run:tidy()
  cuda.Device(0):set_current()
  for i = #self.exports, 1, -1 do
    cuda.from_dlpack(table.remove(self.exports, i)):close() -- an export lasts until a consumer ends it
  end
end

-- Calls each target once, by its declared types.
function Run:call_each()
  for i, target in ipairs(self.targets) do
    self.values.kinds = i % 16 == 1 and KINDS[math.random(#KINDS)] or self.values.kinds
    local function work()
      self:attempt(target, self.values:arguments(target))
    end
    if math.random(8) == 1 then
      self:judge(
        "around " .. target.name,
        {},
        pcall(SETTINGS[math.random(#SETTINGS)], work, self.values)
      )
    else
      work()
    end
    self:tidy()
  end
end

local function has_address(arguments)
  return type(arguments[1]) == "userdata" and not getmetatable(arguments[1])
end

-- Ahead of some of a workload's calls, makes that call with one value changed, or any other
-- call on the workload's objects. The workload may then fail, but only with a deliberate error.
function Run:disturb_workloads()
  function self.interfere(target, arguments)
    for i = 1, arguments.n do
      self.values:adopt(arguments[i])
    end
    if math.random(ODDS_OF_INTERFERENCE) > 1 or has_address(arguments) then
      return
    elseif math.random(3) > 1 then
      return self:attempt(target, self.values:varied(arguments))
    end
    local other = self.targets[math.random(#self.targets)]
    self:attempt(other, self.values:arguments(other))
  end
  for _, workload in ipairs(workloads.chosen()) do
    self:judge(workload.name, {}, pcall(workload.run, self.case))
    self:tidy()
  end
  self.interfere = nil
end

-- Most new calls of array math on the device need a kernel, and compiling all of those would take minutes.
local function ration_compiles(odds)
  local generated = program.generated
  function program.generated(...)
    if math.random(odds) > 1 then
      error "not compiled, to save time"
    end
    return generated(...)
  end
end

-- One in `compile_odds` of the kernels that the module writes is compiled.
-- The result has counts of `results` and `errors`, the set of names that `succeeded`, and `faults`: a
-- call for each message.
function abuse.start(seed, compile_odds)
  math.randomseed(seed)
  support.fake.set_capacity(1 << 30) -- a range between two of the numbers could fit a larger card
  local run = setmetatable({
    case = workloads.case { folder = ".", is_disturbed = true },
    values = new_values(),
    results = 0,
    errors = 0,
    succeeded = {},
    faults = {},
    exports = {},
  }, Run)
  run:disturb_workloads() -- only warms up, as an operator replaces itself at its first call
  ration_compiles(compile_odds)
  run.targets = targets.list()
  targets.intercept(run.targets, function(...)
    return run.interfere and run.interfere(...)
  end)
  return run
end

return abuse
