local cuda = require "cuda"
local support = require "spec.support"
local launched, refuses, ONE = support.launched, support.refuses, support.ONE

describe("complex and 8-bit floats", function()
  local program = support.once(function()
    return cuda.Program [[
      #include <cuComplex.h>
      #include <cuda_fp16.h>
      #include <cuda/std/array>
      #include <cuda/std/complex>
      #include <cuda_fp8.h>
      using cuda::std::complex;
      namespace thrust { inline namespace v1 { template <class T> struct alignas(8) complex { T data[2]; }; } }
      namespace own { template <class T> struct complex { T r, i; }; }
      struct Mix { complex<float> z; const complex<double> *p; __nv_fp8_e4m3 e; cuda::std::array<int, 2> a; };
      __device__ complex<float> zs[3];
      __device__ __nv_fp8_e4m3 es[2][2];
      __device__ float2 pairs[3];
      __global__ void c64(const complex<float> *) {}
      __global__ void c128(complex<double> *) {}
      __global__ void thrusts(thrust::complex<float> *) {}
      __global__ void owns(own::complex<float> *) {}
      __global__ void pair(cuComplex *) {}
      __global__ void e4(__nv_fp8_e4m3 *) {}
      __global__ void e5x2(const __nv_fp8x2_e5m2 *) {}
      __global__ void values(complex<float>, double2, __nv_fp8_e4m3, __nv_fp8x2_e5m2) {}
      __global__ void mix(Mix) {}
      struct Halves { complex<__half> z, *p; };
      __global__ void c32(complex<__half> *) {}
      __global__ void halves(Halves, cuda::std::array<short, 3>) {}
      __global__ void scale(complex<float> *z, complex<float> by, __nv_fp8_e4m3 *e, __nv_fp8_e4m3 add) {
        *z = *z * by + float(*e) + float(add);
      }]]
  end)

  it("#device are pointed to by their dtype, their components or their bits", function()
    for name, accepted in pairs {
      c64 = "complex64 float32 int8 uint8",
      c128 = "complex128 float64 int8 uint8",
      c32 = "float16 int32 int8 uint32 uint8",
      thrusts = "complex64 float32 int8 uint8",
      pair = "complex64 float32",
      e4 = "float8_e4m3 int8 uint8",
      e5x2 = "float8_e5m2 int16 int8 uint16 uint8",
    } do
      local kernel, found = program():kernel(name), {}
      for dtype in pairs(require("cuda.core").dtypes) do
        found[#found + 1] = pcall(kernel, ONE, cuda.device_array(dtype, 4)) and dtype or nil
      end
      table.sort(found)
      assert.equal(accepted, table.concat(found, " "), name)
    end
    local doubles = cuda.device_array("float64", 1)
    refuses("expected a complex64 array, got float64", program():kernel "c64", ONE, doubles)
    program():kernel "owns"(ONE, doubles)
  end)

  it("#fake are passed as numbers, or as bytes", function()
    local kernel = program():kernel "values"
    local bytes = { ("<ff"):pack(1, 2), ("<dd"):pack(3, 4), "\x38", "\x3c\x40" }
    assert.same(bytes, { launched(kernel, { re = 1, im = 2 }, { re = 3, im = 4 }, 1, { 1, 2 }) })
    assert.same(bytes, { launched(kernel, { 1, 2 }, { 3, 4 }, "\x38", "\x3c\x40") })
    assert.same(bytes, {
      launched(
        kernel,
        cuda.struct("ff", 1, 2),
        { x = 3, y = 4 },
        cuda.struct("B", 0x38),
        cuda.struct("H", 0x403c)
      ),
    })
    assert.equal(("<ff"):pack(5, 0), (launched(kernel, 5, { 0, 0 }, 0, { 0, 0 })))
    refuses('the key "imag"', kernel, ONE, { imag = 1 }, { 0, 0 }, 0, { 0, 0 })
    refuses("(double2): expected a list", kernel, ONE, 0, 1, 0, { 0, 0 })
  end)

  it("#fake can be members", function()
    local kernel, p = program():kernel "mix", cuda.device_array("complex128", 1)
    local mix = { z = { re = 1, im = 2 }, p = p, e = 1, a = { 3, 4 } }
    assert.equal(("<ff i8 Bxxx i4i4 xxxx"):pack(1, 2, p.address, 0x38, 3, 4), launched(kernel, mix))
    mix.p = cuda.device_array("float32", 4)
    refuses({ "member p", "expected a complex128 array" }, kernel, ONE, mix)
  end)

  it("#fake are lists where they hold halves, as a cuda::std::array is", function()
    local kernel, halves = program():kernel "halves", { z = { 1, 2 }, p = cuda.null }
    assert.same(
      { ("<I2I2xxxxi8"):pack(0x3c00, 0x4000, 0), ("<hhh"):pack(1, 2, 3) },
      { launched(kernel, halves, { 1, 2, 3 }) }
    )
    refuses("expected a list of 3 items, got 2", kernel, ONE, halves, { 1, 2 })
    halves.p = cuda.device_array("float32", 1)
    refuses({ "member p", "expected a float16 array" }, kernel, ONE, halves, { 1, 2, 3 })
  end)

  it("#device are bytes as variables", function()
    for name, expected in pairs {
      zs = { "uint8", 24 },
      es = { "uint8", 4 },
      pairs = { "float32", 3, 2 },
    } do
      local variable = program():variable(name)
      assert.same(expected, { variable.dtype, table.unpack(variable.shape) })
    end
  end)

  it("#gpu reach the kernel", function()
    local z = cuda.pinned_array("complex64", { { re = 1, im = 2 } })
    program():kernel "scale"(
      ONE,
      z,
      { re = 3, im = 4 },
      cuda.pinned_array("float8_e4m3", { 1.5 }),
      0.25
    )
    assert.same({ -3.25, 10 }, { z[1].re, z[1].im })
  end)
end)
