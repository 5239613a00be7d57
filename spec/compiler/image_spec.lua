local cuda = require "cuda"
local from_bytes = require "spec.support.from_bytes"
local support = require "spec.support"
local refuses, ONE = support.refuses, support.ONE

local SOURCE = [[
  struct Pair { int a, b; };
  extern "C" { __device__ int bias[2] = {10, 0}; }
  __global__ void scale(float factor, float *x, Pair pair) { *x = *x * factor + pair.b + bias[0]; }
  template <class T> __global__ void clear(T *x) { *x = 0; }
  template __global__ void clear(int *);]]
local TYPES = { "float", "float *", "struct Pair" }

local function compiled(arch)
  return cuda.Program(SOURCE, { arch = arch or "sm_90" })
end

-- The plainest fatbin: one cubin, not compressed.
local function fatbin_of(cubin)
  cubin = cubin .. ("\0"):rep(-#cubin % 8)
  local member = ("<I2I2I4I8 I4I4 I2I2I4 I4I4 I8 I8I8"):pack(
    2,
    0x101,
    64,
    #cubin,
    0,
    0,
    8,
    1,
    90,
    0,
    0,
    0x11,
    0,
    0
  ) .. cubin
  return ("<I4I2I2I8"):pack(0xba55ed50, 1, 16, #member) .. member
end

local IMAGES = {
  cubin = function()
    return compiled().cubin
  end,
  ptx = function()
    return "\xef\xbb\xbf" .. compiled().ptx:gsub("\n", "\r\n")
  end,
  fatbin = function()
    return fatbin_of(compiled().cubin)
  end,
}

describe("a compiled file", function()
  it("lists its kernels with no GPU, and takes declared types", function()
    for _, format in ipairs { "cubin", "ptx" } do
      local program = from_bytes("k." .. format, IMAGES[format]())
      assert.same({ "_Z5clearIiEvPT_", "scale" }, program:kernels())
      assert.same(
        { { type = "int32_t *", size = 8 } },
        program:kernel("_Z5clearIiEvPT_", { "int32_t *" }).params
      )
      refuses("by its symbol, one of _Z5clearIiEvPT_", program.kernel, program, "clear")
      refuses(
        "unknown parameter type 'flaot *'",
        program.kernel,
        program,
        "scale",
        { "float", "flaot *", "long" }
      )
    end
  end)

  it("keeps the letter of its architecture", function()
    for _, arch in ipairs { "sm_90", "sm_90a" } do
      assert.equal(arch, from_bytes("k.cubin", compiled(arch).cubin).arch)
    end
  end)

  it("has the kernels of PTX with pragmas and comments in their headers", function()
    local program = from_bytes(
      "k.ptx",
      [[
      .version 8.0 /* .entry commented() {} */
      .target sm_90
      .address_size 64
      .file 1 "a//b /* c"
      .visible .entry first(.param .u32 n /* ; */) .pragma "nounroll", "x;y"; { ret; }
      .visible .entry second(.param .align 4 .b8 s[12]) // ;
      .maxntid 32, 1, 1
      .pragma "nounroll";
      { ret; }]]
    )
    assert.same({ "first", "second" }, program:kernels())
    assert.equal(12, program:kernel("second", { "struct S" }).params[1].size)
  end)

  it("is refused when truncated anywhere", function()
    for _, format in ipairs { "cubin", "fatbin" } do
      local bytes = IMAGES[format]()
      for length = 4, #bytes - 1, #bytes // 40 do
        refuses("truncated", from_bytes, "k." .. format, bytes:sub(1, length))
      end
      refuses("truncated", from_bytes, "k." .. format, bytes:sub(1, -2))
    end
  end)

  it("is refused when a header would send the driver outside it", function()
    local cubin = compiled().cubin
    local function refuses_with(offset, field)
      local damaged = cubin:sub(1, offset) .. field .. cubin:sub(offset + #field + 1)
      refuses("k.cubin is truncated or damaged", from_bytes, "k.cubin", damaged)
      refuses("k.fatbin is truncated or damaged", from_bytes, "k.fatbin", fatbin_of(damaged))
    end
    local first_segment = ("<i8"):unpack(cubin, 33)
    local last_segment = first_segment + 56 * (("<I2"):unpack(cubin, 57) - 1)
    for _, far in ipairs { #cubin + 8, math.maxinteger, -1 } do
      refuses_with(first_segment + 8, ("<i8"):pack(far)) -- its offset
      refuses_with(last_segment + 32, ("<i8"):pack(far)) -- its size in the file
    end
    refuses_with(54, "\xff\xff") -- the size of a program header
    refuses_with(58, "\xff\xff") -- the size of a section header
  end)

  it("is refused when it is something else", function()
    refuses("is not a cubin", from_bytes, "k.cubin", "")
    refuses(
      "another kind of processor",
      from_bytes,
      "k.cubin",
      require("cuda.support.files").read(support.lua)
    )
    refuses("is not PTX", from_bytes, "k.ptx", SOURCE)
    refuses("is not a fatbin", from_bytes, "k.fatbin", compiled().cubin)
  end)
end)

describe("#device a compiled file", function()
  for format, make in pairs(IMAGES) do
    it("runs as a " .. format .. ", with its declared types checked against the driver", function()
      local program, x = from_bytes("k." .. format, make()), cuda.pinned_array("float32", { 2 })
      program:kernel("scale", TYPES)(ONE, 3, x, cuda.struct("ii", 0, 1))
      if support.fake then
        assert.same(
          { ("f"):pack(3), ("i8"):pack(x.address), ("ii"):pack(0, 1) },
          support.fake.last_launch().arguments
        )
      else
        assert.equal(17, x[1])
      end
      refuses(
        "expected a float32 array",
        program:kernel("scale", TYPES),
        ONE,
        3,
        x:view "int32",
        "12345678"
      )
      refuses(
        "parameter 1 is declared as double, of 8 bytes",
        program.kernel,
        program,
        "scale",
        { "double", "float *", "long" }
      )
      refuses(
        "1 parameters are declared, and the compiled kernel has 3",
        program.kernel,
        program,
        "scale",
        { "float" }
      )
      refuses(
        "compiled kernel has 3",
        program.kernel,
        program,
        "scale",
        { "float", "float *", "long", "int" }
      )
      if format ~= "ptx" or not support.fake then
        assert.equal(10, program:variable("bias"):view("int32")[1])
      end
    end)
  end

  it("names both architectures when it is for another", function()
    local kernel = compiled("sm_80"):kernel "scale"
    refuses(
      { "a cubin for sm_80", cuda.Device().arch, "CUDA_ERROR_NO_BINARY_FOR_GPU" },
      kernel,
      ONE,
      1,
      cuda.null,
      "12345678"
    )
  end)

  it("names both versions when its PTX is too new", function()
    local program =
      from_bytes("k.ptx", (compiled().ptx:gsub("%.version %d+%.%d+", ".version 19.9")))
    local versions = {
      "PTX 19.9",
      "driver for CUDA " .. cuda.info().driver.version,
      "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
    }
    local kernel = program:kernel("scale", TYPES)
    refuses(versions, kernel.load, kernel)
  end)
end)
