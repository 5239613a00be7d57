-- Picking by indices and masks. numpy_spec.lua has their dtypes and views.
local cuda = require "cuda"
local support = require "spec.support"
require "cuda.testing"

local fails, refuses = support.fails, support.refuses

local function read(array, key)
  return array[key]
end

local function write(array, key, value)
  array[key] = value
end

for kind, tag in pairs { host = "", device = "#gpu " } do
  local new = cuda[kind .. "_array"]

  local function grid()
    return new("int32", { { 1, 2, 3 }, { 4, 5, 6 } })
  end

  local function at(list)
    return new("int64", list)
  end

  describe(tag .. "indices into " .. kind .. " arrays", function()
    it("pick flat positions, slices, or from each row", function()
      local a = grid()
      assert.array_equal({ { 6, 1 } }, a:take(at { { 6, 1 } }))
      assert.array_equal({ 4, 2 }, a:transpose():take(at { 1, 2 }, { base = 0 }))
      assert.array_equal({ { 3, 3 }, { 6, 6 } }, a:take(at { 3, 3 }, -1))
      assert.array_equal({ { 3 }, { 4 } }, a:take_along_axis(at { { 3 }, { 1 } }))
      assert.same({ 2, 0 }, a:take(at {}, 2).shape)
    end)

    it("fill an out that is the array", function()
      local a = at { 2, 3, 1 }
      assert.equal(a, a:take(a, { out = a }))
      assert.array_equal({ 3, 1, 2 }, a)
    end)

    it("add once for each time that they occur", function()
      local a = grid()
      assert.equal(a, a:scatter_add(at { 1, 6, 1 }, { 10, 20, 30 }))
      assert.array_equal({ { 41, 2, 3 }, { 4, 5, 26 } }, a)
      a:scatter_add(at { 1, 1 }, 1, { axis = 2, base = 0 })
      assert.array_equal({ { 41, 4, 3 }, { 4, 7, 26 } }, a)
    end)

    it("add as if the indices and values had been copied first", function()
      local a = at { 2, 3, 1 }
      assert.array_equal({ 3, 5, 4 }, a:scatter_add(a, a))
    end)

    it("add 16-bit floats in float32, and wrap integers", function()
      local ones = new("int8", 1024):fill(1)
      assert.equal(1024, new("bfloat16", 1):scatter_add(ones, 1)[1])
      assert.equal(5, new("uint8", { 5 }):scatter_add(ones, 1)[1])
    end)

    it("raise when out of range, and the program goes on", function()
      for _, index in ipairs { 0, 4, -1, 1 << 32 | 1, math.maxinteger, math.mininteger } do
        for method, arguments in pairs { take = { 2 }, take_along_axis = {}, scatter_add = { 1, 2 } } do
          local a, cause = grid(), "%s: index %d is out of range for an extent of 3"
          fails(
            cause:format(method, index),
            a[method],
            a,
            at { { 1, index } },
            table.unpack(arguments)
          )
        end
      end
      local none, cause =
        new("int32", 0), "index 0 is out of range for an extent of 0, counted from 0"
      fails(cause, none.take, none, at { 0 }, { base = 0 })
      assert.equal(6, grid():take(at { 6 })[1])
    end)

    it("are checked even where they pick nothing", function()
      local no_rows = new("int32", 0, 3)
      local function take(list)
        local shape = no_rows:take(at(list), 2).shape
        if kind == "device" then
          cuda.Device():sync()
        end
        return shape
      end
      assert.same({ 0, 2 }, take { 1, 3 })
      fails("take: index 4 is out of range for an extent of 3", take, { 1, 4 })
    end)
  end)

  describe(tag .. "masks of " .. kind .. " arrays", function()
    it("pick elements, or the parts under leading axes", function()
      local a = grid()
      assert.array_equal({ 3, 4, 5, 6 }, a[a:gt(2)])
      assert.array_equal({ { 4, 5, 6 } }, a[new("bool", { false, true })])
      assert.same({ 0 }, a[a:gt(9)].shape)
    end)

    it("write one value, or one for each", function()
      local a = grid()
      a[a:gt(4)] = 0
      assert.array_equal({ { 1, 2, 3 }, { 4, 0, 0 } }, a)
      a[a:eq(0)] = cuda.host_array("int8", { 7, 8 })
      a[new("bool", { true, false })] = { 3, 2, 1 }
      assert.array_equal({ { 3, 2, 1 }, { 4, 7, 8 } }, a)
    end)

    it("write as if the mask and values had been copied first", function()
      local a = at { 1, 2, 3, 4 }
      a[a:gt(1)] = a:slice(1, 3)
      assert.array_equal({ 1, 1, 2, 3 }, a)
      local flags = new("bool", { true, false, false, true })
      flags[flags:flip()] = false
      assert.is_false(flags:any())
    end)

    it("write nothing if the values are too many", function()
      local a = grid()
      refuses("values of shape {3} do not broadcast to {2}", write, a, a:gt(4), { 7, 8, 9 })
      assert.array_equal(grid(), a)
    end)

    it("give their positions by nonzero", function()
      local rows, columns = (grid() % 3):eq(0):nonzero()
      assert.same({ { 1, 2 }, { 3, 3 } }, { rows:to_table(), columns:to_table() })
      assert.array_equal({ 1, 3 }, new("float32", { 0, 0 / 0, -0.0, 2 }):nonzero { base = 0 })
    end)
  end)
end

