local cuda = require "cuda"
local fails = require "spec.support.kit_failure"
local support = require "spec.support"
local testing = require "cuda.testing"
local host, refuses = cuda.host_array, support.refuses

local NAN, INF = 0 / 0, math.huge

local function z(re, im)
  return { re = re, im = im }
end

describe("array_equal", function()
  it("takes arrays of any dtype and tables, on either side", function()
    assert.array_equal({ { 1, 2 }, { 3, 4 } }, host("int8", { { 1, 2 }, { 3, 4 } }))
    assert.array_equals(host("float32", { 0.1 }), { 0.1 })
    assert.array_equal(host("float16", { 3 }), host("uint64", { 3 }))
    assert.array_equal({ true, false }, host("bool", { true, false }))
    assert.array_equal({ 2, 3 }, host("int8", 2, 3).shape)
    assert.array_equal({}, host("float32", 0))
    assert.is_not.array_equal({ 1 }, { 1.5 })
    fails({ "Expected the arrays to differ." }, "is_not_array_equal", { 1 }, { 1 })
  end)

  it("leaves its arguments open", function()
    local a = host("int8", { 1 })
    assert.array_equal(a, a)
    assert.equal(1, a[1])
  end)

  it("shows the count, the first few by dimension, the last and the worst", function()
    local actual = host("int32", 3, 1000)
    actual:slice(2, 2):fill(1)
    actual:set(3, 999, -7)
    fails({
      "my note\n1001 of 3000 elements differ:\n  [2, 1] expected 0, got 1\n",
      "  [2, 5] expected 0, got 1\n  and 996 more, the last at [3, 999]\n",
      "Worst: [3, 999] expected 0, got -7 (off by 7)",
    }, "array_equal", host("int32", 3, 1000), actual, "my note")
  end)

  it("tells shapes apart, and booleans from numbers", function()
    fails({ "Expected shape {4}, got {2, 2}" }, "array_equal", { 0, 0, 0, 0 }, host("int8", 2, 2))
    fails({ "Expected numbers, got booleans" }, "array_equal", { 0 }, host("bool", 1))
  end)

  it("is exact for 64-bit integers, and shows the last digit of a float", function()
    local big = 1 << 62
    fails({ "got 4611686018427387905 (off by 1)" }, "array_equal", { big }, { big + 1 })
    fails({ "off by 1)" }, "array_near", host("float64", { big }), { big + 1 }, { rtol = 0 })
    fails(
      { "-1, got 18446744073709551615" },
      "array_equal",
      host("int64", { -1 }),
      host("uint64", { -1 })
    )
    assert.array_equal({ -1 }, host("uint64", { -1 }))
    fails({ "expected 1, got 1.0000001" }, "array_equal", { 1 }, host("float32", { 1 + 2 ^ -23 }))
    fails({ "expected 300, got 44" }, "array_equal", { 300 }, host("uint8", { 44 }))
    fails({ "beyond 2^53" }, "array_equal", { big + 1, 0.5 }, { big, 0.5 })
  end)

  it("never rounds a table's number to an infinity", function()
    for dtype, large in pairs {
      float8_e5m2 = 70000,
      float16 = 70000,
      bfloat16 = 1e39,
      float32 = -1e39,
    } do
      local actual = host(dtype, { 0.1, large })
      fails({ "expected: [2] is", "overflows " .. dtype }, "array_equal", { 0.1, large }, actual)
      assert.array_equal({ 0.1, large * INF }, actual)
    end
  end)

  it("passes over nothing that a table holds", function()
    fails({ "the key", "x" }, "array_equal", { { x = 1 } }, { { x = 2 } })
    fails({ "a hole", "index 4" }, "array_near", { 1, 2, [4] = 4 }, host("int8", { 1, 2 }))
    fails({ "values[1]: the table has an index 0" }, "array_equal", { { [0] = 7, 1 } }, { { 1 } })
    refuses("values: the table has an index 0", host, "int8", { [0] = 7, 1 })
    local proxy = setmetatable({}, {
      __len = function()
        return 1
      end,
    })
    fails({ "come from its metatable" }, "array_equal", proxy, {})
    assert.array_equal(table.pack(1, 2), { 1, 2 })
  end)

  it("keeps the text of assert.message", function()
    local _, problem = pcall(function()
      assert.message("my note").array_equal({ 1 }, { 2 })
    end)
    support.contains(problem, "my note\n1 of 1 element differs")
  end)

  it("refuses what it cannot compare, even when negated", function()
    fails({ "actual: expected an array or a table, got nil" }, "array_equal", { 1 })
    fails({ "expected: values[2]", "ragged" }, "is_not_array_equal", { { 1 }, {} }, { 1 })
    fails({ "did you mean 'rtol'" }, "array_near", { 1 }, { 1 }, { rtoll = 1 })
  end)
end)

