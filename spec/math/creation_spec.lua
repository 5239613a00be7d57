local cuda = require "cuda"
local support = require "spec.support"
local refuses = support.refuses

for kind, tag in pairs { host = "", device = "#gpu " } do
  local function options(dtype)
    return { kind = kind, dtype = dtype }
  end

  local function assert_made(dtype, values, array)
    assert.same({ kind, dtype, values }, { array.kind, array.dtype, array:to_table() })
  end

  describe(tag .. "cuda.range on the " .. kind, function()
    it("counts as a numeric for does", function()
      local most, least = math.maxinteger, math.mininteger
      for _, case in ipairs {
        { 1, 5, 1 },
        { 1, 6, 2 },
        { 3, 3, -1 },
        { 3, 2, 1 },
        { 2, 3, -4 },
        { 10, -10, -7 },
        { 0, 9000, 3 },
        { most - 2, most, 1 },
        { least, most, most },
        { most, least, least },
      } do
        local expected = {}
        for value = case[1], case[2], case[3] do
          expected[#expected + 1] = value
        end
        assert_made("int64", expected, cuda.range(case[1], case[2], case[3], options()))
      end
    end)

    it("gives floats for any float, and includes an end that is missed by rounding", function()
      assert_made("float32", { 1, 2, 3 }, cuda.range(1, 3.5, options()))
      assert_made("float32", { 1, 0.75, 0.5 }, cuda.range(1, 0.4, -0.25, options()))
      assert.equal(4, #cuda.range(0, 0.3, 0.1, options()))
      assert.equal(3, #cuda.range(0, 0.299999, 0.1, options()))
    end)

    it("takes a dtype", function()
      assert_made("uint8", { 255, 155, 55 }, cuda.range(255, -10, -100, options "uint8"))
      assert_made("int32", { 1, 2 }, cuda.range(1, 4 / 2, options "int32"))
      assert_made("bfloat16", { 1, 2 }, cuda.range(1, 2, options "bfloat16"))
      assert_made("complex64", { { re = 2, im = 0 } }, cuda.range(2, 2, options "complex64"))
    end)
  end)

  describe(tag .. "cuda.linspace on the " .. kind, function()
    it("includes both ends exactly", function()
      assert_made("float32", { 0, 0.25, 0.5, 0.75, 1 }, cuda.linspace(0, 1, 5, options()))
      local many = cuda.linspace(0.1, -0.7, 50, options "float64")
      assert.same({ 0.1, -0.7 }, { many[1], many[50] })
      assert_made(
        "float64",
        { -1e308, 0, 1e308 },
        cuda.linspace(-1e308, 1e308, 3, options "float64")
      )
    end)

    it("gives the first end alone, or nothing", function()
      assert_made("float32", { 3 }, cuda.linspace(3, 4, 1, options()))
      assert_made("float32", {}, cuda.linspace(3, 4, 0, options()))
    end)
  end)

  describe(tag .. "cuda.eye on the " .. kind, function()
    it("has ones on the diagonal of any shape", function()
      assert_made("float32", { { 1, 0 }, { 0, 1 } }, cuda.eye(2, options()))
      assert_made("int8", { { 1, 0, 0 }, { 0, 1, 0 } }, cuda.eye(2, 3, options "int8"))
      assert_made("bool", { { true }, { false }, { false } }, cuda.eye(3, 1, options "bool"))
      assert.same({ 0, 2 }, cuda.eye(0, 2, options()).shape)
    end)
  end)
end

describe("making an array from numbers", function()
  it("refuses what has no meaning", function()
    refuses("range: last: expected a finite number, got nil", cuda.range, 5)
    refuses("range: step: expected a finite number", cuda.range, 1, 2, math.huge)
    refuses("range: the step is 0", cuda.range, 1, 2, 0)
    refuses("too many elements", cuda.range, math.mininteger, math.maxinteger)
    refuses("too many elements", cuda.range, 0, 1, 1e-300)
    refuses({ "range", "300", "uint8" }, cuda.range, 1, 300, { dtype = "uint8" })
    refuses("-1 does not fit uint64", cuda.range, -1, 1, { dtype = "uint64" })
    refuses("expected an integer for int32, got 0.5", cuda.range, 0, 1, 0.5, { dtype = "int32" })
    refuses("must hold numbers", cuda.range, 0, 1, { dtype = "bool" })
    refuses("must hold fractions, got int32", cuda.linspace, 0, 1, 2, { dtype = "int32" })
    refuses("linspace: n: expected an integer", cuda.linspace, 0, 1, -1)
    refuses('expected a table of options, got "int8"', cuda.eye, 2, 2, "int8")
    refuses("did you mean 'host'", cuda.eye, 2, { kind = "hots" })
    refuses('write "float64"', cuda.eye, 2, { dtype = "double" })
  end)

  it("#device gives a device array, unless told of another kind", function()
    assert.equal("device", cuda.range(1, 3).kind)
    assert.equal("pinned", cuda.linspace(1, 3, 3, { kind = "pinned" }).kind)
    assert.equal("managed", cuda.eye(2, { kind = "managed" }).kind)
  end)

  it("#gpu works in a capture", function()
    local steps, identity
    local graph = cuda.Stream():capture(function()
      steps, identity = cuda.range(2, 4), cuda.eye(2)
    end)
    graph:launch()
    assert.same({ { 2, 3, 4 }, { { 1, 0 }, { 0, 1 } } }, { steps:to_table(), identity:to_table() })
  end)

  it("#gpu counts past 2^31", function()
    local length = (1 << 31) + 5
    local steps <close> = cuda.linspace(0, 2, length, { dtype = "float8_e4m3" })
    assert.same({ 0, 1, 2, 2 }, { steps[1], steps[length // 2], steps[length - 1], steps[length] })
  end)
end)
