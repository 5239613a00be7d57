local cuda = require "cuda"
local support = require "spec.support"
local testing = require "cuda.testing"
local refuses = support.refuses

local function add(a, b)
  return a + b
end

-- Keeps the last value that is not 0, so the order matters.
local function latest(a, b)
  return b ~= 0 and b or a
end

for kind, tag in pairs { host = "", device = " #gpu" } do
  local new = cuda[kind .. "_array"]

  describe("a reduction of a " .. kind .. " array" .. tag, function()
    it("gives a Lua value with no axis, and otherwise an array", function()
      local a = new("int32", { { 1, 9, 3 }, { 4, 5, 9 } })
      assert.same(
        { 31, 9, 2, true, 6 },
        { a:sum(), a:max(), a:argmax(), a:all(), a:count_nonzero() }
      )
      assert.same({ 5, 14, 12 }, a:sum(1):to_table())
      assert.same({ { 2 }, { 3 } }, a:argmax(-1, { keepdims = true }):to_table())
      assert.same({ { 31 } }, a:sum({ keepdims = true }):to_table())
      local all = a:sum { axis = { 2, 1 } }
      assert.same({ "int64", kind, 0, 31 }, { all.dtype, all.kind, #all.shape, all[1] })
      local out = new("float32", 2)
      assert.equal(out, a:min { axis = 2, out = out })
      assert.same({ 1, 4 }, out:to_table())
    end)

    it("adds 16-bit floats in float32, and takes a variance without cancelling", function()
      assert.equal(4096, new("bfloat16", 4096):fill(1):sum())
      local a = new("float32", { 10001, 10002, 10003, 10004 })
      assert.near(1.25, a:var(), 1e-3)
      assert.near(math.sqrt(5 / 3), a:std { correction = 1 }, 1e-3)
    end)

    it("knows what no elements give", function()
      local none = new("float32", 0, 3)
      assert.same({ 0, 1, false, true }, { none:sum(), none:prod(), none:any(), none:all() })
      assert.same({ 0, 0, 0 }, none:sum(1):to_table())
      assert.same({}, none:max(2):to_table())
      refuses("max: there is no element to choose from in shape {0, 3}", none.max, none, 1)
      assert.equal(7, none:reduce(add, 7))
    end)

    it("folds with a user's function in order, from the initial value", function()
      local a = new("int32", 300, 203)
      a[{ 1, 1 }], a[{ 1, 202 }], a[{ 299, 1 }] = 5, 6, 7
      assert.equal(7, a:reduce(latest, -1))
      assert.same({ 6, -1 }, a:reduce(latest, -1, 2):slice(1, 2):to_table())
      assert.same({ 7, -1 }, a:reduce(latest, -1, { axis = 1 }):slice(1, 2):to_table())
      assert.equal(118, a:reduce(add, 100))
      assert.equal(0, a:reduce(math.min, math.huge))
    end)

    it("reads the function's upvalues on every call", function()
      local a, modulus = new("int32", { 5, 6, 7 }), nil
      local function multiply(x, y)
        return x * y % modulus
      end
      for _, each in ipairs { 11, 100 } do
        modulus = each
        assert.equal(210 % each, a:reduce(multiply, 1))
      end
    end)

    it("raises what the function raises", function()
      local a = new("int32", { 1, 2, 1000 })
      local _, problem = pcall(a.reduce, a, function(x, y)
        assert(x + y < 1000, "too much")
        return x + y
      end, 0)
      support.contains(problem, "too much")
    end)
  end)
end

describe("a reduction", function()
  local a = cuda.host_array("float32", 2, 3)

  it("refuses a bad axis, with the numbers", function()
    refuses("sum: there is no axis 3 in shape {2, 3}", a.sum, a, 3)
    refuses("axes count from 1", a.sum, a, 0)
    refuses("axis 2 is named twice", a.mean, a, { axis = { 2, -1 } })
    refuses("as in { axis = { 1, 2 } }", a.sum, a, { 1, 2 })
    refuses("the axis is given twice", a.sum, a, 1, { axis = 1 })
    refuses("unknown option 'keepdim' (did you mean 'keepdims'?)", a.sum, a, { keepdim = true })
    refuses("call methods with ':'", a.sum, 1)
  end)

  it("refuses dtypes for which it has no meaning", function()
    local z = a:astype "complex64"
    refuses("complex64 values have no order", z.argmin, z)
    refuses("would drop the imaginary parts", z.sum, z, { dtype = "float32" })
    refuses("only for storage", a.sum, a:astype "float8_e5m2")
  end)

  it("refuses a function that cannot join partial results", function()
    refuses("f(f(a, b), c) must equal f(a, f(b, c))", a.reduce, a, function(sum, x)
      return sum + x * x
    end, 0)
    refuses("initial: expected a number or a boolean, got nil", a.reduce, a, add)
  end)
end)

describe("reductions on the GPU #gpu", function()
  -- Between them, these take every walk: packed or not, in one slice or many, along and across.
  local SHAPES = {
    { 100003 },
    { 300, 256 },
    { 301, 255 },
    { 3, 70001 },
    { 70001, 3 },
    { 4000, 17 },
    { 20, 50, 60 },
  }

  for _, dtype in ipairs { "float32", "int8" } do
    it("agree with the host's on every axis of " .. dtype, function()
      for _, shape in ipairs(SHAPES) do
        local host = testing.random("int8", { shape = shape }):astype(dtype)
        local device = cuda.device_array(host)
        for _, axis in ipairs { { 1 }, { -1 }, #shape == 3 and { 1, 3 } or nil } do
          for _, name in ipairs { "sum", "argmax" } do
            local got, wanted =
              device[name](device, { axis = axis }), host[name](host, { axis = axis })
            assert.equal(wanted:to_bytes(), got:to_bytes(), name .. tostring(host.shape))
          end
        end
      end
    end)
  end

  it("give the same bits every time", function()
    local a = cuda.device_array(testing.random("float32", { shape = 1 << 22 }))
    local first = a:sum()
    for _ = 1, 20 do
      assert.equal(first, a:sum())
    end
  end)

  it("count past 2^31", function()
    local a <close> = cuda.device_array("uint8", 3, 1 << 30):fill(1)
    a[#a - 4] = 9
    assert.same({ #a + 8, #a - 4 }, { a:sum(), a:argmax() })
    local largest <close> = a:max(1)
    assert.same({ 1, 9 }, { largest[1], largest[(1 << 30) - 4] })
  end)

  it("are captured, and then refuse to give a number", function()
    local a, stream, total = cuda.device_array("float32", 1 << 20), cuda.Stream(), nil
    local graph = stream:capture(function()
      total = a:sum(1)
      refuses("captur", a.sum, a)
    end)
    a:fill(2)
    graph:launch()
    assert.equal(1 << 21, total[1])
  end)
end)
