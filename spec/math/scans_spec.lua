-- Running totals. numpy_spec.lua has their dtypes and views.
local cuda = require "cuda"
local support = require "spec.support"
require "cuda.testing"

local refuses = support.refuses

-- Composes two maps x -> scale * x + shift of 15-bit numbers, each packed in an integer. With odd
-- scales nothing is forgotten, so an element that is lost or out of order changes all that follows.
local function compose(first, second)
  local scale = second >> 15
  return ((first >> 15) * scale & 0x7fff) << 15 | (first * scale + second) & 0x7fff
end

local function map_at(i)
  return (i * 0x9e3779b97f4a7c15 >> 20) & 0x3fffffff | 0x8000
end

-- Scans along the middle axis. Each total must be the one before it, composed with its own map.
local function assert_keeps_order(kind, shape, dtype)
  local length, inner = shape[2], shape[3]
  local positions = cuda.range(1, shape[1] * length * inner, { kind = kind })
  local maps = cuda.map(map_at, positions, { dtype = "int32" }):reshape(shape)
  local totals = maps:scan(compose, { axis = 2, dtype = dtype }):reshape(-1)
  local wanted = cuda.map(function(i, earlier)
    return (i - 1) // inner % length > 0 and compose(earlier, map_at(i)) or map_at(i)
  end, positions, totals:roll(inner))
  assert.array_equal(wanted, totals, ("%s %s"):format(dtype, maps.shape))
end

