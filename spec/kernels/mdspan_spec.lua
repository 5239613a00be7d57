local cuda = require "cuda"
local support = require "spec.support"
local launched, refuses, ONE = support.launched, support.refuses, support.ONE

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
