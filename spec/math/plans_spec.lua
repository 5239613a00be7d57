-- What array math loads, compiles and keeps, and how its work is ordered.
local compiles = require "spec.support.compiles"
local cuda = require "cuda"
local files = require "cuda.support.files"
local layouts = require "cuda.math.layouts"
local support = require "spec.support"
local device, ints, slow_copy = cuda.device_array, support.ints, support.slow_copy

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

describe("a divisor in a layout", function()
  -- The high half of an unsigned product.
  local function multiply_high(a, b, bits)
    local high = 0
    for bit = 0, bits - 1 do
      high = (high + (b >> bit & 1) * a) >> 1
    end
    return high
  end

  for bits, code in pairs { [32] = "I4", [64] = "i8" } do
    it(("divides every index of %d bits exactly"):format(bits), function()
      local most, extents = bits == 32 and (1 << 31) - 1 or 1 << 61, { 7, 641, 1000003 }
      for shift = 1, bits == 32 and 30 or 60 do
        table.move({ (1 << shift) - 1, 1 << shift, (1 << shift) + 1 }, 1, 3, #extents + 1, extents)
      end
      for _, extent in ipairs(extents) do
        local _, value, multiplier, shift =
          code:rep(4):unpack((layouts.pack({ { extent = extent, 1 } }, bits == 32)))
        assert.equal(extent, value)
        local last_multiple = most // extent * extent
        for _, index in ipairs { 0, extent - 1, extent, last_multiple - 1, last_multiple, most } do
          assert.equal(index // extent, (multiply_high(index, multiplier, bits) + index) >> shift)
        end
      end
    end)
  end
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

describe("#gpu elementwise math", function()
  it("follows shapes, strides, offsets and numbers that change between calls", function()
    local whole = cuda.host_array("int32", 4096)
    for i = 1, #whole do
      whole[i] = i
    end
    local copy = device(whole)
    for round = 1, 2 do
      for _, case in ipairs { { 1, 4, 8 }, { 1, 8, 4 }, { 2, 8, 4 }, { 1, 40, 50 }, { 1, 50, 40 } } do
        local first, rows, columns = table.unpack(case)
        local function results(array)
          local part = array:slice(first, first + rows * columns - 1):reshape(rows, columns)
          return { (part * round):to_table(), (part:transpose() * rows):to_table() }
        end
        assert.same(results(whole), results(copy))
      end
    end
  end)

  it("waits for a writer on another stream, and a later reader waits for it", function()
    local a, seen, seven = ints("device", 1), ints("pinned", 1), ints("pinned", { 7 })
    local _ = a + 1 -- compiling takes longer than the copy
    slow_copy(a, seven, cuda.Stream())
    local sum = cuda.Stream():run(a.add, a, 1)
    slow_copy(seen, sum, cuda.Stream(), 0)
    assert.equal(8, seen[1])
  end)

  it("writes out only after a reader on another stream", function()
    local a, seen = ints("device", { 1 }), ints("pinned", 1)
    a:add(1, { out = a })
    slow_copy(seen, a, cuda.Stream())
    cuda.Stream():run(a.add, a, 1, { out = a })
    assert.same({ 2, 3 }, { seen[1], a[1] })
  end)

  it("is captured, with its temporaries, and runs on each replay", function()
    local x, squares = device("float32", { 1, 2 }), nil
    local graph = cuda.Stream():capture(function()
      cuda.scope(function()
        (x * 2):add(x[{ { -1, 1, -1 } }], { out = x })
      end)
      squares = x ^ 2
    end)
    assert.same({ 1, 2 }, x:to_table())
    graph:launch()
    graph:launch()
    assert.same({ { 13, 14 }, { 169, 196 } }, { x:to_table(), squares:to_table() })
  end)

  it("reaches past 2^31 elements", function()
    local rows, columns = 32769, 65537
    local a <close> = device("uint8", rows, columns)
    a:set(rows, columns, 5)
    a:set(rows, 1, 9)
    local row = device("uint8", columns):fill(1)
    for _, compute in ipairs {
      function()
        return a + 1
      end,
      function()
        return a + row
      end,
      function()
        return (a:transpose() + 1):transpose()
      end,
      function()
        return a:add(1, { out = a })
      end,
    } do
      cuda.scope(function()
        local sum = compute()
        assert.same({ 1, 10, 1, 6 }, { sum[1], sum:get(rows, 1), sum[#sum - 1], sum[#sum] })
        assert.equal(#a + 14, sum:sum())
      end)
    end
  end)
end)
