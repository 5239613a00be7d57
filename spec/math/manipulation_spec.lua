-- Joining and rearranging. numpy_spec.lua has their results, dtypes and views.
local cuda = require "cuda"
local support = require "spec.support"
require "cuda.testing"

local refuses = support.refuses

for kind, tag in pairs { host = "", device = "#device " } do
  local new = cuda[kind .. "_array"]

  describe(tag .. "rearranging " .. kind .. " arrays", function()
    it("gives views where it can", function()
      local a = new("int32", 2, 1, 3)
      a:flip()[1] = 6
      a:squeeze():set(2, 2, 5)
      a:expand_dims(-1)[4] = 4
      a:moveaxis(-1, 1)[3] = 2
      a:unstack(3)[1][1] = 1
      assert.same({ { { 1, 2, 0 } }, { { 4, 5, 6 } } }, a:to_table())
      assert.is_true(cuda.broadcast_arrays(new("int32", 3), a).is_read_only)
    end)

    it("gives copies otherwise, even when nothing moves", function()
      local a = new("int32", { 1, 2 })
      for _, copy in ipairs {
        cuda.concat { a },
        cuda.stack { a },
        a:roll(2),
        a:tile(1),
        a:repeat_each(1),
      } do
        copy[1] = 9
        assert.same({ 1, 2 }, { a[1], copy[2] })
      end
    end)

    it("fills an out that is an operand", function()
      local a = new("int32", { 1, 2, 3 })
      assert.equal(a, a:roll(1, { out = a }))
      assert.same({ 3, 1, 2 }, a:to_table())
      cuda.concat({ a:slice(2, 3), a:slice(1, 1) }, { out = a })
      assert.same({ 1, 2, 3 }, a:to_table())
    end)

    it("joins a list that is too long to have a signature", function()
      local a = new(cuda.range(1, 300, { dtype = "int16", kind = "host" }))
      assert.same(a:to_table(), cuda.stack(a:unstack()):to_table())
    end)

    it("follows a list that changes between calls", function()
      local list = { new("int8", { 1 }), new("int8", { 2 }) }
      assert.same({ 1, 2 }, cuda.concat(list):to_table())
      list[1], list[3] = new("float32", { 0.5, 3 }), list[1]
      assert.same({ 0.5, 3, 2, 1 }, cuda.concat(list):to_table())
    end)
  end)
end

describe("rearranging", function()
  local a, host = cuda.host_array("int32", 2, 3), cuda.host_array

  it("refuses lists that cannot be joined", function()
    refuses("concat: the list has no arrays", cuda.concat, {})
    refuses("concat: arrays", cuda.concat, a, a)
    refuses("concat: arrays", cuda.concat, { a, 1 })
    refuses(
      "array 2 has {3, 2}, which may differ only along axis 1",
      cuda.concat,
      { a, a:transpose() }
    )
    refuses(
      "array 2 has {2}, which may differ only along axis 2",
      cuda.concat,
      { a, host("int32", 2) },
      2
    )
    refuses("array 2 has {3}, which must be the same", cuda.stack, { a, a[{ 1 }] })
    refuses("stack: shape {2, 3} takes a new axis at 1 to 3, got 4", cuda.stack, { a }, 4)
    refuses("only for storage", cuda.concat, { a, a:astype "float8_e4m3" })
  end)

  it("refuses axes that have no meaning", function()
    refuses("flip: axis 2 is named twice", a.flip, a, { axis = { 2, -1 } })
    refuses("flip: a list of axes is an option", a.flip, a, { 1, 2 })
    refuses("axis 1 of shape {2, 3} has an extent of 2, not 1", a.squeeze, a, 1)
    refuses("got 2 sources and 1 destination", a.moveaxis, a, { 1, 2 }, 1)
    refuses("unstack: there is no axis 0", a.unstack, a, 0)
    refuses("roll: got 2 shifts, which need as many axes", a.roll, a, { 1, 1 })
    refuses("tril: shape {3} has fewer than two axes", a.tril, a[{ 1 }])
    refuses("do not broadcast", cuda.broadcast_arrays, a, a:transpose())
  end)

  it("takes an axis alone or as an option", function()
    local b = host("int8", { { { 1, 2 }, { 3, 4 } } })
    for name, axis in pairs { flip = 2, squeeze = 1, expand_dims = 3 } do
      assert.same(b[name](b, axis):to_table(), b[name](b, { axis = axis }):to_table())
      assert.same(b[name](b):to_table(), b[name](b, {}):to_table())
    end
    assert.array_equal({ { 2, 4 } }, b:unstack({ axis = 3 })[2])
  end)

  it("refuses counts that are negative or too large", function()
    refuses("tile: counts", a.tile, a, { 1, -1 })
    refuses("overflows 64 bits", a.tile, a, math.maxinteger)
    refuses("count: expected an integer of at least 0, got 1.5", a.repeat_each, a, 1.5)
    refuses("roll: shift: expected an integer, got 1.5", a.roll, a, 1.5)
    refuses("repeat_each: a count is -1", a.repeat_each, a, host("int8", { 1, -1 }), 1)
    refuses("expected shape {3}, got {2}", a.repeat_each, a, host("int8", 2), 2)
    refuses("overflows 64 bits", a.repeat_each, a, host("int64", { 1 << 62 }), 2)
  end)

  it("takes any shift and any diagonal", function()
    local b = host("int8", { { 1, 2, 3 }, { 4, 5, 6 } })
    assert.array_equal(b:roll(math.mininteger % 3, 2), b:roll(math.mininteger, 2))
    assert.array_equal(b, b:tril(math.maxinteger))
    assert.array_equal(b, b:triu(math.mininteger))
  end)

  it("keeps each NaN among the unique elements, and one zero", function()
    local found = host("float32", { 0 / 0, 0, 1, -0.0, 0 / 0 }):unique()
    assert.array_near({ 0, 1, 0 / 0, 0 / 0 }, found, { equal_nan = true })
    assert.same({ 0 }, host("int8", 2, 0):unique().shape)
    refuses("unique: complex64 values have no order", a.unique, host("complex64", 2))
  end)

  it("keeps no array alive", function()
    local watched = setmetatable({}, { __mode = "v" })
    local function calls()
      local b = host("int16", 3, 3):fill(1)
      watched[1] = b
      return cuda.concat { b, b }, b:flip(), b:roll(1), b:tile(2), b:tril(), b:take(b), b:nonzero()
    end
    calls()
    support.collect()
    assert.is_nil(next(watched))
  end)

  it("#device refuses to mix host and device arrays, or to count in a capture", function()
    local b, stream = cuda.device_array(a), cuda.Stream()
    refuses("a host array cannot meet", cuda.concat, { a, b })
    refuses("on which a shape depends", stream.capture, stream, function()
      b[{ 1 }]:repeat_each(b[{ 2 }])
    end)
  end)

  it("#gpu is captured, and runs on each replay", function()
    local b, result = cuda.device_array("int32", 2), nil
    local graph <close> = cuda.Stream():capture(function()
      result = cuda.stack({ b:roll(1):tile(2), b:repeat_each(2) }):triu()
    end)
    for first = 1, 2 do
      b:copy_from { first, 7 }
      graph:launch()
      assert.array_equal({ { 7, first, 7, first }, { 0, first, 7, 7 } }, result)
    end
  end)
end)
