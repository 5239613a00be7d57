local cuda = require "cuda"
local support = require "spec.support"
local refuses = support.refuses

describe("#device cuda.tune", function()
  local function work(candidate)
    for _ = 1, candidate.launches do
      support.delayed_copy()(
        { grid = 1, cluster = candidate.cluster, block = 1 },
        cuda.null,
        cuda.null,
        0,
        200
      )
    end
  end

  it("picks the fastest, and passes over refused launches", function()
    local candidates = {
      { launches = 5, cluster = 2 },
      { launches = 1, cluster = 32 },
      { launches = 1, cluster = 4 },
    }
    local best, results = cuda.tune(candidates, work, { runs = 3 })
    assert.equal(candidates[3], best)
    assert.matches(
      "ms  {cluster = 4, launches = 1}.*\n.*cluster = 2.*\n%s*refused  {cluster = 32, launches = 1}: .*at most 16",
      tostring(results)
    )
  end)

  it("does not hide other errors, or that nothing could run", function()
    assert.error_matches(function()
      cuda.tune({ { cluster = 2 } }, work)
    end, "'for' limit")
    refuses(
      { "every candidate was refused", "at most 16" },
      cuda.tune,
      { { launches = 1, cluster = 32 } },
      work
    )
    refuses("no candidates", cuda.tune, {}, work)
  end)

  it("raises a user's error that follows a caught refusal", function()
    local ok, problem = pcall(cuda.tune, { 1, 2 }, function(candidate)
      if candidate == 1 then
        assert.is_false((pcall(work, { launches = 1, cluster = 32 })))
        error("my own", 0)
      end
    end)
    assert.same({ false, "my own" }, { ok, problem })
  end)
end)

describe("#fake cuda.tune", function()
  it("raises a failure of the driver in a launch", function()
    local tuned = cuda.kernel "__global__ void tuned() {}"
    support.fake.fail(1, support.RESULT.UNKNOWN, "cuLaunchKernelEx")
    refuses("CUDA_ERROR_UNKNOWN", cuda.tune, { 1, 2 }, function(grid)
      tuned { grid = grid, block = 1 }
    end)
  end)
end)
