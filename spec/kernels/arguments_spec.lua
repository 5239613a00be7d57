-- How a launch converts and checks numbers, pointers and vectors.
local cuda = require "cuda"
local launching = require "spec.support.launching"
local support = require "spec.support"
local testing = require "cuda.testing"
local fake, ONE = support.fake, support.ONE
local kernel, floats, refused = launching.kernel, launching.floats, launching.refused

-- stylua: ignore
local SCALARS = {
  true, -128, 255, -32768, 65535, -(1 << 31), (1 << 32) - 1, math.mininteger, -1, -1, 1.5, -2.5, 2, 0.1,
}

describe("#fake a launch", function()
  it("converts each scalar by its C type", function()
    kernel "scalars"(ONE, cuda.null, table.unpack(SCALARS))
    local integers = ("<b B h H i4 I4 i8 i8 b"):pack(table.unpack(SCALARS, 2, 10))
    local expected = ("<i8 B"):pack(0, 1) .. integers .. ("<H H f d"):pack(0x3e00, 0xc020, 2, 0.1)
    assert.equal(expected, table.concat(fake.last_launch().arguments))
  end)

  it("passes the address of a view, and a light userdata as it is", function()
    local x = floats(8)
    kernel "saxpy"(ONE, 1, x:slice(3), x.ptr, 0)
    local arguments = fake.last_launch().arguments
    assert.same(
      { x.address + 8, x.address },
      { ("i8"):unpack(arguments[2]), (("i8"):unpack(arguments[3])) }
    )
  end)
end)

describe("#device a launch", function()
  it("reports a mistake at the caller's line", function()
    local saxpy, x = kernel "saxpy", floats(1)
    local line = debug.getinfo(1, "l").currentline + 2
    local _, message = pcall(function()
      saxpy(ONE, 2, cuda.pinned_array("float64", 1), x, 1)
    end)
    local cause = "saxpy: argument 2 (const float *): expected a float32 array, got float64"
    assert.equal(("spec/kernels/arguments_spec.lua:%d: %s"):format(line, cause), message)
  end)

  it("refuses too few or too many arguments", function()
    refused({ "expected 4 arguments", "got 3" }, "saxpy", ONE, 1, floats(1), floats(1))
    refused({ "expected 4 arguments", "got 5" }, "saxpy", ONE, 1, floats(1), floats(1), 1, nil)
    refused("launch configuration", "saxpy", 1, floats(1), floats(1), 1)
    refused("got nothing", "bounded")
  end)

  it("refuses what is no device pointer", function()
    local closed = floats(1)
    closed:close()
    for _, case in ipairs {
      { nil, "got nil (a null pointer is cuda.null)" },
      { 4096, "got 4096" },
      { { 1 }, "got a table" },
      { "bytes", 'got "bytes"' },
      { io.stdout, "got a FILE*" },
      { cuda.host_array("float32", 1), "cannot reach a host array" },
      { cuda.pinned_array("int32", 1), "got int32" },
      { closed, "closed" },
    } do
      refused({ "saxpy: argument 3 (float *)", case[2] }, "saxpy", ONE, 1, floats(1), case[1], 1)
    end
  end)

  it("refuses a scalar that does not fit its type", function()
    local wrong =
      { 1, 128, -1, 32768, 65536, 1 << 32, -1, 2 ^ 63, -1.0, 128, "1", true, {}, floats(1) }
    for position, value in ipairs(wrong) do
      local arguments = { table.unpack(SCALARS) }
      arguments[position] = value
      refused(
        ("scalars: argument %d ("):format(position + 1),
        "scalars",
        ONE,
        cuda.null,
        table.unpack(arguments)
      )
    end
    refused(
      "(int): expected an integer from -2147483648 to 2147483647, got 2.5",
      "saxpy",
      ONE,
      1,
      cuda.null,
      cuda.null,
      2.5
    )
  end)

  it("checks what a pointer points to, and its alignment", function()
    local x, bytes, null = floats(8), cuda.pinned_array("uint8", 16), cuda.null
    kernel "pointers"(ONE, bytes, x, x:slice(5), bytes, cuda.pinned_array("uint64", 1))
    refused(
      { "argument 3 (float4 *)", "aligned to 16", "byte 4" },
      "pointers",
      ONE,
      null,
      null,
      x:slice(2),
      null,
      null
    )
    refused(
      "argument 2 (const Pair *): needs memory aligned to 4",
      "pointers",
      ONE,
      null,
      bytes:slice(2),
      null,
      null,
      null
    )
    refused("expected a uint64 array, got float32", "pointers", ONE, null, null, null, null, x)
  end)

  it("refuses a vector with the wrong components", function()
    local function vectors(parts, float2, int4)
      refused(
        parts,
        "vectors",
        ONE,
        cuda.null,
        float2,
        int4,
        { 1, 2, 3 },
        { 1 },
        { 1, 2 },
        { 1, 2 }
      )
    end
    vectors("(float2): expected a list of 2 components, got 3", { 1, 2, 3 }, { 1, 2, 3, 4 })
    vectors("(float2): expected a list of 2 components, got 1.5", 1.5, { 1, 2, 3, 4 })
    vectors("(int4), component 3: expected an integer", { 1, 2 }, { 1, 2, 0.5, 4 })
  end)
end)

describe("#gpu a kernel", function()
  it("receives every kind of scalar and vector", function()
    local out = testing.guarded("float64", 14)
    kernel "scalars"(ONE, out, table.unpack(SCALARS))
    assert.array_equal(
      { 1, -128, 255, -32768, 65535, -2 ^ 31, 2 ^ 32 - 1, -2 ^ 63, 2 ^ 64, -1, 1.5, -2.5, 2, 0.1 },
      out
    )
    kernel "vectors"(
      ONE,
      out,
      { 1, 2.5 },
      { 1, 2, 3, -4 },
      { 1, 2, 255 },
      { 7 },
      { 1, 0.1 },
      { 1, 0.25 }
    )
    assert.array_equal({ 2.5, -4, 255, 7, 1, 0.1, 0.25 }, out:slice(1, 7))
    assert.intact(out)
  end)
end)
