--- Checks of a simulated kernel's numbers, in the words of the GPU.
local fail = require("cuda.simulator.scheduler").fail

local checks = {}

--- A float is taken if it is whole.
---@param value any
---@param action string as in "attempt to ACTION a nil value"
---@return integer
function checks.integer(value, action)
  if type(value) ~= "number" then
    fail(("attempt to %s a %s value"):format(action, type(value)))
  end
  return math.tointeger(value) or fail(("number %s has no integer representation"):format(value))
end

--- Checks a lane or a rank.
---@param given any
---@param what string
---@param whole string
---@param count integer
---@return integer
function checks.member(given, what, whole, count)
  local member = checks.integer(given, "use as a " .. what)
  if member < 1 or member > count then
    fail(("%s %d is out of range for a %s of %d"):format(what, member, whole, count))
  end
  return member
end

return checks
