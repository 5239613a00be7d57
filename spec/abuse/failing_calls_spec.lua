local scripts = require "spec.support.abuse.scripts"

local SEEDS = tonumber(os.getenv "SPEC_SEEDS") or 1

local SWEEP = [[
  math.randomseed(1)
  local case = require("spec.support.workloads").case { folder = ".", skips_host = true }
  local faults, refusals = require("spec.support.abuse.failing_calls").sweep(case, %d)
  io.write(table.concat(faults, "\n"), "\n", refusals)]]

local LOSE_DEVICE = [[
  local support = require "spec.support"
  local host = package.loadlib(support.build .. "/host.so", "luaopen_host")()
  assert(require("cuda").available())
  for seed = 1, %d do
    host.run('require("spec.support.abuse.failing_calls").lose_device(...)', seed)
    support.fake.fault(0)
  end
  io.write(support.fake.calls())]]

describe("#fake every workload", function()
  it(
    "names the failure of each call to the driver in turn, leaks nothing, and works again",
    function()
      local faults, refusals =
        scripts.run(SWEEP:format(SEEDS > 1 and 1 or 16)):match "^(.*)\n(%d+)$"
      assert.equal("", faults)
      assert.is_true(tonumber(refusals) > 2000, refusals)
    end
  )

  it("says so if the device is lost on the way, and its Lua state still closes", function()
    assert.is_true(tonumber(scripts.run(LOSE_DEVICE:format(6 * SEEDS))) > 100)
  end)
end)
