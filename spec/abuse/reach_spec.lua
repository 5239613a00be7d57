-- What no workload reaches is spared by the abuse test, the failing calls and the soak alike.
local files = require "cuda.support.files"
local scripts = require "spec.support.abuse.scripts"
local support = require "spec.support"

-- Writes the name of each function that no workload calls.
local SCRIPT = [[
  local run, called = require("spec.support.abuse").start(1, 1), {}
  function run.interfere(target)
    called[target.name] = true
  end
  run.case.is_disturbed = false
  for _, workload in ipairs(require("spec.support.workloads").all) do
    workload.run(run.case)
  end
  for _, target in ipairs(run.targets) do
    io.write(called[target.name] and "" or target.name .. " ")
  end
  for name in (%q):gmatch "%%S+" do
    io.write(require("spec.support").fake.calls(name) > 0 and "" or name .. " ")
  end
  io.write("\n", next(run.case.lacks) or "")]]

-- stylua: ignore
local EXCUSED = {
  "^%u%w+%.%l", "%.__index$", "%.__newindex$", "%.__tostring$", "%.__pairs$", -- members that only describe an object
  "%.__close$", ":close$", -- one function serves these and the collector
  "%.__l[te]$", -- they only refuse
  "^gpu%.", -- these run in kernels, which spec/translator makes at random
  "^cuda%.help$", "^Kernel:sass$", -- they only read files
  "^cuGetError", "^cuThreadExchangeStreamCaptureMode$", -- the fake driver never fails or counts these
  "^cuCtxSynchronize$", "^cuStreamGetDevice$", -- only for a C host's streams: see spec/interop
  "^cuModuleGetFunctionCount$", "^cuModuleEnumerateFunctions$", -- only for a fatbin, which needs nvcc
  "^cuGreenCtxDestroy$", -- only when the Lua state closes
}

local function driver_functions()
  local names = {}
  for name in files.read("src/cuda/driver.h"):gmatch "X%((%w+), %d+%)" do
    names[#names + 1] = "cu" .. name
  end
  assert(#names > 90, "driver.h has changed its form")
  return table.concat(names, " ")
end

local function is_excused(name)
  for _, pattern in ipairs(EXCUSED) do
    if name:find(pattern) then
      return true
    end
  end
  return false
end

describe("#fake the workloads", function()
  it(
    "give right answers, and reach every public function and every entry point of the driver",
    function()
      local names, lacking = scripts.run(SCRIPT:format(driver_functions())):match "^(.*)\n(.*)$"
      if lacking ~= "" then
        support.skip("needs " .. lacking)
      end
      local missed = {}
      for name in names:gmatch "%S+" do
        missed[#missed + 1] = not is_excused(name) and name or nil
      end
      assert.equal("", table.concat(missed, " "), "add these to spec/support/workloads")
    end
  )
end)
