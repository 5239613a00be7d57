local scripts = require "spec.support.abuse.scripts"

local SCRIPT = [[
  local run = require("spec.support.abuse").start(%d, %d)
  for _ = 1, %d do
    for _ = 1, 5 do
      run:call_each()
    end
    run:disturb_workloads()
  end
  run:recover()
  for problem, call in pairs(run.faults) do
    io.write(call, ": ", problem, "\n")
  end
  io.write(run.results, " ", run.errors)]]

describe("#fake every public function and method", function()
  it(
    "answers wrong and extreme arguments with a result, or an error at the caller's line",
    function()
      for seed = 1, tonumber(os.getenv "SPEC_SEEDS") or 1 do
        local output = scripts.run(SCRIPT:format(seed, seed == 1 and 1000 or 20, 10))
        local results, errors = output:match "^(%d+) (%d+)$"
        assert(results, ("seed %d:\n%s"):format(seed, output))
        assert.is_true(tonumber(results) > 5000 and tonumber(errors) > 5000, output)
      end
    end
  )
end)
