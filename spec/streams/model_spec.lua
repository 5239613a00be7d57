local model = require "spec.support.model"
local support = require "spec.support"
local fake = support.fake

describe("#device a random sequence", function()
  it("gives the model's bytes, and leaks nothing", function()
    local before = model.baseline()
    for seed = 1, tonumber(os.getenv "SPEC_SEEDS") or fake and 25 or 15 do
      assert.is_true(model.play(seed, 1000) > 50)
      local after = support.settle()
      if fake then -- only it can count what is alive
        assert.same(before, after, "seed " .. seed)
      end
    end
  end)
end)

describe("#fake a random sequence", function()
  it("does so with a full collection at every allocation", function()
    -- Outside busted, the heap is small enough for that to be quick.
    local output = support.run [[
      local model = require "spec.support.model"
      local before = model.baseline().allocations
      local cycles = support.collect_at_every_allocation()
      local reads = model.play(1000, 600)
      print(reads > 20, cycles() > 2000, support.settle().allocations == before)]]
    assert.equal("true\ttrue\ttrue\n", output)
  end)
end)
