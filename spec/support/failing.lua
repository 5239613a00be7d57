-- Has each of the fake driver's calls fail in turn.
local assert = require "luassert"
local support = require "spec.support"

local failing = {}

-- Runs `work` with its first call failing with the result that is named, then its second, and so on
-- until a run has no call left to fail. An error must name that result, and no run may leak.
-- `after` gets what pcall gave for each run. Gives the number of runs that raised an error.
function failing.each_call(result, work, after)
  local fake, errors = support.fake, 0
  after = after or support.nothing
  after(true, work())
  local before = support.settle()
  for call = 1, math.maxinteger do
    fake.fail(call, support.RESULT[result])
    local ok, outcome = pcall(work)
    local was_reached = fake.fail(0) == 0
    if not ok then
      assert.is_true(was_reached, outcome)
      support.contains(outcome, "CUDA_ERROR_" .. result)
      errors = errors + 1
    end
    after(ok, outcome)
    assert.same(before, support.settle(), "call " .. call)
    if not was_reached then
      return errors
    end
  end
end

return failing
