local compiles = require "spec.support.compiles"
local cuda = require "cuda"
local support = require "spec.support"
local gpu, map, refuses = cuda.gpu, cuda.map, support.refuses

-- stylua: ignore start
local function itself(x) return x end
local function plus(x, y) return x + y end
local function halved(x) return x / 2 end
local function is_positive(x) return x > 0 end

local INFERRED = {
  { "int64", itself, "int8" },
  { "bool", itself, "bool" },
  { "float32", halved, "int64" },
  { "bfloat16", halved, "bfloat16" },
  { "float64", halved, "float64" },
  { "bool", is_positive, "float32" },
  { "float16", plus, "float16", "int32" },
  { "float32", plus, "float16", "bfloat16" },
  { "int64", math.floor, "float32" },
  { "float64", function(x) return gpu.float64(x) end, "float32" },
}

local REFUSED = {
  { "map: expected a function, got 1", 1 },
  { 'must return a number or a boolean, got "a"', function() return "a" end },
  { "must return a number or a boolean, got nil", function() end },
  { "gpu.index works only in a function given to cuda.kernel", function() return gpu.index() end },
  { "arithmetic on nil", plus },
  { "unknown option 'type'", itself, { type = "int8" } },
  { "make an array of it", plus, { 1, 2 }, 3 },
}
-- stylua: ignore end

for _, kind in ipairs { "host", "device" } do
  local new = cuda[kind .. "_array"]

  describe((kind == "host" and "" or "#gpu ") .. "cuda.map on " .. kind .. " arrays", function()
    it("broadcasts arrays, numbers and booleans", function()
      local function choose(x, y, scale, adds)
        return adds and x + y * scale or 0.0
      end
      local x, y = new("float32", { { 1 }, { 2 } }), new("int32", { 10, 20 })
      assert.same({ { 6, 11 }, { 7, 12 } }, map(choose, x, y, 0.5, true):to_table())
      assert.same({ { 0, 0 }, { 0, 0 } }, map(choose, x, y, 0.5, false):to_table())
    end)

    it("follows Lua's arithmetic, and not NumPy's", function()
      local shifted = map(function(x)
        return x >> 60
      end, new("int8", { -1 }))
      assert.equal(15, shifted[1])
    end)

    it("reads upvalues, globals and tables on every call", function()
      local environment = { offset = 0, math = math }
      local compute, set = load(
        [[local scale, weights, twist = 1, { 1, 2 }, math.abs
          return function(x) return twist(x) * scale + weights[x % 2 + 1] + offset end,
            function(...) scale, weights[2], twist = ... end]],
        "=compute",
        "t",
        environment
      )()
      local x = new("int32", { -1, 2 })
      assert.same({ 3, 3 }, map(compute, x):to_table())
      environment.offset = 100
      set(10, 5, math.abs)
      assert.same({ 115, 121 }, map(compute, x):to_table())
      set(0.5, 5, itself)
      assert.same({ 104.5, 102 }, map(compute, x):to_table())
    end)

    it("keeps closures of one function apart", function()
      local function adding(amount)
        return function(x)
          return x + amount
        end
      end
      local x, one, two = new("int32", { 0 }), adding(1), adding(2)
      assert.same({ 1, 2, 1 }, { map(one, x)[1], map(two, x)[1], map(one, x)[1] })
    end)

    it("gives an array for each result", function()
      local whole, is_odd = map(function(x)
        return x // 2, x % 2 == 1
      end, new("int32", { 4, 7 }))
      assert.same({ { 2, 3 }, { false, true } }, { whole:to_table(), is_odd:to_table() })
    end)

    it("gives the dtype that is asked for, or fills out", function()
      local x = new("int32", { 1, 2 })
      local halves = map(halved, x, { dtype = "float16" })
      assert.same({ "float16", { 0.5, 1 } }, { halves.dtype, halves:to_table() })
      assert.equal(x, map(plus, x, x[{ { -1, 1, -1 } }], { out = x }))
      assert.same({ 3, 3 }, x:to_table())
    end)

    it("raises the function's failure, and that of a result that does not fit", function()
      local function checked(x)
        if x <= 0 then
          error "not positive"
        end
        return x
      end
      refuses({ "map_spec.lua:", "not positive" }, function()
        map(checked, new("int32", { 1, -1 })):to_table()
      end)
      refuses("300", function()
        map(itself, new("int32", { 1, 300 }), { dtype = "int8" }):to_table()
      end)
      assert.same({ 1, 2 }, map(checked, new("int32", { 1, 2 })):to_table())
    end)
  end)

  describe((kind == "host" and "" or "#device ") .. "cuda.map on " .. kind .. " arrays", function()
    it("infers the result's dtype, even with no element", function()
      for _, row in ipairs(INFERRED) do
        local operands = { new(row[3], 0), row[4] and new(row[4], 0) }
        local result = map(row[2], table.unpack(operands))
        assert.same({ kind, row[1] }, { result.kind, result.dtype }, "from " .. row[3])
      end
    end)

    it("refuses what no kernel could do", function()
      local x, count = new("float32", 2), 0
      for _, row in ipairs(REFUSED) do
        refuses(row[1], map, row[2], x, table.unpack(row, 3))
      end
      refuses("expected at least one array", map, itself, 1)
      refuses("pass a:real() and a:imag()", map, itself, new("complex64", 2))
      refuses("cannot assign to 'count'", map, function()
        count = count + 1
        return count
      end, x)
      refuses("out takes one result, and the function gives 2", map, function(y)
        return y, y
      end, x, { out = x })
    end)

    it("refuses a complex result", function()
      local out = new("complex64", 2)
      refuses("gives real numbers, not complex64", map, itself, out:real(), { out = out })
    end)

    it("takes nil for no options", function()
      assert.equal("float32", map(halved, new("int8", 2), nil).dtype)
    end)

    it("takes up to 64 operands", function()
      local operands = new("int8", 65, 2):unstack()
      assert.same({ 2 }, map(plus, table.unpack(operands, 1, 64)).shape)
      refuses("got 65 operands, and the limit is 64", map, plus, table.unpack(operands))
    end)

    it("gives up to 64 results", function()
      local function giving(count)
        return load("return function(x) return x" .. (", x"):rep(count - 1) .. " end")()
      end
      local x = new("int8", kind == "host" and 2 or 0) -- with no elements, nothing is compiled
      assert.equal(64, select("#", map(giving(64), x)))
      refuses("gives 65 results, and the limit is 64", map, giving(65), x)
    end)

    it("refuses more numbers than a launch can take", function()
      local numbers = cuda.host_array("float64", 300):to_table()
      refuses({ "reads 300 numbers", "pass an array" }, map, function(i)
        return numbers[i]
      end, new("int32", 2))
    end)
  end)
end

describe("#device cuda.map", function()
  it("compiles anew for a changed function, string or boolean, and not for a number", function()
    local x, scale, twist, mode, negates = cuda.device_array("float32", 8), 1.5, itself, "a", false
    local function call()
      map(function(value)
        value = twist(value) * scale
        if mode == "a" then
          value = value + 1
        end
        return negates and -value or value
      end, x)
    end
    assert.equal(1, compiles(call))
    scale = -2.5
    assert.equal(0, compiles(call))
    twist = halved
    assert.equal(1, compiles(call))
    mode = "b"
    assert.equal(1, compiles(call))
    negates = true
    assert.equal(1, compiles(call))
    scale, twist, mode, negates = 9.0, itself, "a", false
    assert.equal(0, compiles(call))
  end)
end)
