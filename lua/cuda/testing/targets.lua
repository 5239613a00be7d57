--- One test of a kernel in Lua, which runs on the GPU where there is one, and else in the simulator.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local guards = require "cuda.testing.guards"
local requirements = require "cuda.testing.requirements"

local targets = {}

--- busted loads this module anew for each file of specs, so the run's one tally is in the registry.
local TALLY = "cuda.testing.simulated"

local check_kernel = check.object "LuaKernel"

---@param is_simulated boolean
---@return cuda.Target
local function new_target(is_simulated)
  local new_array = is_simulated and core.host_array or core.device_array
  local target = { is_simulated = is_simulated, array = new_array }
  function target.guarded(...)
    return guards.guarded_by(new_array, ...)
  end
  function target.launch(kernel, ...)
    check_kernel(kernel, "launch: kernel")
    if is_simulated then
      kernel:simulate(...)
    else
      kernel(...)
      core.Device():sync() -- so that a failed check raises here, as in the simulator
    end
  end
  return setmetatable(target, { __index = errors.unknown_member("the target", target) })
end

--- busted's usual output names no test that passes, so a last line says what was only simulated.
---@param busted table
---@param reason string
local function count_simulated(busted, reason)
  local registry = debug.getregistry()
  if not registry[TALLY] then
    busted.subscribe({ "exit" }, function()
      local tests = format.count(registry[TALLY], "test")
      io.stdout:flush()
      io.stderr:write(("%s ran in the simulator, not on a GPU (%s)\n"):format(tests, reason))
      return nil, true
    end)
  end
  registry[TALLY] = (registry[TALLY] or 0) + 1
end

--- Declares a test as busted's `it` does. Its name gains "(on the GPU)" or "(in the simulator)".
---@param name string
---@param needs cuda.Needs? a GPU that falls short counts as none
---@param body fun(target: cuda.Target)
---@overload fun(name: string, body: fun(target: cuda.Target))
function targets.it(name, needs, body, ...)
  check.no_more("testing.it", ...)
  if body == nil and type(needs) ~= "table" then
    needs, body = nil, needs --[[@as function]]
  end
  check.text(name, "testing.it: name")
  check.callable(body, "testing.it: body")
  local busted = package.loaded.busted
  if not (busted and busted.it) then
    errors.raise "testing.it works only under busted; elsewhere use kernel:simulate"
  end
  local has_gpu, reason = requirements.meets(needs)
  local where = has_gpu and "on the GPU" or "in the simulator"
  local function test()
    if reason then
      requirements.check_gpu_is_optional(reason)
      count_simulated(busted, reason)
    end
    body(new_target(not has_gpu))
  end
  -- A tail call, so that busted takes the user's line for the test's.
  return busted.it(("%s (%s)"):format(name, where), test)
end

return targets
