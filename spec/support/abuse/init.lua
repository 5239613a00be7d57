-- Calls all that the module offers with wrong and extreme values. Anything but a result, or an error
-- that is placed at the call, is a fault. Run it in a scratch folder, on the fake driver.
-- With ABUSE_TRACE set it writes each call to standard error first, to find a crash or a hang.
local core = require "cuda.core"
local cuda = require "cuda"
local new_values = require "spec.support.abuse.values"
local program = require "cuda.kernels.program"
local settings = require "spec.support.abuse.settings"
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

local LASTING_STREAMS = 2 -- a device's default stream, and its service stream
local ODDS_OF_INTERFERENCE, ODDS_OF_CLOSING = 12, 16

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
    self.results = self.results + 1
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

-- Any allocation can run a finalizer. This one closes an argument at the first allocation after a
-- random inner call: a restarted collector steps at once, and a generational step finalizes.
local function call_while_closing(action, arguments)
  local victim, calls_left =
    arguments[math.random(arguments.n + 1)], math.random(1 << math.random(8))
  local finalizer = {
    __gc = function()
      pcall(function()
        victim:close()
        cuda.Device():trim()
      end)
    end,
  }
  if type(victim) ~= "userdata" or io.type(victim) then
    return call(action, arguments)
  end
  local _ <close> = setmetatable({}, {
    __close = function()
      debug.sethook()
      victim = nil -- the finalizer may not have run yet
    end,
  })
  debug.sethook(function()
    calls_left = calls_left - 1
    if calls_left == 0 then
      setmetatable({}, finalizer)
      collectgarbage "restart"
    end
  end, "c")
  return call(action, arguments)
end

function Run:attempt(target, arguments, closes)
  if SLOW[target.name] and math.random(8) > 1 then
    return
  end
  if IS_TRACED then
    io.stderr:write(target.name, " ", described(arguments, 0), "\n")
  end
  closes = closes or math.random(ODDS_OF_CLOSING) == 1
  local ok, outcome = pcall(closes and call_while_closing or call, target.action, arguments)
  self:judge(target.name, arguments, ok, outcome)
  if ok and target.key == "to_dlpack" then
    self.exports[#self.exports + 1] = outcome
  elseif ok and math.random(4) == 1 then
    self.values:adopt(outcome)
  end
end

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
        pcall(settings[math.random(#settings)], work, self.values)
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

-- Ahead of some of a workload's calls, makes that call with one value changed or closed, or any other
-- call on the workload's objects. The workload may then fail, but only with a deliberate error.
function Run:disturb_workloads()
  function self.interfere(target, arguments)
    for i = 1, arguments.n do
      self.values:adopt(arguments[i])
    end
    if math.random(ODDS_OF_INTERFERENCE) > 1 or has_address(arguments) then
      return
    elseif math.random(8) == 1 then
      return self:attempt(target, arguments, true)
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

-- After all that, every workload must give right answers again, and leave no stream or graph behind.
function Run:recover()
  self.values, self.case.world, self.case.is_disturbed = new_values(), nil, false
  self.compile_odds = 1
  support.collect()
  for ordinal = 0, cuda.device_count() - 1 do
    repeat -- each raises one failed check
      local is_sound, problem = pcall(cuda.Device(ordinal).sync, cuda.Device(ordinal))
    until is_sound or cuda.error_kind(problem) ~= "kernel"
    cuda.Device(ordinal):trim()
  end
  for _, workload in ipairs(workloads.chosen()) do
    local ok, problem = pcall(workload.run, self.case)
    self.faults[tostring(problem)] = not ok and workload.name .. ", undisturbed" or nil
  end
  local live = support.settle()
  if live.graphs > 0 or live.streams > LASTING_STREAMS * cuda.device_count() then
    self.faults[("%d graphs and %d streams are left"):format(live.graphs, live.streams)] = "the run"
  end
end

-- Most new calls of array math on the device need a kernel, and compiling all of those would take minutes.
function Run:ration_compiles(odds)
  self.compile_odds = odds
  local generated = program.generated
  function program.generated(...)
    if math.random(self.compile_odds) > 1 then
      error "not compiled, to save time"
    end
    return generated(...)
  end
end

-- One in `compile_odds` of the kernels that the module writes is compiled.
-- The result has counts of `results` and `errors`, and `faults`: a call for each message.
function abuse.start(seed, compile_odds)
  math.randomseed(seed)
  collectgarbage "generational"
  support.fake.set_capacity(1 << 30) -- a range between two of the numbers could fit a larger card
  local run = setmetatable({
    case = workloads.case { folder = ".", is_disturbed = true },
    values = new_values(),
    results = 0,
    errors = 0,
    faults = {},
    exports = {},
  }, Run)
  run:disturb_workloads() -- only warms up, as an operator replaces itself at its first call
  run:ration_compiles(compile_odds)
  run.targets = targets.list()
  targets.intercept(run.targets, function(...)
    return run.interfere and run.interfere(...)
  end)
  return run
end

return abuse
