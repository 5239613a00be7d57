-- The kit with strided views, complex numbers and 8-bit floats.
local cuda = require "cuda"
local support = require "spec.support"
local testing = require "cuda.testing"
local host, refuses = cuda.host_array, support.refuses

local NAN, INF = 0 / 0, math.huge

local function fails(parts, name, ...)
  local ok, problem = pcall(assert[name], ...)
  assert.is_false(ok)
  support.contains(problem, table.unpack(parts))
end

local function z(re, im)
  return { re = re, im = im }
end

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

describe("testing.random", function()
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
      local values = testing.random(dtype, { shape = 500 }):to_table()
      table.sort(values)
      assert.same({ 0, most }, { values[1], values[500] })
      refuses("not a finite range of " .. dtype, testing.random, dtype, { shape = 1, high = 1e5 })
    end
  end)
end)

describe("#device a guarded array", function()
  for _, dtype in ipairs { "float8_e4m3", "float8_e5m2", "complex64", "complex128" } do
    it("of " .. dtype .. " holds NaN, and shows a write past its end", function()
      local a = testing.guarded(dtype, 3)
      assert.array_near({ NAN, NAN, NAN }, a, { equal_nan = true })
      fails({ "3 of 3 elements never written", "The poison is nan" }, "fully_written", a)
      assert.fully_written(a:fill(1))
      assert.intact(a)
      support.slow_copy(a, cuda.device_array(dtype, { 1, 2, 3, 4 }))
      fails({ "1 element written past the end", "0 to 2:\n  offset 3 holds 4" }, "intact", a)
    end)
  end

  it("shows a complex element of which one part was written", function()
    local a = testing.guarded("complex64", { shape = 2, poison = 7 })
    a:real():fill(1)
    assert.fully_written(a:real())
    assert.intact(a:real())
    a:imag()[1] = 2
    fails({ "1 of 2 elements never written: [2]" }, "fully_written", a)
    fails({ "offset 1 holds 2" }, "intact", a:real())
    fails({ "1 element written outside the view", "offset 1 holds 1+7i" }, "intact", a:slice(1, 1))
  end)

  it("takes its values from a view, or converts them", function()
    local turned = host("int8", { { 1, 2 }, { 3, 4 } }):transpose()
    assert.array_equal(turned, testing.guarded(turned))
    assert.array_equal(turned, testing.guarded("complex128", turned))
  end)

  it("is known by any view, even once it is closed itself", function()
    local whole = testing.guarded("float32", 3, 4)
    local block, gap = whole[{ { 3, 1, -1 }, { 1, 3 } }]:transpose(), whole[{ {}, 4 }]
    whole:close()
    support.collect()
    block[{ { 1, 2 } }] = 1
    fails({ "3 of 9 elements never written: [3, 1], [3, 2], [3, 3]" }, "fully_written", block)
    assert.fully_written(block:fill(1))
    assert.intact(block)
    gap[2] = 5
    fails({ "1 element written outside the view", "0 to 11:\n  offset 7 holds 5" }, "intact", block)
    fails({ "9 elements written outside the view" }, "intact", gap:broadcast_to(4, 3))
  end)

  it("refuses what its guards cannot tell", function()
    local a = testing.guarded("int32", { { 1, 2 }, { 3, 4 } })
    assert.intact(a:transpose())
    fails({ "part of an array that began with values" }, "intact", a[{ 1 }])
    fails({ "a view as uint8", "4 bytes each" }, "intact", a:view "uint8")
    fails({ "an array that testing.guarded returned" }, "intact", a:clone())
  end)
end)
