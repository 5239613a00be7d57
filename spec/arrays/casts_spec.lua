local cuda = require "cuda"
local dtypes = require("cuda.core").dtypes
local support = require "spec.support"
local tables = require "cuda.support.tables"
local refuses = support.refuses

local NAN, INF = 0 / 0, math.huge

-- `largest` is the code of the largest number, and the code after it stands for `beyond`.
local SMALL_FLOATS = {
  float8_e4m3 = { bits = "uint8", fraction = 3, bias = 7, largest = 0x7e, beyond = NAN },
  float8_e5m2 = { bits = "uint8", fraction = 2, bias = 15, largest = 0x7b, beyond = INF },
  float16 = { bits = "uint16", fraction = 10, bias = 15, largest = 0x7bff, beyond = INF },
  bfloat16 = { bits = "uint16", fraction = 7, bias = 127, largest = 0x7f7f, beyond = INF },
}

local function magnitude(format, code)
  local exponent, fraction = code >> format.fraction, code % (1 << format.fraction)
  local leading = exponent == 0 and 0 or 1
  return (leading + fraction / 2 ^ format.fraction) * 2 ^ (math.max(exponent, 1) - format.bias)
end

local function decoded(format, code)
  if code > format.largest then
    return code == format.largest + 1 and format.beyond or NAN
  end
  return magnitude(format, code)
end

-- Each number of the format, each tie and the doubles beside it; and what they round to.
local function roundings(format)
  local inputs, outputs = { INF, -INF, 1e300, NAN, 5e-324 }, {}
  tables.extend(outputs, { format.beyond, -format.beyond, format.beyond, NAN, 0.0 })
  local function add(input, code)
    local count, output = #inputs, decoded(format, code)
    inputs[count + 1], outputs[count + 1] = input, output
    inputs[count + 2], outputs[count + 2] = -input, -output
  end
  for code = 0, format.largest do
    local tie = (magnitude(format, code) + magnitude(format, code + 1)) / 2
    add(magnitude(format, code), code)
    add(tie * (1 - 2 ^ -52), code)
    add(tie, code + code % 2)
    add(tie * (1 + 2 ^ -52), code + 1)
  end
  return inputs, outputs
end

