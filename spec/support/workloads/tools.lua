-- Workloads for timing, tuning, profiles and the test kit.
local cuda = require "cuda"
local lasting = require "spec.support.workloads.lasting"
local support = require "spec.support"
local testing = require "cuda.testing"

local tools = {}

local idle_kernel = lasting(cuda.kernel, "__global__ void idle() {}")

function tools.bench(case)
  local a = cuda.device_array("int32", 4)
  local timing = cuda.bench(function()
    a:fill(case.round, cuda.Device().default_stream)
  end, { runs = 2, warmup = 1, bytes = a.nbytes, flops = 1 })
  case:expect(2, #timing.samples)
  case:expect(case.round, a[4])
  tostring(timing)
end

function tools.tune(case)
  local idle = idle_kernel()
  local best, results = cuda.tune {
    space = { block = { 32, 64, 2048 } },
    setup = function(candidate)
      return function()
        idle { grid = 1, block = candidate.block }
      end
    end,
    verify = function()
      return true
    end,
    runs = 1,
    warmup = 0,
  }
  case:expect(true, best.block < 2048)
  tostring(results)
end

function tools.profile(case)
  if case:has "profiler" then
    local idle = idle_kernel()
    local profile = cuda.profile(function()
      cuda.annotate("step", idle, support.ONE)
    end)
    case:expect("kernel", profile.records[#profile.records].kind)
    case:expect("step", profile.ranges[1].name)
    tostring(profile)
    if case:has "cjson" then
      profile:save_trace(case.folder .. "/trace.json")
    end
  end
end

function tools.test_kit(case)
  testing.requires { devices = 1 }
  case:expect(false, (testing.meets { devices = 999 }))
  local random = testing.random("int32", { shape = 4, seed = case.round, low = 1, high = 9 })
  local guarded, stream = testing.guarded("int32", 4), cuda.Stream()
  testing.check_races(function()
    guarded:copy_from(random, stream)
  end)
  case:expect(random, guarded)
  if case:has "clusters" then
    case:expect(true, #testing.cluster_shapes(idle_kernel(), { block = 32 }) > 1)
  end
end

return tools
