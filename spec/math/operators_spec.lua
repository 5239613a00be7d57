-- What elementwise math takes, refuses and gives back. numpy_spec.lua checks its values at length.
local cuda = require "cuda"
local support = require "spec.support"
local refuses = support.refuses

local function evaluate(expression, names)
  return assert(load("return " .. expression, "=expression", "t", names))()
end

for _, kind in ipairs { "host", "device" } do
  local new = cuda[kind .. "_array"]
  local computing, checking = kind == "host" and "" or "#gpu ", kind == "host" and "" or "#device "

  describe(computing .. "an operator on " .. kind .. " arrays", function()
    for _, row in ipairs {
      { "a + b", "int32", { 9, -5 } },
      { "1 - a", "int32", { -6, 8 } },
      { "a * 0.5", "float32", { 3.5, -3.5 } },
      { "a / b", "float32", { 3.5, -3.5 } },
      { "a // b", "int32", { 3, -4 } },
      { "a % b", "int32", { 1, 1 } },
      { "a ^ 2", "float32", { 49, 49 } },
      { "a & b", "int32", { 2, 0 } },
      { "a | b", "int32", { 7, -5 } },
      { "a ~ b", "int32", { 5, -5 } },
      { "a << b", "int32", { 28, -28 } },
      { "a >> b", "int32", { 1, -2 } },
      { "-a", "int32", { -7, 7 } },
      { "~a", "int32", { -8, 6 } },
    } do
      it("gives " .. row[1], function()
        local result = evaluate(row[1], { a = new("int32", { 7, -7 }), b = new("int8", { 2 }) })
        assert.same({ kind, row[2], row[3] }, { result.kind, result.dtype, result:to_table() })
      end)
    end

    it("raises at an integer division by zero, and works again afterwards", function()
      local a = new("int32", { 6, 6, 6 })
      for _, method in ipairs { "floor_divide", "remainder" } do
        local message = refuses({ method, "integer division by zero" }, function()
          a[method](a, new("int32", { 1, 0, 2 })):to_table()
        end)
        assert.equal("kernel", cuda.error_kind(message))
      end
      assert.same({ 1, 1, 1 }, (a // a):to_table())
    end)
  end)

  describe(checking .. "elementwise math on " .. kind .. " arrays", function()
    for _, row in ipairs {
      { "a < a", "a:lt(b)" },
      { "a >= 0", "a:ge(b)" },
      { "a + new('int8', 2)", "add: shapes {2, 3} and {2} do not broadcast" },
      { "a * '2'", 'multiply: expected an array, a number or a boolean, got "2"' },
      { "a - { 1, 2, 3 }", "make an array of it" },
      { "a + 300", "expected an integer from -128 to 127, got 300" },
      { "a & 1.0", "bitwise_and: it has no meaning for float32 values" },
      { "-new('bool', 1)", "negative: it has no meaning for bool values" },
      { "new('complex64', 1):gt(0)", "take a:real(), a:imag() or a:abs()" },
      { "new('float8_e4m3', 1) + 1", "float8_e4m3 is only for storage" },
      { "a.add(a)", "call methods with ':'" },
      { "a * nil", "check that it is set" },
      { "a:exp(nil, 1)", "exp: unexpected extra argument, 1" },
      { "a:add(1, { ot = a })", "unknown option 'ot'" },
      { "a:clip()", "expected a lower bound, an upper bound or both" },
      { "cuda.where(true, 1, 2)", "where: expected at least one array" },
      { "a:add(1, { out = new('int8', 3) })", "out has shape {3}, and the result {2, 3}" },
      { "a:add(0.5, { out = a })", "out is int8, which cannot hold a result of float32" },
      { "a:add(1, { out = a[{ 1 }]:broadcast_to(2, 3) })", "out is read-only" },
    } do
      it("refuses " .. row[1], function()
        local ok, message =
          pcall(evaluate, row[1], { a = new("int8", 2, 3), new = new, cuda = cuda })
        assert.is_false(ok)
        support.contains(message, row[2])
      end)
    end

    it("leaves == as identity", function()
      local a = new("int8", 1)
      assert.is_false(a == a:clone())
    end)

    it("refuses options in the place of an operand", function()
      local a = new("int8", 3)
      refuses("the options come after every operand", a.clip, a, 1, { out = a })
    end)

    it("refuses a closed operand or out, even where it has a plan", function()
      local a, b = new("int8", 3), new("int8", 3)
      a:add(b, { out = a })
      b:close()
      refuses("closed", a.add, a, b, { out = a })
      refuses("closed", a.add, a, a, { out = b })
    end)

    it("checks each Lua number, and each out, though it has a plan", function()
      local a = new("int8", 1, 3)
      a:add(1, { out = a })
      refuses("got 128", a.add, a, 128, { out = a })
      refuses("read-only", a.add, a, 1, { out = a:broadcast_to(1, 3) })
    end)
  end)

  describe(computing .. "out, on " .. kind .. " arrays,", function()
    it("is returned, and the operands broadcast to it", function()
      local out = new("float64", 2, 2)
      assert.equal(out, new("int8", { 1, 2 }):add(1, { out = out }))
      assert.same({ { 2, 3 }, { 2, 3 } }, out:to_table())
    end)

    it("gets a result that has wrapped or rounded in its own dtype", function()
      assert.equal(-56, new("int8", { 100 }):add(100, { out = new("int32", 1) })[1])
      assert.equal(2048, new("float16", { 2048 }):add(1, { out = new("float32", 1) })[1])
    end)

    it("may overlap an operand in one call and not in the last", function()
      local a = new("int32", { 1, 2, 3, 4, 5, 6, 7, 8 })
      local backwards = a[{ { -1, 1, -1 } }]
      backwards:add(0, { out = new("int32", 8) })
      assert.same({ 8, 7, 6, 5, 4, 3, 2, 1 }, backwards:add(0, { out = a }):to_table())
    end)
  end)
end

describe("#device the place of the work", function()
  it("cannot be both the host and the GPU", function()
    local near = cuda.host_array("int32", 2)
    for _, kind in ipairs { "device", "pinned", "managed" } do
      local far = support.ints(kind, 2)
      refuses({ "a host array cannot meet", "cuda.device_array(a)" }, near.add, near, far)
      refuses("a host array cannot meet", far.add, far, 1, { out = near })
    end
  end)

  it("is the GPU for pinned and managed operands", function()
    local pinned, managed = support.ints("pinned", { 1, 2 }), support.ints("managed", { 10, 20 })
    local sum = pinned + managed
    assert.equal("device", sum.kind)
    assert.equal(pinned, sum:add(managed, { out = pinned }))
    if not support.fake then
      assert.same({ 21, 42 }, pinned:to_table())
    end
  end)
end)

describe("#fake with a second device, the work", function()
  local function on_second(...)
    return cuda.Device(1).default_stream:run(...)
  end

  it("runs where its operands are, whichever device is current", function()
    local near, far = support.ints("device", 2), on_second(support.ints, "device", 2)
    for _ = 1, 2 do
      assert.equal(1, (far + 1).device.ordinal)
      assert.equal(0, on_second(near.add, near, 1).device.ordinal)
    end
    assert.equal(0, cuda.Device().ordinal)
  end)

  it("runs on the current device if they are all pinned", function()
    local pinned = support.ints("pinned", 2)
    assert.equal(0, (pinned + 1).device.ordinal)
    assert.equal(1, on_second(pinned.add, pinned, 1).device.ordinal)
  end)

  it("is refused if they are on both", function()
    local near, far = support.ints("device", 2), on_second(support.ints, "device", 2)
    refuses("the arrays are on devices 0 and 1", near.add, near, far)
    refuses("the arrays are on devices 0 and 1", near.add, near, near, { out = far })
  end)
end)
