-- The elementwise loop on the GPU: its layouts, its order among streams, and its reach.
local cuda = require "cuda"
local support = require "spec.support"
local device, ints, slow_copy = cuda.device_array, support.ints, support.slow_copy

describe("#gpu elementwise math", function()
  it("follows shapes, strides, offsets and numbers that change between calls", function()
    local whole = cuda.range(1, 4096, { dtype = "int32", kind = "host" })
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
