local cuda = require "cuda"
local support = require "spec.support"
require "cuda.testing"

local refuses = support.refuses

local WORD, SEED = 0xffffffff, 0x299f31d0a4093822

-- Written from the paper, and checked below against its authors' known answers.
local function philox(counter, seed)
  local a, b, c, d = table.unpack(counter)
  for round = 0, 9 do
    local first, second = 0xd2511f53 * a, 0xcd9e8d57 * c
    a, c =
      second >> 32 ~ b ~ seed + round * 0x9e3779b9,
      first >> 32 ~ d ~ (seed >> 32) + round * 0xbb67ae85
    a, b, c, d = a & WORD, second & WORD, c & WORD, first & WORD
  end
  return { a, b, c, d }
end

local function block(number)
  return philox({ number & WORD, number >> 32, 0, 0 }, SEED)
end

-- Pearson's statistic for equally likely bins, in standard deviations from what chance gives.
local function unevenness(bin_numbers, bins)
  local counts = cuda.host_array("float64", bins)
  counts:scatter_add(bin_numbers:floor():astype "int64", 1, { base = 0 })
  local expected = #bin_numbers / bins
  local sum = ((counts - expected) ^ 2):sum() / expected
  return math.abs(sum - (bins - 1)) / math.sqrt(2 * (bins - 1))
end

