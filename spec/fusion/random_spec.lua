local cuda = require "cuda"
local run = require "spec.support.fused_programs"
require "cuda.testing"

local SEEDS = tonumber(os.getenv "SPEC_SEEDS") or 1

local function scoped(work)
  return function()
    return cuda.scope(work)
  end
end

local function compare(seed, is_captured, compare_arrays)
  local expected, actual = run(seed, scoped, is_captured), run(seed, cuda.fuse, is_captured)
  assert.equal(#expected, #actual)
  for i, wanted in ipairs(expected) do
    if type(wanted) == "userdata" then
      assert.same({ wanted.dtype, wanted.shape }, { actual[i].dtype, actual[i].shape })
    end
    compare_arrays(wanted, actual[i], ("seed %d, item %d"):format(seed, i))
  end
end

local function by_value(wanted, found, message)
  if type(wanted) == "userdata" then
    assert.array_equal(cuda.host_array(wanted), cuda.host_array(found), message)
  else
    assert.equal(wanted, found, message)
  end
end

describe("a random fused function", function()
  for seed = 1, 3 * SEEDS do
    it("#fake gives arrays of the same types, which can be read, seed " .. seed, function()
      compare(seed, seed % 3 == 0, function(wanted, found)
        if type(wanted) == "userdata" then
          assert.equal(wanted.nbytes, #found:to_bytes())
        end
      end)
    end)
  end

  for seed = 1, 30 * SEEDS do
    local is_captured = seed % 3 == 0
    local place = is_captured and " in a capture" or ""
    it(("#gpu gives the same values%s, seed %d"):format(place, seed), function()
      compare(seed, is_captured, by_value)
    end)
  end
end)
