--- cuda.WorkQueue.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"

---@param options table?
---@return cuda.WorkQueue
return function(options)
  local hardware = check.options(options, "WorkQueue", { hardware = check.boolean }).hardware
    == true
  local device = hardware and core.Device()
  if device and device.compute_capability < { 10, 0 } then
    errors.raise(
      "WorkQueue: hardware = true needs sm_100, and %s is %s; leave it out to steal work in software",
      device.name,
      device.arch
    )
  end
  return core.work_queue(hardware)
end