-- The values, from 0 to 1, fill the bins evenly, and pairs of neighbours fill a grid of 8 by 8.
local function assert_even(values, bins)
  assert.is_true(4 > unevenness(values * bins, bins))
  assert.is_true(4 > unevenness(values * 8 // 1 * 8 + values:roll(-1) * 8, 64))
end

describe("the specs' Philox4x32-10", function()
  it("gives the known answers of Random123", function()
    assert.same({ 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 }, philox({ 0, 0, 0, 0 }, 0))
    assert.same(
      { 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd },
      philox({ WORD, WORD, WORD, WORD }, -1)
    )
    assert.same(
      { 0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1 },
      philox({ 0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344 }, SEED)
    )
  end)
end)

for kind, tag in pairs { host = "", device = "#gpu " } do
  local function generator(seed)
    return cuda.Random(seed or SEED, { kind = kind })
  end

  describe(tag .. "a Random on the " .. kind, function()
    it("gives Philox's first known answer", function()
      assert.equal(0x9b00dbd8bc57ac4c, generator(0):integers(0, -1, 1, { dtype = "uint64" })[1])
      assert.equal(0x6627e8 / 2 ^ 24, generator(0):uniform("float32", 1)[1])
    end)

    it("makes floats of the blocks' leading bits, and starts each call at a new block", function()
      local random, first = generator(), 0
      for dtype, precision in pairs { float32 = 24, float16 = 11, bfloat16 = 8 } do
        local expected = {}
        for i = 0, 4998 do
          expected[i + 1] = (block(first + i // 4)[i % 4 + 1] >> 32 - precision) / 2 ^ precision
        end
        assert.same(expected, random:uniform(dtype, 4999):to_table())
        first = first + 1250
      end
      local words = block(first + 1)
      assert.equal((words[2] << 21 | words[1] >> 11) / 2 ^ 53, random:uniform("float64", 3)[3])
    end)

    it("counts blocks past 2^32", function()
      local random = generator()
      require("cuda.core").reserve_blocks(random, WORD)
      assert.equal((block(1 << 32)[1] >> 8) / 2 ^ 24, random:uniform("float32", 5)[5])
    end)

    it("scales all 128 bits to a range of integers", function()
      local values = generator():integers(0, math.maxinteger - 1, 200):to_table()
      for i, value in ipairs(values) do
        local words = block(i - 1) -- (2^63 - 1) * x is x shifted, less x
        local upper, lower = words[4] << 32 | words[3], words[2] << 32 | words[1]
        local borrows = math.ult(upper << 63 | lower >> 1, upper)
        assert.equal((upper >> 1) - (borrows and 1 or 0), value)
      end
    end)

    it("spreads uniform numbers evenly, alone and in pairs", function()
      for _, dtype in ipairs { "bfloat16", "float32", "float64" } do
        assert_even(cuda.host_array("float64", generator():uniform(dtype, 40000)), 64)
      end
    end)

    it("spreads normal numbers by the error function, alone and in pairs", function()
      for _, dtype in ipairs { "float32", "float64" } do
        local values = cuda.host_array("float64", generator():normal(dtype, 40000))
        assert_even((1 + (values / math.sqrt(2)):erf()) / 2, 200)
      end
    end)

    it("spreads integers evenly, with both ends included", function()
      local values = generator():integers(-20, 20, 40000, { dtype = "int8" })
      assert.is_true(4 > unevenness(cuda.host_array(values) + 20, 41))
      assert.same({ 7, 7 }, generator():integers(7, 7, 2):to_table())
    end)

    it("takes dimensions as the constructors do", function()
      local random = generator()
      assert.same({ 2, 3 }, random:uniform("float32", 2, 3).shape)
      assert.same({}, random:normal("float32", { shape = {} }).shape)
      assert.same({ 0, 2 }, random:normal("float32", 0, 2).shape)
      local dice = random:integers(1, 6, { shape = { 4, 1 }, dtype = "int8" })
      assert.same({ kind, "int8", { 4, 1 } }, { dice.kind, dice.dtype, dice.shape })
    end)
  end)
end

describe("a Random", function()
  local random = cuda.Random(7, { kind = "host" })

  it("prints its seed and kind", function()
    assert.equal('Random {kind = "host", seed = 7}', tostring(random))
  end)

  it("refuses what has no meaning", function()
    refuses("Random: seed: expected an integer", cuda.Random)
    refuses("unknown option 'dtype'", cuda.Random, 1, { dtype = "float32" })
    refuses("call methods with ':'", random.uniform, "float32", 3)
    refuses("uniform: dtype: expected a string, got 3", random.uniform, random, 3)
    refuses("or float64, got int32", random.normal, random, "int32", 3)
    refuses("expected dimensions", random.normal, random, "float32")
    refuses("{ shape = ... }", random.normal, random, "float32", { 2, 3 })
    refuses("not both", random.normal, random, "float32", 2, { shape = 2 })
    refuses("low, 3, is above high, 2", random.integers, random, 3, 2, 1)
    refuses({ "high", "256", "uint8" }, random.integers, random, 0, 256, 1, { dtype = "uint8" })
    refuses(
      "an integer dtype, got float32",
      random.integers,
      random,
      0,
      1,
      1,
      { dtype = "float32" }
    )
  end)

  it("#device makes device arrays by default, but not in a capture", function()
    local on_device, stream = cuda.Random(1), cuda.Stream()
    assert.equal("device", on_device:normal("float16", 5).kind)
    assert.equal("pinned", cuda.Random(1, { kind = "pinned" }):integers(1, 6, 5).kind)
    refuses({ "uniform: cannot draw", "during a graph capture" }, stream.capture, stream, function()
      on_device:uniform("float32", 5)
    end)
  end)

  it("#gpu gives the host's normal numbers to within rounding, on any stream", function()
    for dtype, tolerance in pairs { float32 = 1e-5, float64 = 1e-13 } do
      local on_device = cuda.Random(3)
      local values = cuda.Stream():run(on_device.normal, on_device, dtype, 9999)
      local wanted = cuda.Random(3, { kind = "host" }):normal(dtype, 9999)
      assert.array_near(wanted, values, { rtol = 0, atol = tolerance })
    end
  end)

  it("#gpu goes on past 2^31 elements", function()
    local length = (1 << 31) + 3
    local values <close> = cuda.Random(SEED):integers(0, 255, length, { dtype = "uint8" })
    assert.equal(block(length - 1)[4] >> 24, values[length])
  end)
end)