describe("array_near", function()
  it("takes its tolerance from the less precise dtype", function()
    for dtype, rtol in pairs { float16 = 1e-3, bfloat16 = 1.6e-2, float32 = 1.3e-6, float64 = 1e-7 } do
      local actual = host(dtype, { 1024 })
      assert.array_near({ 1024 * (1 + 0.9 * rtol) }, actual)
      fails({ ("rtol = %g"):format(rtol) }, "array_near", { 1024 * (1 + 1.1 * rtol) }, actual)
    end
    fails({ "1 of 1 element differs" }, "array_near", { 1 << 40 }, { (1 << 40) + 1 })
    assert.array_near({ 10 }, host("int32", { 12 }), { atol = 2 })
  end)

  it("matches an infinity only with itself, and NaN only on request", function()
    assert.array_near({ INF, -INF, 0.0 }, { INF, -INF, -0.0 })
    fails({ "2 of 2" }, "array_near", { INF, INF }, { -INF, 1e308 }, { rtol = 1 })
    fails({ "expected nan, got nan", "equal_nan" }, "array_near", { NAN }, { NAN })
    assert.array_near({ NAN }, { NAN }, { equal_nan = true })
    fails({ "Worst: [2]" }, "array_near", { 0, 0, 0 }, { 5, NAN, 9 }, { equal_nan = true })
  end)

  it("finds one difference anywhere in a long array of any dtype", function()
    for _, dtype in ipairs { "uint8", "int32", "int64", "float16", "bfloat16", "float32", "float64" } do
      local expected = testing.random(dtype, { shape = 1000, low = 1, high = 50 })
      for _, index in ipairs { 1, 256, 257, 768, 1000 } do
        local actual = host(expected)
        assert.array_near(expected:to_table(), actual)
        actual[index] = dtype:find "float" and ({ NAN, INF, 99 })[index % 3 + 1] or 99
        fails({ "1 of 1000", ("Worst: [%d]"):format(index) }, "array_near", expected, actual)
      end
    end
  end)

  it("#device waits for the work that writes an array of any kind", function()
    for _, new in ipairs { cuda.pinned_array, cuda.device_array, cuda.managed_array } do
      local target = new("float32", 2)
      support.slow_copy(target, cuda.device_array("float32", { 1, 2 }))
      assert.array_near({ 1, 2 }, target)
    end
  end)
end)

describe("comparing", function()
  for _, kind in ipairs { "host", "pinned", "device", "managed" } do
    it((kind == "host" and "" or "#device ") .. "takes views of a " .. kind .. " array", function()
      local matrix = cuda[kind .. "_array"]("float32", { { 1, 2, 3 }, { 4, 5, 6 } })
      assert.array_equal({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, matrix:transpose())
      assert.array_near(matrix[{ 2, { 3, 1, -2 } }], { 6, 4 })
      local repeated = matrix[{ 1 }]:broadcast_to(2, 3):transpose()
      fails({ "3 of 6", "[1, 2] expected 1, got 4" }, "array_equal", repeated, matrix:transpose())
    end)
  end

  it("takes complex numbers, in arrays and tables, and real ones beside them", function()
    local waves = host("complex64", { z(0.1, 2), 3 })
    assert.array_equal({ z(0.1, 2), 3 }, waves)
    assert.array_near({ z(0.1, 2), 3 }, waves)
    assert.array_equal(host("int8", { 3 }), waves:slice(2))
    assert.array_equal({ z(3, 0) }, host("float16", { 3 }))
    fails({ "expected 0.1-2i, got 0.1+2i (off by 4)" }, "array_equal", { z(0.1, -2), 3 }, waves)
    fails({ "expected 0.1, got 0.1+2i" }, "array_equal", waves:real(), waves)
    fails({ "[1] is 0+1e+39i", "overflows complex64" }, "array_equal", { z(0, 1e39), 3 }, waves)
    fails({ "beyond 2^53" }, "array_equal", { z((1 << 62) + 1, 1) }, { z(1 << 62, 1) })
  end)

  it("measures a complex error, and the expected value, by their moduli", function()
    local expected, actual = { z(30, 40) }, host("complex128", { z(33, 36) })
    assert.array_near(expected, actual, { rtol = 0.101 })
    fails({ "off by 5)" }, "array_near", expected, actual, { rtol = 0.099 })
  end)

  it("lets no relative tolerance excuse a difference from zero, real or complex", function()
    for _, one in ipairs { 1, z(0, 1) } do
      assert.array_near({ 0, one }, { 0, one }, { rtol = INF })
      fails({ "1 of 2 elements differs" }, "array_near", { 0, one }, { one, one }, { rtol = INF })
    end
  end)

  it("matches an infinite part only with itself, and NaN only on request", function()
    assert.array_near({ z(INF, 1) }, { z(INF, 1) })
    fails({ "2 of 2" }, "array_near", { z(INF, 1), z(INF, 1) }, { z(INF, 2), z(1e308, 1) })
    fails({ "equal_nan" }, "array_near", { z(1, NAN) }, { z(1, NAN) })
    assert.array_near({ z(1, NAN) }, { z(NAN, 0) }, { equal_nan = true })
    fails({ "1 of 1" }, "array_near", { z(1, NAN) }, { z(1, 0) }, { equal_nan = true })
  end)

  it("rounds a table as an 8-bit float would, but not to its NaN", function()
    local small = host("float8_e4m3", { 0.1, 448 })
    assert.array_equal({ 0.1, 448 }, small)
    fails({ "expected 0.1, got 0.1015625" }, "array_near", { 0.1, 448 }, small)
    fails({ "[2] is 500, which overflows float8_e4m3" }, "array_equal", { 0.1, 500 }, small)
  end)
end)
