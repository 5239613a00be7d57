-- What array math loads, compiles and keeps.
local compiles = require "spec.support.compiles"
local cuda = require "cuda"
local files = require "cuda.support.files"
local support = require "spec.support"
local device, ints = cuda.device_array, support.ints

describe("array math", function()
  it("is not loaded until it is used", function()
    support.run [[
      local function is_loaded()
        for name in pairs(package.loaded) do
          if name:find "^cuda%.math" or name:find "^cuda%.translator" then return true end
        end
      end
      local a = cuda.host_array("int8", 2, 2):transpose():clone()
      assert(not is_loaded())
      assert((a + 1)[1] == 1 and is_loaded())]]
  end)

  it("has declarations that are those of its table of operations", function()
    local fresh = support.succeeds({ support.lua, ".ci/declarations.lua" }, support.environment())
    assert(fresh == files.read "lua/cuda/meta/elementwise.lua", "run .ci/declarations.lua again")
  end)
end)

describe("#device an elementwise kernel", function()
  it("is compiled once for any number, any array like its first, and any length", function()
    local function calls(length, number)
      return device("uint16", length):hypot(number)
    end
    assert.equal(1, compiles(calls, 1000, 2.5))
    assert.equal(0, compiles(calls, 1000, 2.5))
    assert.equal(0, compiles(calls, 1000, -7.0))
    assert.equal(0, compiles(calls, 3001, 2.5))
  end)

  it("is not needed for no elements", function()
    assert.equal(
      0,
      compiles(function()
        assert.same({ 0, 3 }, device("int16", 0, 3):cbrt().shape)
      end)
    )
  end)

  it("keeps no array alive", function()
    local watched = setmetatable({}, { __mode = "v" })
    local function calls()
      local a, out = ints("device", 77), ints("device", 77)
      watched[1], watched[2], watched[3] = a, out, a + a
      a:add(a, { out = out })
    end
    calls()
    support.collect()
    assert.is_nil(next(watched))
  end)
end)

describe("#device the temporaries of pinned operands", function()
  it("are on the device, where a capture can make them", function()
    local square, bias = cuda.pinned_array("int32", 2, 2), cuda.pinned_array("int8", 2)
    local turned, results = square:transpose(), {}
    local _ <close> = cuda.Stream():capture(function()
      results = {
        turned:cumsum { dtype = "bool" },
        turned:diff { n = 0 },
        turned:roll(1),
        square:matmul(square, { bias = bias }),
      }
    end)
    for i = 1, 4 do
      assert.equal("device", results[i].kind)
    end
  end)
end)
