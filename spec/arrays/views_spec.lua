local cuda = require "cuda"
local support = require "spec.support"
local refuses = support.refuses

local ROWS = { { 1, 2, 3, 4 }, { 5, 6, 7, 8 }, { 9, 10, 11, 12 } }

local function index(array, key)
  return array[key]
end

local function assign(array, key, value)
  array[key] = value
end

for _, kind in ipairs { "host", "pinned", "device", "managed" } do
  local new = cuda[kind .. "_array"]

  describe((kind == "host" and "" or "#device ") .. "a view of a " .. kind .. " array", function()
    it("selects rows, columns, ranges and elements", function()
      local a = new("int32", ROWS)
      assert.same({ 5, 6, 7, 8 }, a[{ 2 }]:to_table())
      assert.same({ 3, 7, 11 }, a[{ {}, 3 }]:to_table())
      assert.same({ { 5, 7 } }, a[{ { 2, -2 }, { 1, -1, 2 } }]:to_table())
      assert.same({ 12, 11, 10, 9 }, a[{ -1, { nil, nil, -1 } }]:to_table())
      assert.same({ { 7, 8 }, { 11, 12 } }, a[{ { 2 }, { 3 } }]:to_table())
      assert.same({ 7, ROWS }, { a[{ 2, 3 }], a[{}]:to_table() })
      assert.same({ 1 }, a[{ 1, { 1, 4, math.maxinteger } }]:to_table())
    end)

    it("is indexed flat in its own order, and writes through", function()
      local a = new("int32", ROWS)
      local view = a[{ { 3, 1, -2 }, { 2, 4, 2 } }]:transpose()
      assert.same(
        { { 2, -8 }, false, 4, 16 },
        { view.strides, view.is_contiguous, #view, view.nbytes }
      )
      assert.same({ 10, 2, 12, 4 }, { view[1], view[2], view:get(2, 1), view[4], view[5] })
      view[2] = 20
      view:set(2, 1, 120)
      assert.same({ 20, 120 }, { a:get(1, 2), a:get(3, 4) })
    end)

    it("leaves the zeros of a new array between its elements", function()
      for _, write in ipairs {
        function(view)
          view:fill(7)
        end,
        function(view)
          view:copy_from { 7, 7 }
        end,
        function(view)
          view[{}] = new("int8", { 7 })
        end,
      } do
        new("int64", 4):fill(-1):close()
        local a = new("int64", 4)
        write(a[{ { 1, 4, 3 } }])
        assert.same({ 7, 0, 0, 7 }, a:to_table())
      end
    end)

    it("is copied by clone, and by contiguous only if it must be", function()
      local a = new("int32", ROWS)
      local clone, same, packed = a:clone(), a:contiguous(), a:transpose():contiguous()
      a[2] = 0
      assert.same({ 2, 0, 2 }, { clone[2], same[2], packed[4] })
      assert.same({ kind, kind, { 3, 1 } }, { clone.kind, packed.kind, packed.strides })
      same:close()
      assert.is_false(a.closed)
      assert.same({ 1, 1 }, a[{ { 1, 1 }, { 1, 1 } }]:contiguous().strides)
    end)

    it("can be the real or the imaginary parts", function()
      local z = new("complex128", 3):fill { re = 1, im = 2 }
      z:real()[{ { 2 } }] = { 5, 6 }
      z:imag()[{}] = z:real()[{ { -1, 1, -1 } }]
      assert.same({ 1, 6, 5, 5, 6, 1 }, z:view("float64"):to_table())
      assert.same({ "float64", { 2 } }, { z:imag().dtype, z:imag().strides })
    end)

    it("can be empty, or have no axes", function()
      local none = new("int32", ROWS)[{ { 3, 1, -1 }, { 5, 4 } }]
      none[{}] = 1
      none[{}] = new("int8", 0)
      assert.same(
        { { 0, 3 }, true },
        { none:transpose():astype("float32").shape, none.is_contiguous }
      )
      assert.same({ {}, {}, {} }, none:fill(1):clone():to_table())
      local scalar = new("int32", { shape = {} })
      scalar[{}] = new("int8", { { 4 } })
      assert.same({ 4, {}, 4.0 }, { scalar[{}], scalar.strides, scalar:astype("float16"):get() })
      assert.same({ 4, 4 }, scalar:permute():broadcast_to(2):to_table())
    end)

    it("can have 64 axes", function()
      local shape, reversed = {}, {}
      for axis = 1, 64 do
        shape[axis], reversed[axis] = axis % 21 == 1 and 2 or 1, -axis
      end
      local a = new("uint8", { shape = shape }):copy_from "0123456789abcdef"
      local view = a:permute(reversed)
      assert.equal("084c2a6e195d3b7f", view:clone():to_bytes())
      assert.equal(("f"):byte(), view[shape])
      a[{}] = view
      assert.equal("084c2a6e195d3b7f", a:to_bytes())
      local z = a:astype "complex64"
      assert.equal(z:to_bytes(), new("complex64", z:to_table()):to_bytes())
    end)
  end)
end

describe("a view", function()
  local a = cuda.host_array("int32", ROWS)

  it("reorders axes", function()
    local cube = cuda.host_array("int8", 2, 3, 4)
    assert.same({ 2, 4, 3 }, cube:transpose().shape)
    assert.same({ 1, 4, 12 }, cube:transpose(1, -1).strides)
    assert.same({ 4, 2, 3 }, cube:permute(3, 1, 2).shape)
    assert.same({ 1, 12, 4 }, cube:permute({ -1, 1, 2 }).strides)
  end)

  it("is reshaped or reinterpreted where no copy is needed", function()
    assert.same({ 1, 3, 5, 7, 9, 11 }, a[{ {}, { 1, -1, 2 } }]:reshape(-1):to_table())
    assert.same({ 2, 1, 4 }, a:transpose():reshape(2, 2, 3).strides)
    assert.same({ 2, 1 }, a[{ {}, { 3, 4 } }]:view("int64").strides)
    assert.same({ 1, 4 }, a:transpose():view("float32").strides)
  end)

  it("names contiguous() where a copy is needed", function()
    local view, parts = a:transpose(), { "shape is {4, 3}", "strides are {1, 4}", "a:contiguous()" }
    refuses(parts, view.reshape, view, 12)
    refuses(parts, view.view, view, "int8")
    refuses(parts, index, view, "ptr")
    refuses(parts, index, view, "address")
  end)

  it("has the address past the end, when it is an empty slice there", function()
    assert.equal(a.address + a.nbytes, a:slice(4).address)
  end)

  it("is read-only once broadcast, and so are its views but not its copies", function()
    local repeated = a[{ {}, { 1, 1 } }]:broadcast_to(2, 3, 2)
    assert.same({ { 0, 4, 0 }, true }, { repeated.strides, repeated.is_read_only })
    local cell = repeated[{ 1, 2, { 1, 1 } }]
    for _, view in ipairs { cell, cell:contiguous(), cell:view "uint32", cell:unsynchronized() } do
      local parts = { "read-only", "a:clone()" }
      refuses(parts, assign, view, 1, 0)
      refuses(parts, assign, view, {}, 0)
      refuses(parts, view.set, view, 1, 0)
      refuses(parts, view.fill, view, 0)
      refuses(parts, view.copy_from, view, { 0 })
    end
    assert.same({ 0, 5 }, { cell:clone():fill(0)[1], cell[1] })
  end)

  it("can repeat more elements than memory holds, but not copy them", function()
    local vast = a:broadcast_to(1 << 50, 3, 4)
    assert.equal(12, vast[#vast])
    refuses("this machine has", vast.clone, vast)
    refuses("this machine has", vast.to_bytes, vast)
    refuses("overflows", a.broadcast_to, a, 1 << 60, 3, 4)
  end)

  it("refuses a wrong selection, naming the axis", function()
    for cause, key in pairs {
      ["4 is out of range for axis 1 of shape {3, 4}"] = { 4 },
      ["-5 is out of range for axis 2"] = { 1, -5 },
      ["indices start at 1"] = { 0 },
      ["got 3 entries, and shape {3, 4} has 2 axes"] = { 1, 1, 1 },
      ["expected an integer or { first, last, step }, got 1.5"] = { 1.5 },
      ['expected integers in { first, last, step }, got "2"'] = { { "2" } },
      ['got a table with the key "step"'] = { { 1, 3, step = 2 } },
      ["got a table with the key 4"] = { { 1, 3, 1, 1 } },
      ["the step is 0 for axis 2"] = { {}, { 1, 2, 0 } },
      ["0 to 2 with step 1 is out of range"] = { { 0, 2 } },
      ["1 to 4 with step 1 is out of range"] = { { 1, 4 } },
      ["3 to 1 with step 1 is out of range"] = { { 3, 1 } },
      ["1 to 3 with step -1 is out of range"] = { { 1, 3, -1 } },
      ["with step -9223372036854775808"] = { { math.mininteger, math.maxinteger, math.mininteger } },
      ["{} for a whole one"] = { [2] = 1 },
    } do
      refuses(cause, index, a, key)
      refuses(cause, assign, a, key, 0)
    end
    assert.same(ROWS, a:to_table())
  end)

  it("refuses wrong axes and shapes", function()
    refuses("no axis 3 in shape {3, 4}", a.transpose, a, 1, 3)
    refuses("axes count from 1", a.transpose, a, 0, 1)
    refuses("expected two axes to swap", a.transpose, a, 1)
    refuses("reshape(-1, 1) gives a column", a.transpose, a[{ 1 }])
    refuses("has 2 axes, got 3", a.permute, a, 1, 2, 3)
    refuses("axis 2 is named twice", a.permute, a, 2, -1)
    refuses("shape {3, 4} does not broadcast to {3, 5}", a.broadcast_to, a, 3, 5)
    refuses("does not broadcast to {4}", a.broadcast_to, a, 4)
    refuses("expected a complex array, got int32", a.imag, a)
    assert.same(ROWS, a:real():to_table())
    for _, name in ipairs { "clone", "contiguous", "real" } do
      refuses(name .. ": unexpected extra argument", a[name], a, 1)
    end
  end)

  it("refuses an assignment that would lose a kind of value, or does not broadcast", function()
    local new = cuda.host_array
    refuses({ "int32 array cannot hold float16", "astype" }, assign, a, {}, new("float16", 1))
    refuses("real() or imag()", assign, new("float64", 1), {}, new("complex64", 1))
    refuses("bool array cannot hold uint8", assign, new("bool", 1), {}, new("uint8", 1))
    refuses("true or false", assign, new("bool", 1), {}, 1)
    refuses("expected an integer", assign, a, { 1 }, 0.5)
    refuses("values[4]: expected an integer", assign, a, { 1 }, { 0, 0, 0, 0.5 })
    refuses("got nil", assign, a, { 1 }, nil)
    refuses("shape {3} does not broadcast to {3, 4}", assign, a, {}, { 0, 0, 0 })
    refuses("shape {3, 4} does not broadcast to {4}", assign, a, { 1 }, a)
    assert.same(ROWS, a:to_table())
  end)

  it("is refused of a closed array, and closed by a scope", function()
    local closed = cuda.scope(function()
      local view = a[{ 1 }]
      return function()
        return view
      end
    end)()
    for name in ("transpose permute broadcast_to real imag clone contiguous astype"):gmatch "%S+" do
      refuses("closed", closed[name], closed)
    end
    for _, key in ipairs { {}, { 1 }, "strides", "is_contiguous", "is_read_only" } do
      refuses("closed", index, closed, key)
    end
    refuses("closed", assign, closed, {}, 0)
    refuses("closed", assign, a, { 1 }, closed)
  end)
end)

describe("#gpu a view past 2^31 elements", function()
  it("is filled, cast, reversed and shifted to its end", function()
    local count = (1 << 31) + 5
    local a <close> = cuda.device_array("uint8", 2 * count)
    local even <close> = a[{ { 2, -1, 2 } }]
    even:fill(3)
    even[1], even[count] = 1, 9
    assert.same({ count, 0, 3, 9 }, { #even, a[#a - 1], a[#a - 2], a[#a] })
    local backwards <close> = even[{ { -1, 1, -1 } }]
    local wide <close> = backwards:astype "int16"
    assert.same({ 9, 3, 3, 1 }, { wide[1], wide[2], wide[count - 1], wide[count] })
    cuda.scope(function()
      even[{ { 1, -2 } }] = even[{ { 2 } }]
    end)
    assert.same(
      { 3, 3, 9, 9, 0 },
      { even[1], even[count - 2], even[count - 1], even[count], a[#a - 1] }
    )
  end)
end)
