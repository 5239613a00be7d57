--- What the process that testing.isolated starts does.
local core = require "cuda.core"
local format = require "cuda.support.format"

local REPORT = "/proc/self/fd/3"

--- A kernel's fault, and what it printed, show only once something waits for it.
local function finish_gpu_work()
  if core.started_driver_version() == 0 then
    return
  end
  for ordinal = 0, core.driver() - 1 do
    core.Device(ordinal):sync()
  end
end

---@param request { source: string, args: any[] }
local function run(request)
  local chunk, problem = load(request.source, "=isolated", "t")
  if not chunk then
    error(problem, 0)
  end
  chunk(table.unpack(request.args))
end

---@param request { source: string, args: any[] }
return function(request)
  assert(core.die_with_parent())
  io.stdout:setvbuf "no" -- so that output survives a kill
  _G.arg = request.args
  local report <close> = assert(io.open(REPORT, "wb"))
  local exit = os.exit
  local function fail_on_fault()
    local finished, fault = pcall(finish_gpu_work)
    if not finished then
      report:write(format.cause(fault)):flush()
      exit(false, true)
    end
  end
  -- Leaving early must not hide a fault.
  rawset(os, "exit", function(status, close)
    if status == nil or status == true or status == 0 then
      fail_on_fault()
    end
    exit(status, close)
  end)
  local ran, problem = pcall(run, request)
  if not ran then
    report:write(tostring(problem)):flush()
    pcall(finish_gpu_work)
    exit(false, true)
  end
  fail_on_fault()
end
