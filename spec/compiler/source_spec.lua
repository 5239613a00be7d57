local cuda = require "cuda"
local support = require "spec.support"
local refuses, contains, SM_90 = support.refuses, support.contains, support.SM_90

local types_of = support.types_of
local with = support.with_arch

describe("a compile error", function()
  it("points to the Lua file and line", function()
    local line = debug.getinfo(1, "l").currentline + 3
    local source = [[
      __global__ void k(int *p) {
        *p = missing;
      }]]
    local expected = {
      "NVRTC_ERROR_COMPILATION",
      ('spec/compiler/source_spec.lua:%d: error: identifier "missing"'):format(line),
    }
    refuses(expected, cuda.kernel, source, SM_90)
    refuses(expected, cuda.kernel, source, with { lineinfo = true })
    refuses(expected, cuda.kernel, "#define PIECED 1\n" .. source, SM_90)
    refuses("named.cu(2): error", cuda.kernel, source, with { name = "named.cu" })
  end)

  it("does so in a script saved with CRLF and a byte-order mark", function()
    local folder <close> = support.folder()
    local script = folder:write(
      "é x.lua",
      '\xef\xbb\xbflocal cuda = require "cuda"\r\ncuda.kernel([[\r\n\r\noops]], { arch = "sm_90" })'
    )
    contains(
      support.execute({ support.lua, script }, support.environment()).stderr,
      "é x.lua:4: error"
    )
  end)

  it("shows nothing that we added", function()
    for _, source in ipairs {
      "__global__ void k() {",
      "__global__ void k() {} /* open",
      "namespace n { __global__ void k() {}",
    } do
      assert.is_nil(refuses("error", cuda.kernel, source, SM_90):find "lua_cuda")
    end
  end)

  it("names a NUL, UTF-16 and a header that is missing", function()
    refuses("NUL byte on line 2", cuda.Program, "//\n\0__global__ void k() {}", SM_90)
    refuses("UTF-16", cuda.Program, "\xff\xfe/\0/\0", SM_90)
    refuses("add its folder to include_path", cuda.Program, '#include "mine.h"', SM_90)
    refuses("use <cuda/std/tuple>", cuda.Program, "#include <tuple>", SM_90)
    refuses(
      { "cub/no_such.cuh is not in", "cuda-cccl" },
      cuda.Program,
      "#include <cub/no_such.cuh>",
      SM_90
    )
  end)
end)

