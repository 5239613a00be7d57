local support = require "spec.support"

local ON, OFF = { LUA_CUDA_IN_PLACE = false }, { LUA_CUDA_IN_PLACE = "off" }

describe("reading arguments in place", function()
  it("is found safe on this Lua, and can be turned off", function()
    local ask = "io.write(tostring(require('cuda.core').reads_in_place))"
    assert.same({ "true", "false" }, { support.run(ask, ON), (support.run(ask, OFF)) })
  end)
end)

describe("#fake reading arguments in place", function()
  it("launches and refuses exactly as Lua's API does", function()
    local script = "require 'spec.support.awkward_launches'"
    local expected, counts = support.run(script, OFF):gmatch "[^\n]+", {}
    for line in support.run(script, ON):gmatch "[^\n]+" do
      assert.equal(expected(), line)
      local outcome = line:match "^%a+"
      counts[outcome] = (counts[outcome] or 0) + 1
    end
    assert.is_nil(expected())
    assert.is_true(counts.launched > 500 and counts.refused > 500)
  end)
end)