-- Tells the zeros apart, and no NaN from another.
local function same_numbers(expected, actual, what)
  assert.equal(#expected, #actual, what)
  for i, wanted in ipairs(expected) do
    local got = actual[i]
    if (wanted == wanted or got == got) and (wanted ~= got or 1 / wanted ~= 1 / got) then
      error(("%s: element %d is %s, and not %s"):format(what, i, got, wanted))
    end
  end
end

local function every_code(format)
  local codes, values, sign = {}, {}, 1 << (8 * dtypes[format.bits].size - 1)
  for code = 0, sign - 1 do
    codes[2 * code + 1], values[2 * code + 1] = code, decoded(format, code)
    codes[2 * code + 2], values[2 * code + 2] = sign | code, -decoded(format, code)
  end
  return codes, values
end

for _, kind in ipairs { "host", "device" } do
  local new = cuda[kind .. "_array"]
  local function cast(from, values, to)
    return new(from, values):astype(to):to_table()
  end

  describe((kind == "host" and "" or "#device ") .. "a cast of a " .. kind .. " array", function()
    for dtype, format in pairs(SMALL_FLOATS) do
      it("widens every " .. dtype .. " exactly", function()
        local codes, values = every_code(format)
        local array = new(format.bits, codes):view(dtype)
        same_numbers(values, array:to_table(), "read")
        same_numbers(values, array:astype("float32"):to_table(), "cast")
      end)

      it("rounds to the nearest " .. dtype .. " at every boundary", function()
        local inputs, outputs = roundings(format)
        same_numbers(outputs, new(dtype, inputs):to_table(), "written")
        same_numbers(outputs, cast("float64", inputs, dtype), "cast")
      end)
    end

    it("truncates and saturates floats, with NaN as 0", function()
      local values = { 1.9, -1.9, 200.5, 2 ^ 63, -2 ^ 63, INF, -INF, NAN }
      local most, least = math.maxinteger, math.mininteger
      assert.same({ 1, -1, 127, 127, -128, 127, -128, 0 }, cast("float32", values, "int8"))
      assert.same({ 1, 0, 200, 255, 0, 255, 0, 0 }, cast("float32", values, "uint8"))
      assert.same({ 1, -1, 200, most, least, most, least, 0 }, cast("float64", values, "int64"))
      assert.same({ 1, 0, 200, least, 0, -1, 0, 0 }, cast("float64", values, "uint64"))
    end)

    it("wraps integers, and rounds large ones once", function()
      assert.same({ 44, 255 }, cast("int32", { 300, -1 }, "uint8"))
      assert.same({ 2 ^ 64 }, cast("uint64", { -1 }, "float32"))
      assert.same({ 2 ^ 60 + 2 ^ 37 }, cast("int64", { (1 << 60) + (1 << 36) + 1 }, "float32"))
      assert.same({ 2 ^ 60 + 2 ^ 53 }, cast("int64", { (1 << 60) + (1 << 52) + 1 }, "bfloat16"))
    end)

    it("takes all but zero for true, and true for 1", function()
      assert.same({ false, true, true }, cast("float32", { -0.0, 1e-40, NAN }, "bool"))
      assert.same({ false, true }, cast("complex64", { 0, { im = 1 } }, "bool"))
      assert.same({ 0, 1 }, new("uint8", { 0, 7 }):view("bool"):astype("int8"):to_table())
    end)

    it("keeps the bits of a NaN when the dtype stays", function()
      local bits = { 0x7fa00001, 0xffc12345 }
      local reversed = new("uint32", bits):view("float32")[{ { 2, 1, -1 } }]
      assert.same({ bits[2], bits[1] }, reversed:astype("float32"):view("uint32"):to_table())
    end)

    it("refuses to drop imaginary parts", function()
      local z = new("complex64", { { re = 1, im = 2 } })
      refuses({ "complex64 to float32", "a:real()" }, z.astype, z, "float32")
      refuses({ "complex64 to int8", "a:real()" }, new, "int8", z)
      refuses("did you mean 'float32'", z.astype, z, "flaot32")
      refuses("unexpected extra argument", z.astype, z, "complex128", 1)
      refuses("unexpected extra argument", new, "complex128", z, 1)
    end)

    it("refuses a result whose size overflows", function()
      local empty = new("int8", 1 << 62, 0)
      refuses("overflows", empty.astype, empty, "float64")
    end)
  end)
end

describe("a complex element", function()
  it("is a number, or a table of one part or both", function()
    local z = cuda.host_array("complex128", { 1, { im = 2 }, { re = 3, im = 4 } })
    assert.same({ { re = 1, im = 0 }, { re = 0, im = 2 }, { re = 3, im = 4 } }, z:to_table())
    z[1] = z[3]
    assert.same({ re = 3, im = 4 }, z:get(1))
    for _, wrong in ipairs { {}, { 1, 2 }, { re = 1, imag = 2 }, { re = "1" }, true } do
      refuses("{ re = 1, im = 2 }", z.fill, z, wrong)
    end
    assert.same({ 2, 2 }, cuda.host_array("complex64", { { 1, 2 }, { 3, 4 } }).shape)
  end)
end)

describe("#device casts between every two dtypes", function()
  local function numbers(array)
    local is_complex = dtypes[array.dtype].category == "complex"
    if is_complex or dtypes[array.dtype].category == "float" then
      return array:view(is_complex and dtypes[array.dtype].component or array.dtype):to_table()
    end
    return array:view("uint8"):to_table()
  end

  it("give what the host does", function()
    math.randomseed(1)
    local noise, ordinary = {}, {}
    for i = 1, 512 do
      noise[i], ordinary[i] = math.random(0), (math.random() - 0.5) * 2 ^ math.random(-12, 66)
    end
    for from in pairs(dtypes) do
      local sources = { cuda.host_array("int64", noise):view(from) }
      sources[2] = cuda.host_array("float64", ordinary):astype(from)
      for _, source in ipairs(sources) do
        local on_device = cuda.device_array(source)
        for to, target in pairs(dtypes) do
          if dtypes[from].category ~= "complex" or target.category == "complex" or to == "bool" then
            local what = from .. " to " .. to
            same_numbers(numbers(source:astype(to)), numbers(on_device:astype(to)), what)
          end
        end
      end
    end
  end)
end)

describe("#gpu NVIDIA's own conversions", function()
  local SOURCE = [[
    #include <cuda_bf16.h>
    #include <cuda_fp8.h>
    #define CONVERSIONS(name, bits, narrowed, widened)                        \
      __global__ void narrow_##name(const double *in, bits *out) {            \
        double x = in[blockIdx.x];                                            \
        out[blockIdx.x] = narrowed;                                           \
      }                                                                       \
      __global__ void widen_##name(const bits *in, float *out) {              \
        bits x = in[blockIdx.x];                                              \
        out[blockIdx.x] = widened;                                            \
      }
    #define FP8(name, format)                                                 \
      CONVERSIONS(name, unsigned char, __nv_cvt_double_to_fp8(x, __NV_NOSAT, format), \
                  __half2float(__nv_cvt_fp8_to_halfraw(x, format)))
    FP8(float8_e4m3, __NV_E4M3)
    FP8(float8_e5m2, __NV_E5M2)
    CONVERSIONS(float16, unsigned short, __half_as_ushort(__double2half(x)),
                __half2float(__ushort_as_half(x)))
    CONVERSIONS(bfloat16, unsigned short, __bfloat16_as_ushort(__double2bfloat16(x)),
                __bfloat162float(__ushort_as_bfloat16(x)))]]

  it("agree at every code and boundary", function()
    local program = cuda.Program(SOURCE)
    local function theirs(name, source, dtype)
      local result = cuda.device_array(dtype, #source)
      program:kernel(name)({ grid = #source, block = 1 }, source, result)
      return result
    end
    for dtype, format in pairs(SMALL_FLOATS) do
      local wide = cuda.device_array("float64", (roundings(format)))
      local narrowed = theirs("narrow_" .. dtype, wide, format.bits):view(dtype)
      same_numbers(narrowed:to_table(), wide:astype(dtype):to_table(), "to " .. dtype)
      local codes = cuda.device_array(format.bits, (every_code(format)))
      local widened = theirs("widen_" .. dtype, codes, "float32")
      same_numbers(widened:to_table(), codes:view(dtype):astype("float32"):to_table(), dtype)
    end
  end)
end)
