local cuda = require "cuda"
local support = require "spec.support"
local refuses = support.refuses

local EXTREMES = {
  bool = { false, true },
  int8 = { -128, 127 },
  int16 = { -32768, 32767 },
  int32 = { -(1 << 31), (1 << 31) - 1 },
  int64 = { math.mininteger, math.maxinteger },
  uint8 = { 0, 255 },
  uint16 = { 0, 65535 },
  uint32 = { 0, (1 << 32) - 1 },
  uint64 = { 0, -2 },
  float16 = { -2 ^ -24, 65504 },
  bfloat16 = { -2 ^ -133, 2 ^ 127 },
  float32 = { -2 ^ -149, 16777215 },
  float64 = { -5e-324, 0.1 },
}

for _, kind in ipairs { "host", "pinned", "device", "managed" } do
  local new = cuda[kind .. "_array"]

  describe((kind == "host" and "" or "#device ") .. "a " .. kind .. " array", function()
    it("holds the extremes of every dtype, and starts as zeros", function()
      for dtype, values in pairs(EXTREMES) do
        local array = new(dtype, values)
        assert.same(values, array:to_table())
        array[1] = values[2]
        assert.equal(values[2], array[1])
        array = new(dtype, 37)
        assert.equal(("\0"):rep(array.nbytes), array:to_bytes())
        array:slice(2, 36):fill(values[2])
        assert.same({ values[2], values[2] }, { array[2], array[36] })
        assert.same({ new(dtype, 1)[1], new(dtype, 1)[1] }, { array[1], array[37] })
      end
    end)

    it("is made from dimensions, a shape, nested values or another array", function()
      local array = new("int16", { { 1, 2, 3 }, { 4, 5, 6 } })
      assert.same(
        { "int16", { 2, 3 }, 12, kind, 6 },
        { array.dtype, array.shape, array.nbytes, array.kind, #array }
      )
      assert.equal(kind ~= "host" and cuda.Device() or nil, array.device)
      assert.same({ 2, 3 }, new("int8", 2, 6 / 2).shape)
      assert.same({ 2, 3 }, new("int8", { shape = array.shape }).shape)
      local copy = new(array)
      array[1] = 9
      assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, cuda.host_array(copy):to_table())
    end)

    it("can be empty, or have no dimensions", function()
      assert.same({}, new("int8", 0):fill(1):copy_from({}):to_table())
      assert.same({ {}, {} }, new("int8", { {}, {} }):to_table())
      assert.equal("", new(new("float32", 3, 0)):to_bytes())
      local scalar = new("int8", { shape = {} }):fill(4)
      assert.same({ {}, 1, 4, 4 }, { scalar.shape, #scalar, scalar:get(), scalar:to_table() })
    end)

    it("is indexed flat from 1, or by dimension", function()
      local array, seen = new("int32", { { 1, 2 }, { 3, 4 } }), {}
      array:set(2, 1, 30)
      for i, value in pairs(array) do
        seen[i] = value
      end
      assert.same({ 1, 2, 30, 4 }, seen)
      assert.same({ 2, 30 }, { array:get(1, 2), array[6 / 2] })
      assert.is_nil(array[5])
      for _, index in ipairs { 0, -1, 1.5, 5, math.maxinteger } do
        refuses("index", function()
          array[index] = array[index] or 1
        end)
      end
      refuses("index 3 is out of range for dimension 2", array.get, array, 1, 3)
      refuses("takes 2 indices, got 1", array.get, array, 1)
    end)

    it("copies from arrays, tables and strings", function()
      local array = new("uint8", 2, 2)
      assert.equal("abcd", array:copy_from("abcd"):to_bytes())
      assert.equal("\1\2\3\4", array:copy_from({ 1, 2, 3, 4 }):to_bytes())
      assert.equal(
        "\5\6\7\8",
        array:copy_from(cuda.host_array("uint8", { { 5, 6 }, { 7, 8 } })):to_bytes()
      )
      refuses("3 bytes", array.copy_from, array, "abc")
      refuses("the source has 5 elements", array.copy_from, array, new("uint8", 5))
      refuses("expected a uint8 array, got int8", array.copy_from, array, new("int8", 4))
      refuses(
        "values[4]: expected an integer from 0 to 255, got 256",
        array.copy_from,
        array,
        { 0, 0, 0, 256 }
      )
      assert.equal("\5\6\7\8", array:to_bytes())
    end)

    it("copies between overlapping views as if through a buffer", function()
      local array = new("uint8", 6):copy_from "abcdef"
      array:slice(2):copy_from(array:slice(1, -2))
      assert.equal("aabcde", array:to_bytes())
    end)

    it("copies sizes around the staging chunks whole", function()
      for _, size in ipairs { (1 << 20) - 1, 1 << 20, (2 << 20) + 1, (5 << 20) + 7, (33 << 20) + 5 } do
        local bytes = ("0123456"):rep(size // 7 + 1):sub(1, size)
        assert.is_true(new("uint8", size):copy_from(bytes):to_bytes() == bytes)
      end
    end)

    it("shares memory with its views, which outlive it", function()
      local array = new("int32", { { 1, 2 }, { 3, 4 }, { 5, 6 } })
      local tail, flat, bytes = array:slice(-2), array:reshape(-1), array:view "uint8"
      array:close()
      support.collect()
      tail[1] = 33
      assert.same({ { 33, 4 }, { 5, 6 } }, tail:to_table())
      assert.same({ { 6 }, 33, { 3, 8 }, 33 }, { flat.shape, flat[3], bytes.shape, bytes[9] })
      assert.equal(flat.address + 8, tail.address)
      assert.same({ 0, 2 }, tail:slice(3).shape)
    end)

    it("says that it is closed, whatever is asked", function()
      local array
      do
        local scoped <close> = new("int8", 2)
        array = scoped
      end
      array:close()
      assert.is_true(array.closed)
      for _, name in ipairs {
        "get",
        "set",
        "fill",
        "copy_from",
        "to_table",
        "to_bytes",
        "slice",
        "reshape",
        "view",
        "unsynchronized",
      } do
        refuses("closed", array[name], array, 1)
      end
      for _, key in ipairs { 1, 3, "dtype", "shape", "nbytes", "kind", "device", "ptr", "address" } do
        refuses("closed", function()
          return array[key]
        end)
      end
      refuses("closed", new, array)
    end)

    it("refuses at once a size that the machine cannot hold", function()
      refuses({ "cannot allocate 1125899906842624 bytes of " .. kind }, new, "uint8", 1 << 50)
      refuses("overflows", new, "float32", 1 << 31, 1 << 31)
      refuses("overflows", new, "uint8", 1 << 32, 0, 1 << 32)
    end)
  end)
end

describe("an array", function()
  local new = cuda.host_array

  it("rounds floats to nearest even, in one step", function()
    local function rounded(dtype, value)
      return new(dtype, { value })[1]
    end
    assert.same(
      { 2048, 2052, 2050 },
      { rounded("float16", 2049), rounded("float16", 2051), rounded("float16", 2049 + 2 ^ -30) }
    )
    assert.same(
      { 65504, math.huge, -math.huge },
      { rounded("float16", 65519), rounded("float16", 65520), rounded("bfloat16", -1e39) }
    )
    assert.same({ 0, 2 ^ -24, 256, 260 }, {
      rounded("float16", 2 ^ -25),
      rounded("float16", 2 ^ -25 * 1.01),
      rounded("bfloat16", 257),
      rounded("bfloat16", 259),
    })
    assert.equal(-math.huge, 1 / rounded("float16", -1e-300))
    assert.equal("nan", (tostring(rounded("float16", 0 / 0)):match "nan"))
  end)

  it("gives back every 16-bit float as it was stored", function()
    local bits = cuda.range(0, 65535, { dtype = "uint16", kind = "host" })
    for _, dtype in ipairs { "float16", "bfloat16" } do
      local values = bits:view(dtype):to_table()
      local again, changed = new(dtype, values):view "uint16", 0
      for i, value in ipairs(values) do
        changed = changed + ((value == value and again[i] ~= i - 1) and 1 or 0)
      end
      assert.equal(0, changed)
    end
  end)

  it("refuses values that do not fit", function()
    for _, case in ipairs {
      { "int8", 128 },
      { "uint8", -1 },
      { "int32", 0.5 },
      { "int64", 2 ^ 63 },
      { "uint64", 2 ^ 64 },
      { "float32", "1" },
      { "bool", 1 },
      { "int8" },
    } do
      local array = new(case[1], 1)
      refuses(case[1] .. " element: expected", array.fill, array, case[2])
      refuses(case[1] .. " element: expected", array.set, array, 1, case[2])
    end
    assert.equal(math.mininteger, new("uint64", { 2 ^ 63 })[1])
  end)

  it("refuses ragged and cyclic tables", function()
    refuses({ "values[2]", "ragged", "list of 2, got one of 1" }, new, "int8", { { 1, 2 }, { 3 } })
    refuses({ "values[2]", "ragged" }, new, "int8", { { 1 }, 2 })
    refuses("values[2]: expected an integer", new, "int8", { 1, { 2 } })
    local cycle, doubling = {}, {}
    cycle[1] = cycle
    refuses("cyclic", new, "int8", cycle)
    for _ = 1, 50 do
      doubling = { doubling, doubling }
    end
    refuses("this machine has", new, "int8", doubling)
  end)

  it("refuses a shape given as values, with the right spelling", function()
    refuses('cuda.host_array("int32", { shape = a.shape })', new, "int32", new("int8", 2, 3).shape)
  end)

  it("refuses other mistakes by name", function()
    refuses("did you mean 'float32'", new, "flaot32", 1)
    refuses("did you mean 'shape'", new, "int8", { shap = { 2 } })
    refuses("not both", new, "int8", { 1, 2, shape = { 2 } })
    refuses("a dtype such as", new, 3)
    refuses("got nothing", new, "int8")
    refuses("at least 0, got -1", new, "int8", -1)
    refuses('got "2"', new, "int8", "2")
    local array = new("int16", 3)
    refuses("call methods with ':'", array.fill, 1)
    refuses("out of range", array.slice, array, 2, 4)
    refuses("out of range", array.slice, array, 0)
    refuses("has 4 elements, and the array has 3", array.reshape, array, 2, 2)
    refuses("do not divide", array.view, array, "int32")
    refuses("not aligned for int32", array.view, array:slice(2), "int32")
    refuses("this machine has", array.to_table, new("int8", 1 << 40, 0))
  end)
end)

for _, kind in ipairs { "host", "device" } do
  describe(
    (kind == "host" and "" or "#device ") .. "a " .. kind .. " array past 2^32 elements",
    function()
      it("keeps lengths and offsets in 64 bits", function()
        local length = (1 << 32) + 16
        local array <close> = cuda[kind .. "_array"]("uint8", length)
        array[(1 << 31) + 1], array[length] = 1, 2
        local tail <close> = array:slice((1 << 32) + 1, -2)
        tail:fill(3):view("uint8"):slice(1, 2):copy_from "\4\5"
        assert.same({ length, length }, { #array, array.nbytes })
        assert.same({ 0, 1, 0, 4, 5, 3, 2 }, {
          array[1],
          array[(1 << 31) + 1],
          array[1 << 32],
          array[(1 << 32) + 1],
          tail[2],
          tail[15],
          array[length],
        })
        assert.equal(2, array:reshape(16, -1):get(16, length // 16))
      end)
    end
  )
end

describe("#gpu an array past 2^32 bytes", function()
  it("is filled and copied to its end", function()
    local length, value = (1 << 29) + 3, 0x0123456789abcdef
    local source <close> = cuda.device_array("int64", length):fill(value)
    local copy <close> = cuda.device_array(source)
    assert.same({ value, value, value }, { copy[1], copy[1 << 28], copy[length] })
    assert.equal(0x0707070707070707, copy:view("uint8"):fill(7):view("int64")[length])
  end)
end)
