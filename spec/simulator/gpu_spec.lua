local core = require "cuda.core"
local gpu = require("cuda").gpu
local refuses = require("spec.support").refuses

describe("cuda.gpu outside a kernel", function()
  it("computes each function on floats", function()
    local e = math.exp(1)
    -- stylua: ignore
    local cases = {
      sinh = { (e - 1 / e) / 2, 1 }, cosh = { (e + 1 / e) / 2, 1 }, tanh = { 0.6, math.log(2) },
      asinh = { math.log(2), 0.75 }, acosh = { math.log(2), 1.25 }, atanh = { math.log(2), 0.6 },
      erf = { 0.8427007929497149, 1 }, erfc = { 0.15729920705028513, 1 },
      exp2 = { 8, 3 }, expm1 = { 1e-20, 1e-20 }, log1p = { 1e-20, 1e-20 },
      log2 = { 3, 8 }, log10 = { 2, 100 }, cbrt = { -3, -27 }, rsqrt = { 0.5, 4 },
      hypot = { 5e200, 3e200, 4e200 }, gamma = { 24, 5 }, lgamma = { math.log(24), 5 },
      copysign = { -2, 2, -0.0 }, nextafter = { 2 ^ -1074, 0, 1 }, round = { 2, 2.5 },
      trunc = { -2, -2.7 }, fma = { -2 ^ -60, 1 + 2 ^ -30, 1 - 2 ^ -30, -1 },
    }
    for name, info in pairs(core.float_functions) do
      if not info.is_test then
        local expected = cases[name][1]
        local actual = gpu[name](table.unpack(cases[name], 2))
        assert.equal(#cases[name] - 1, info.arity, name)
        assert.equal("float", math.type(actual), name)
        assert.near(expected, actual, math.abs(expected) * 1e-14, name)
      end
    end
  end)

  it("tests floats", function()
    local function tests(x)
      return { gpu.isnan(x), gpu.isinf(x), gpu.isfinite(x), gpu.signbit(x) }
    end
    assert.same({ true, false, false, false }, tests(gpu.copysign(0 / 0, 1)))
    assert.same({ false, true, false, true }, tests(-math.huge))
    assert.same({ false, false, true, true }, tests(-0.0))
  end)

  it("converts numbers", function()
    assert.same({ 16777216.0 }, { gpu.float32(16777217) })
    assert.equal(math.huge, gpu.float32(1e300))
    assert.equal("float", math.type(gpu.float64(3)))
    assert.is_true(gpu.signbit(gpu.float64(-0.0)))
  end)

  it("refuses what is not a number, a name that it lacks, and what needs a thread", function()
    refuses("gpu.hypot: expected a number", gpu.hypot, 1)
    refuses("gpu.float32: expected a number", gpu.float32, "1")
    refuses("gpu.index works only inside a kernel", gpu.index)
    refuses("did you mean 'sync'", function()
      return gpu.synk
    end)
  end)
end)