for kind, tag in pairs { host = "", device = "#gpu " } do
  local new = cuda[kind .. "_array"]

  describe(tag .. "scans of " .. kind .. " arrays", function()
    it("run along an axis, or along the flat array", function()
      local a = new("int64", { { 1, 2, 3 }, { 4, 5, 6 } })
      assert.same({ 1, 3, 6, 10, 15, 21 }, a:cumsum():to_table())
      assert.array_equal({ { 1, 2, 3 }, { 5, 7, 9 } }, a:cumsum(1))
      assert.array_equal({ { 1, 2, 6 }, { 4, 20, 120 } }, a:cumprod(-1))
      assert.array_equal({ { 1, 1 }, { 1, 1 } }, a:diff())
      assert.array_equal({ { 3, 3, 3 } }, a:diff { axis = 1 })
      refuses("write { n = 2 } for the order, or { axis = 2 }", a.diff, a, 2)
    end)

    it("add 16-bit floats in float32", function()
      local ones = new("bfloat16", 1024, 2):fill(1)
      assert.equal(2048, ones:cumsum()[2048])
      assert.equal(1024, ones:cumsum(1)[2048])
    end)

    it("write to an out that is the array, or overlaps it", function()
      local a = new("int64", 3000):fill(1)
      assert.equal(a, a:cumsum { out = a })
      assert.equal(3000, a[3000])
      a:slice(1, 2998):cumsum { out = a:slice(3, 3000) }
      assert.same({ 2, 1, 2998 * 2999 // 2 }, { a[2], a[3], a[3000] })
    end)

    it("read a function's upvalues on every call", function()
      local a, limit = new("int64", { 2, 2, 2, 2 }), 5
      local function saturating(earlier, later)
        return math.min(earlier + later, limit)
      end
      assert.array_equal({ 2, 4, 5, 5 }, a:scan(saturating))
      limit = 7
      assert.array_equal({ 2, 4, 6, 7 }, a:scan(saturating, { out = a }))
    end)

    it("take a function of booleans", function()
      local parity = new("bool", { true, false, true, true }):scan(function(earlier, later)
        return earlier ~= later
      end)
      assert.same({ true, true, false, true }, parity:to_table())
    end)

    it("give the function only totals of elements, and raise its failure", function()
      local function checked_sum(earlier, later)
        assert(earlier > 0 and later > 0, "not positive")
        return earlier + later
      end
      local rows = kind == "host" and 50 or 70001
      local a = new("int64", rows, 3):fill(1)
      for axis, last in pairs { [false] = 3 * rows, rows, 3 } do
        assert.equal(last, a:scan(checked_sum, axis or nil)[#a])
      end
      a[20] = -1 << 40
      for _, axis in ipairs { false, 1, 2 } do
        support.fails("not positive", a.scan, a, checked_sum, axis or nil)
      end
    end)
  end)
end

describe("scans", function()
  it("keep the order of a function's arguments", function()
    assert_keeps_order("host", { 2, 5, 3 }, "int32")
  end)

  it("refuse what has no meaning", function()
    local a = cuda.host_array("float32", 2, 3)
    refuses("cumsum: there is no axis 3 in shape {2, 3}", a.cumsum, a, 3)
    refuses("cumsum: axis: expected an integer", a.cumsum, a, "rows")
    refuses("cumprod: unknown option 'axes'", a.cumprod, a, { axes = 1 })
    refuses("out has shape {2, 3}, and the result {6}", a.cumsum, a, { out = a })
    refuses("only for storage", a.cumsum, a:astype "float8_e4m3")
    refuses("only for storage", a.cumsum, a, { dtype = "float8_e4m3" })
    refuses("cannot hold complex64", a.cumsum, a:astype "complex64", { dtype = "float32" })
    refuses("scan: expected a function", a.scan, a, 1)
    refuses("scan: unexpected extra argument", a.scan, a, math.max, 1, 2)
    refuses("scan: there is no axis 0", a.scan, a, math.max, 0)
    refuses("diff: n: expected an integer", a.diff, a, { n = -1 })
    refuses(
      "diff: there is no axis -1 in shape {}",
      a.diff,
      cuda.host_array("int32", { shape = {} })
    )
  end)

  it("#fake take one launch for the last axis, whatever the rows' length", function()
    local a = cuda.device_array("float32", 1001, 77)
    local graph <close> = cuda.Stream():capture(function()
      a:cumsum { axis = 2, out = a }
    end)
    assert.is_true(graph.operations <= 2) -- and the zeroing of its tree
  end)
end)

describe("#gpu scans of large arrays", function()
  it("keep the order across stretches, warps, tiles and chunks", function()
    local shapes = {
      { 1, 13000001, 1 },
      { 3, 12000001, 1 },
      { 1, 3000001, 2 },
      { 3, 4099, 35 },
      { 2, 1000, 1024 },
      { 70, 300, 1024 },
      { 5000, 3, 7 },
    }
    local lengths = { 1, 2, 3, 22, 43, 44, 45, 1408, 4096, 5632, 11264, 11265, 360448, 400003 }
    for _, length in ipairs(lengths) do
      shapes[#shapes + 1] = { 2000000 // length, length, 1 }
    end
    for _, shape in ipairs(shapes) do
      for _, dtype in ipairs { "int32", "int64" } do
        cuda.scope(assert_keeps_order, "device", shape, dtype)
      end
    end
  end)

  it("give the same bits on every run", function()
    local a <close> = cuda.Random(1):normal("float32", 4000, 4099)
    local first <close> = a:cumsum()
    for _ = 1, 20 do
      local again <close> = a:cumsum()
      assert.array_equal(first, again)
    end
  end)

  it("go past 2^31 elements", function()
    local length = (1 << 31) + 70
    local a <close> = cuda.device_array("uint8", length):fill(1)
    a:cumsum { dtype = "uint8", out = a }
    assert.same({ 1, 255, 70 }, { a[1], a[(1 << 31) - 1], a[length] })
    local pairs_of_ones <close> = a:fill(1):reshape(-1, 2)
    pairs_of_ones:cumsum { axis = 1, dtype = "uint8", out = pairs_of_ones }
    assert.same({ 1, 35, 35 }, { a[2], a[length - 1], a[length] })
  end)

  it("run on the current stream, and in a capture", function()
    local a, stream = cuda.device_array("int64", 50000, 2):fill(1), cuda.Stream()
    assert.equal(100000, stream:run(a.cumsum, a)[100000])
    local flat, down
    local graph <close> = stream:capture(function()
      flat, down = a:cumsum(), a:cumsum(1)
    end)
    for value = 2, 3 do
      a:fill(value)
      graph:launch(stream)
      assert.same({ 100000 * value, 50000 * value }, { flat[100000], down[100000] })
    end
  end)
end)