describe("real source", function()
  local STANDARD = (
    "stdint.h stddef.h math.h float.h limits.h stdio.h assert.h stdlib.h string.h "
    .. "cstdint cstddef cmath cfloat climits cstdio cassert cstdlib cstring "
  ):gsub("(%S+) ", "#include <%1>\n")
  local USES = [[
    struct S { char c; double d; };
    static_assert(sizeof(uint64_t) == 8 && INT32_MIN < 0 && UINT64_C(1) << 40 > UINT32_MAX && CHAR_BIT == 8, "");
    static_assert(FLT_EPSILON == 1.0f / (1 << 23) && DBL_MAX > FLT_MAX && INT_MAX == 0x7fffffff, "");
    __global__ void k(std::uint32_t *out, int64_t n, float x) {
      assert(n > 0);
      printf("%d", int(offsetof(S, d)));
      *out = std::size_t(std::sqrt(x) * M_PI) + (x > -INFINITY) + std::isnan(x);
    }]]

  it("can use the standard C headers", function()
    local program = cuda.Program(STANDARD .. USES .. [[
      constexpr float lowest = -INFINITY;
      static_assert(offsetof(S, d) == 8, "");
      __constant__ float specials[] = {lowest, NAN, HUGE_VAL};]], SM_90)
    assert.equal("unsigned int *; long long; float", types_of(program:kernel "k"))
    assert.equal("", program.log)
    contains(program.ptx, "{0, 0, 128, 255, 0, 0, 192, 127, 0, 0, 128, 127}")
  end)

  it("can use the C++ headers that older CUB needs", function()
    local source = "#include <limits>\n#include <type_traits>\n#include <utility>\n#include <cmath>\n"
      .. 'static_assert(std::is_same<int, int>::value && std::numeric_limits<short>::max() == 32767, "");\n'
      .. "__global__ void k(float *x) { *x = std::sqrt(std::move(*x)); }"
    assert.equal("", cuda.Program(source, SM_90).log)
  end)

  it("can use textures with no #include", function()
    local source =
      "__global__ void k(unsigned long long t, float *x) { *x = tex1Dfetch<float>(t, 0); }"
    contains(cuda.Program(source, SM_90).ptx, "tex.1d")
  end)

  it("can mix them with libcu++, in either order", function()
    local library =
      "#include <cuda/std/cstdint>\n#include <cuda/std/limits>\n#include <cuda/std/cmath>\n"
    assert.equal("", cuda.Program(STANDARD .. library .. USES, SM_90).log)
    assert.equal("", cuda.Program(library .. STANDARD .. USES, SM_90).log)
  end)

  it("can use half floats, tensor cores, cuda.h and CUB", function()
    local program = cuda.Program(
      [[
      #include <stdint.h>
      #include <cuda.h>
      #include <cuda_runtime.h>
      #include <cuda_fp16.h>
      #include <cuda_bf16.h>
      #include <mma.h>
      #include <cub/block/block_reduce.cuh>
      #include <cub/warp/warp_scan.cuh>
      using namespace nvcuda;
      __global__ void tile(const half *a, __nv_bfloat16 scale, float *out) {
        wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> fragment;
        wmma::load_matrix_sync(fragment, a, 16);
        __shared__ cub::BlockReduce<float, 64>::TempStorage reduce;
        __shared__ cub::WarpScan<float>::TempStorage scan;
        float sum = cub::BlockReduce<float, 64>(reduce).Sum(__half2float(fragment.x[0]));
        cub::WarpScan<float>(scan).InclusiveSum(sum, out[threadIdx.x]);
      }]],
      SM_90
    )
    assert.same({ "tile" }, program:kernels())
    assert.equal("const __half *; __nv_bfloat16; float *", types_of(program:kernel "tile"))
  end)

  it("can be a file as editors save it, with its neighbours, in an awkward folder", function()
    local folder <close> = support.folder()
    local home = "mes données, 'été' $x/"
    folder:write(
      home .. "size.h",
      '\xef\xbb\xbf#pragma once\r\n#include "more/inner.h"\r\n#define TYPE \\\r\n  word\r\n// caf\xe9\r\n'
    )
    folder:write(home .. "more/inner.h", '\xef\xbb\xbf#include "word.h"')
    folder:write(home .. "more/word.h", "\xef\xbb\xbftypedef short word;")
    folder:write(home .. "more/extra.h", "typedef double extra;")
    local path = folder:write(
      home .. "Kernel.CU",
      '\xef\xbb\xbf#include "size.h"\r\n#include <extra.h>\r\n__global__ void k(TYPE *, extra) {}'
    )
    for _, name in ipairs { false, "other.cu" } do
      local options =
        with { include_path = folder.path .. "/" .. home .. "more", name = name or nil }
      assert.equal("short *; double", types_of(cuda.Program.from_file(path, options):kernel "k"))
      assert.is_true(cuda.Program.from_file(path, options).cached)
    end
    folder:write(home .. "more/word.h", "\xef\xbb\xbftypedef int word;")
    assert.equal(
      "int *; double",
      types_of(
        cuda.Program
          .from_file(path, with { include_path = folder.path .. "/" .. home .. "more" })
          :kernel "k"
      )
    )
    refuses("No such file", cuda.Program.from_file, folder.path .. "/none.cu", SM_90)
    refuses("must end in .cu", cuda.Program.from_file, folder.path .. "/k.txt")
  end)
end)
