local support = require "spec.support"
local testing = require "cuda.testing"
local refuses = support.refuses

local function ends(dtype, low, high)
  local values = testing.random(dtype, { shape = 5000, low = low, high = high }):astype "float64"
  return { values:min(), values:max() }
end

describe("testing.random", function()
  it("repeats for a seed, on every machine", function()
    assert.equal(0xe220a8397b1dcdaf, testing.random("uint64", { shape = 1 })[1])
    local function make(seed)
      return testing.random("float32", { shape = { 4, 5 }, seed = seed })
    end
    assert.same({ 4, 5 }, make(1).shape)
    assert.array_equal(make(1), make(1))
    assert.is_not.array_equal(make(1), make(2))
  end)

  it("covers its range and no more", function()
    assert.same({ -128, 127 }, ends "int8")
    assert.same({ -2, 3 }, ends("int64", -2, 3))
    assert.same({ 0, 255 / 256 }, ends "bfloat16")
    assert.array_near({ -1, 3 }, ends("float64", -1, 3), { atol = 0.01 })
    refuses("shape is missing", testing.random, "int8", {})
    refuses("low is above high", testing.random, "int8", { shape = 1, low = 2, high = 1 })
    refuses("not a finite range of float16", testing.random, "float16", { shape = 1, high = 1e5 })
    refuses("from -128 to 127", testing.random, "int8", { shape = 1, high = 128 })
  end)

  it("draws each part of a complex number as it does a float", function()
    for dtype, part in pairs { complex64 = "float32", complex128 = "float64" } do
      local floats = testing.random(part, { shape = 600, seed = 3, low = -2 })
      assert.array_equal(
        floats:view(dtype),
        testing.random(dtype, { shape = 300, seed = 3, low = -2 })
      )
    end
  end)

  it("keeps 8-bit floats below 1, and refuses a range that they cannot hold", function()
    for dtype, most in pairs { float8_e4m3 = 15 / 16, float8_e5m2 = 7 / 8 } do
      assert.same({ 0, most }, ends(dtype))
      refuses("not a finite range of " .. dtype, testing.random, dtype, { shape = 1, high = 1e5 })
    end
  end)
end)