describe("indexing", function()
  local a, one = cuda.host_array("int32", 2, 3), cuda.host_array("int64", { 1 })

  it("says what to write for a == b", function()
    refuses({ "cannot index a cuda.Array with false", "a[a:eq(b)]" }, read, a, a == one)
    refuses("a[a:ne(b)]", write, a, a ~= one, 0)
  end)

  it("refuses indices that have no meaning", function()
    refuses('make an array of the table, as in cuda.host_array("int64", list)', a.take, a, { 1 })
    refuses("take: indices: expected a cuda.Array, got 1", a.take, a, 1)
    refuses("expected integers, got float32", a.take, a, one / 1)
    refuses("a[mask] picks by a mask", a.take, a, a:gt(0))
    refuses("take: there is no axis 3 in shape {2, 3}", a.take, a, one, 3)
    refuses("take: base: expected an integer", a.take, a, one, { base = 2 })
    refuses("as many axes as the array, got shapes {1} and {2, 3}", a.take_along_axis, a, one)
    refuses(
      "{2, 3} and {3, 1} do not broadcast along axis 1",
      a.take_along_axis,
      a,
      one:broadcast_to(3, 1)
    )
  end)

  it("refuses masks that have no meaning", function()
    refuses({ "must be a bool array, got int64", "a:take(indices)" }, read, a, one)
    refuses("a mask of shape {3, 2} does not match", read, a, a:transpose():gt(0))
    refuses("a mask of shape {2, 3, 1} does not match", write, a, a:gt(0):expand_dims(3), 0)
    refuses("the array has no axes", a.nonzero, one:reshape {})
  end)

  it("refuses the writes that an assignment would", function()
    local wide = one:broadcast_to(2, 3)
    refuses("read-only", write, wide, a:eq(0), 0)
    refuses("read-only", a.scatter_add, wide, one, 1)
    refuses("1.5", write, a, a:eq(0), 1.5)
    refuses("float32", write, a, a:eq(0), one / 1)
    refuses("float32", a.scatter_add, a, one, one / 1)
    refuses("values of shape {2} do not broadcast to {1}", a.scatter_add, a, one, { 1, 2 })
    refuses("no meaning for bool", a.scatter_add, a:gt(0), one, 1)
  end)

  it("adds nothing to a host array if one index is bad", function()
    refuses("index 7", a.scatter_add, a, cuda.host_array("int8", { 1, 7 }), 1)
    assert.equal(0, a[1])
  end)

  it("#fake launches a check of indices that pick nothing", function()
    local no_rows, indices = cuda.device_array("int32", 0, 3), cuda.device_array("int64", 2, 1)
    local graph <close> = cuda.Stream():capture(function()
      no_rows:take(indices, 2)
    end)
    assert.equal(1, graph.operations)
  end)

  it("#device refuses a host mask, and a capture where a shape depends on values", function()
    local b = cuda.device_array(a)
    local mask, stream = cuda.device_array("bool", 2, 3), cuda.Stream()
    refuses("a host array cannot meet", read, b, a:gt(0))
    for _, call in ipairs { { read, b, mask }, { write, b, mask, b[{ 1 }] }, { b.nonzero, b } } do
      refuses("on which a shape depends", stream.capture, stream, function()
        call[1](table.unpack(call, 2))
      end)
    end
  end)
end)

describe("#gpu indexing", function()
  local device = cuda.device_array

  it("waits for a writer on another stream", function()
    local a, indices = device("int32", { 5, 6 }), support.ints("device", { 1 })
    a:take(indices) -- compiling takes longer than the copy
    support.slow_copy(indices, support.ints("pinned", { 2 }), cuda.Stream())
    assert.equal(6, cuda.Stream():run(a.take, a, indices)[1])
  end)

  it("is captured, and reads the indices on each replay", function()
    local a, indices, taken = device("float16", { 1, 2, 3 }), device("int32", { 1, 1 }), nil
    local graph <close> = cuda.Stream():capture(function()
      a:scatter_add(indices, 1)
      a[a:gt(4)] = 0
      taken = a:take(indices)
    end)
    graph:launch()
    assert.array_equal({ 3, 3 }, taken)
    indices:copy_from { 3, 3 }
    graph:launch()
    assert.array_equal({ 3, 2, 0 }, a)
    indices:copy_from { 1, 9 }
    graph:launch()
    refuses("index 9 is out of range", taken.to_table, taken)
  end)

  it("loses no addition when all threads meet at a few places", function()
    local indices = cuda.range(1, 3000000) % 3
    for _, dtype in ipairs { "int32", "uint64", "float32", "float64" } do
      local totals = device(dtype, 3):scatter_add(indices, 1, { base = 0 })
      assert.array_equal({ 1000000, 1000000, 1000000 }, totals)
    end
  end)

  it("keeps the order of a long mask", function()
    local a = cuda.range(1, 10000019)
    assert.array_equal(cuda.range(7, #a, 7), a[(a % 7):eq(0)])
    assert.array_equal(a, a:nonzero())
  end)

  it("reaches past 2^31 elements", function()
    cuda.scope(function()
      local length = (1 << 31) + 70
      local a, places = device("uint8", length), device("int64", { 3, 1 << 31, length })
      local mask = a:view "bool"
      a[3], a[1 << 31], a[length] = 1, 2, 3
      assert.array_equal(places, a:nonzero())
      assert.array_equal({ 1, 2, 3 }, a:take(places))
      a[mask] = { 4, 5, 6 }
      assert.array_equal({ 4, 5, 6 }, a[mask])
      local swapped = a:reshape(2, -1):take(device("int8", { 2, 1 }), 1)
      assert.same({ 6, 4, 15 }, { swapped[length // 2], swapped[length // 2 + 3], swapped:sum() })
    end)
  end)
end)
