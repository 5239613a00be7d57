local cuda = require "cuda"
local support = require "spec.support"
local refuses, ONE = support.refuses, support.ONE

local launched = support.launched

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

describe("an mdspan", function()
  local program = support.once(function()
    return cuda.Program [[
      #include <cuda/std/mdspan>
      using namespace cuda::std;
      template <class T, class L = layout_right, class I = int> using Matrix = mdspan<T, dextents<I, 2>, L>;
      __global__ void right(Matrix<float>) {}
      __global__ void left(Matrix<const float, layout_left, size_t>) {}
      __global__ void strided(mdspan<const float, extents<int, dynamic_extent, 3>, layout_stride>) {}
      __global__ void fixed(mdspan<float, extents<int, 2, 3>>) {}
      __global__ void small(Matrix<float, layout_stride, signed char>) {}
      __global__ void vectors(mdspan<float2, dextents<int, 1>, layout_stride>) {}
      struct Pair { int n; Matrix<const float, layout_stride> a; Matrix<float> b[1]; };
      __global__ void pair(Pair) {}
      __global__ void single(mdspan<float, extents<int>>) {}
      __global__ void copy(Matrix<float, layout_left> to, Matrix<const float, layout_stride, long> from) {
        for (int i = 0; i < to.extent(0); i++)
          for (int j = 0; j < to.extent(1); j++) to(i, j) = from(i, j);
      }]]
  end)

  local function matrix(rows, columns)
    return cuda.device_array("float32", rows * columns):reshape { rows, columns }
  end

  it("#fake takes an array's shape and strides", function()
    local function check(name, array, format, ...)
      local expected = ("<i8" .. format):pack(array[{ 1, { 1, 1 } }].address, ...)
      assert.equal(expected, launched(program():kernel(name), array):sub(1, #expected), name)
    end
    check("right", matrix(2, 3), "i4i4", 2, 3)
    check("left", matrix(2, 3):transpose(), "i8i8", 3, 2)
    check("strided", matrix(5, 8)[{ { 2, 5 }, { 2, 6, 2 } }], "i4i4i4", 4, 8, 2)
    check("strided", matrix(1, 3):broadcast_to { 4, 3 }, "i4i4i4", 4, 0, 1)
    check("fixed", matrix(2, 3), "")
    check("single", matrix(1, 1), "")
    check("vectors", matrix(5, 4)[{ {}, { 1, 2 } }], "i4i4", 5, 2)
  end)

  it("#device refuses an array that does not fit, with the numbers", function()
    local function check(name, array, ...)
      refuses({ ... }, program():kernel(name), ONE, array)
    end
    check("right", matrix(2, 3):transpose(), "layout_right", "shape {3, 2} and strides {1, 3}")
    check("left", matrix(2, 3), "column-major", "strides {3, 1}")
    check("right", cuda.device_array("float32", 6), "expected 2 axes", "shape {6}")
    check("right", matrix(2, 3):view "int32", "expected a float32 array, got int32")
    check("strided", matrix(3, 4), "an extent of 3 on axis 2", "shape {3, 4}")
    check("strided", matrix(2, 3)[{ { -1, 1, -1 } }], "no negative stride", "{-3, 1}")
    check("small", matrix(3, 100)[{ {}, { 1, 2 } }], "spans 202 elements", "int8, stops at 127")
    check("small", matrix(1, 3):broadcast_to { 2, 3 }, "read-only")
    check("vectors", matrix(2, 3), "one element of 8 bytes")
    check("right", {}, "expected an array, got a table")
  end)

  it("#fake can be a member", function()
    local x = matrix(2, 3)
    assert.equal(
      ("<i8 i8 i4i4i4i4 i8 i4i4"):pack(1, x.address, 3, 2, 1, 3, x.address, 2, 3),
      launched(program():kernel "pair", { n = 1, a = x:transpose(), b = { x } })
    )
  end)

  it("#fake still takes a cuda.struct", function()
    local x = matrix(2, 3)
    assert.equal(
      ("<i8i4i4"):pack(x.address, 2, 3),
      launched(program():kernel "right", cuda.struct("Pii", x, 2, 3))
    )
  end)

  it("#gpu reaches the kernel", function()
    local from = cuda.device_array("float32", { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } })
    local to = matrix(2, 3)
    program():kernel "copy"(ONE, to:transpose(), from[{ {}, { 1, 3, 2 } }])
    assert.same({ { 1, 4, 7 }, { 3, 6, 9 } }, to:to_table())
  end)
end)

describe("a tensor map", function()
  local program = support.once(function()
    return cuda.Program [[
      #include <lua_cuda/tensor_map.cuh>
      struct alignas(128) Own { unsigned long long opaque[16]; };
      struct Loose { unsigned long long opaque[16]; };
      struct Group { int pick; CUtensorMap maps[2]; Own own; };
      struct Shifted { long n; Loose map; };
      __device__ void load(const void *map, float *out) {
        __shared__ alignas(128) float tile[4];
        __shared__ lua_cuda::bulk_barrier barrier;
        barrier.init();
        barrier.expect(sizeof tile);
        lua_cuda::bulk_load(tile, *(const CUtensorMap *)map, barrier, 0);
        barrier.wait();
        *out = tile[3];
      }
      __global__ void own(const __grid_constant__ Own map, float *out) { load(&map, out); }
      __global__ void group(const __grid_constant__ Group g, float *out) { load(&g.maps[g.pick], out); }
      __global__ void loose(const __grid_constant__ Loose map, float *out) { load(&map, out); }
      __global__ void shifted(Shifted) {}
      __global__ void copied(const __grid_constant__ CUtensorMap good, CUtensorMap map, float *out) {
        load(&good, out), load(&map, out);
      }
      __global__ void copied_group(Group g, float *out) { load(&g.maps[g.pick], out); }
      __global__ void stored(CUtensorMap map, CUtensorMap *out) { *out = map; }]]
  end)

  local function map_of(last)
    return cuda.TensorMap(cuda.device_array("float32", { 0, 0, 0, last }), { box = { 4 } })
  end

  it("#fake fills a struct of its size, or a member", function()
    local a, b = map_of(1), map_of(2)
    local bytes_a = launched(program():kernel "stored", a, cuda.null)
    local bytes_b = launched(program():kernel "stored", b, cuda.null)
    assert.equal(bytes_a, (launched(program():kernel "own", a, cuda.null)))
    local group =
      launched(program():kernel "group", { pick = 1, maps = { a, b }, own = a }, cuda.null)
    assert.same({ bytes_a .. bytes_b, bytes_a }, { group:sub(65, 320), group:sub(385) })
  end)

  it("#device is refused where the code would fault on it", function()
    local map = map_of(1)
    refuses(
      { "argument 2", "__grid_constant__" },
      program():kernel "copied",
      ONE,
      map,
      map,
      cuda.null
    )
    refuses(
      { "member maps[1]", "__grid_constant__" },
      program():kernel "copied_group",
      ONE,
      { pick = 0, maps = { map, map }, own = map },
      cuda.null
    )
    refuses("this type is aligned to 8", program():kernel "loose", ONE, map, cuda.null)
    refuses("this one starts at byte 8", program():kernel "shifted", ONE, { n = 1, map = map })
  end)

  it("#gpu reaches the kernel", function()
    local out = cuda.pinned_array("float32", 1)
    program():kernel "own"(ONE, map_of(7), out)
    assert.equal(7, out[1])
    program():kernel "group"(
      ONE,
      { pick = 1, maps = { map_of(1), map_of(2) }, own = map_of(3) },
      out
    )
    assert.equal(2, out[1])
  end)
end)
