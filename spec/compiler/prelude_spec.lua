local core = require "cuda.core"
local cuda = require "cuda"
local support = require "spec.support"
local refuses, contains = support.refuses, support.contains

local function compile(source, options)
  options = options or {}
  options.arch, options.cache = "sm_90", false
  local program = cuda.Program(source, options)
  assert.equal("", program.log)
  return program
end

local function holds(condition, options)
  compile(('static_assert(%s, "");'):format(condition), options)
end

describe("a name that nvcc gives without an #include", function()
  it("has its value", function()
    local program = compile [[
      static_assert(UINT_MAX == ~0u && INT_MIN + 1 == -2147483647 && LLONG_MIN < 0, "");
      static_assert(CHAR_MIN == (char(-1) < 0 ? -128 : 0) && RAND_MAX == 0x7fffffff, "");
      static_assert(M_PI == 3.141592653589793 && M_PIf == float(M_PI) && sizeof(M_PIf) == 4, "");
      struct S { char c; int32_t i; };
      static_assert(offsetof(S, i) == 4, "");
      __constant__ float specials[] = {-INFINITY, NAN, FLT_MAX};
      __global__ void k(uint *, const ushort, ::ulong, ssize_t, int64_t) {}]]
    contains(program.ptx, "{0, 0, 128, 255, 0, 0, 192, 127, 255, 255, 127, 127}")
    assert.equal(
      "unsigned int *; unsigned short; unsigned long; long; long long",
      support.types_of(program:kernel "k")
    )
  end)

  it("is found wherever it is used", function()
    local folder <close> = support.folder()
    folder:write("far.h", "#include <cuda_fp16.h>\n__device__ float far() { return M_SQRT2; }")
    local source = [[
      #include "far.h"
      template <class T> __global__ void k(T *x) { *x = LOWEST + far() + ulong(*x); }]]
    local program = compile(source, {
      include_path = folder.path,
      define_macro = { LOWEST = "SHRT_MIN" },
      name_expressions = "k<uint>",
    })
    assert.equal("unsigned int *", program:kernel("k<uint>").params[1].type)
    compile "#if UINT_MAX != 0xffffffff\n#error\n#elif INT_MIN >= 0\n#error\n#endif"
    compile("__device__ int table[] = {" .. ("INT_MAX,\n"):rep(150) .. "SHRT_MAX};")
    compile "using word = const uint; struct S { operator ushort(); };"
  end)

  it("can be a member of std", function()
    contains(
      compile("__global__ void k(float *x, std::size_t i) { x[i] = std::sqrt(*x); }").ptx,
      "sqrt.rn.f32"
    )
    holds "std::is_same<std::nullptr_t, decltype(nullptr)>::value && std::numeric_limits<short>::max() == 32767"
  end)

  it("leaves alone a source's own, beside one that it lacks", function()
    for own, condition in pairs {
      ["#define M_PI 3"] = "M_PI == 3",
      ["#ifndef M_PI\n#define M_PI 3\n#endif"] = "M_PI == 3",
      ["#if !defined(INT_MAX) || INT_MAX < 9\n#define INT_MAX 9\n#endif"] = "INT_MAX == 9",
      ["constexpr int INFINITY = 3, HUGE_VALF = 4;"] = "INFINITY + HUGE_VALF == 7",
      ["enum { INT_MAX = 3 };"] = "INT_MAX == 3",
      ["typedef unsigned char uint; typedef long int64_t;"] = "sizeof(uint) == 1",
      ["constexpr int twice(int NAN, int uint) { return NAN * uint; }"] = "twice(2, 3) == 6",
    } do
      compile(('%s\nstatic_assert(%s, "");'):format(own, condition))
      compile(('%s\nstatic_assert(%s && INT_MIN < -9, "");'):format(own, condition))
    end
    compile("#if INT_MAX != 3\n#error\n#endif", { define_macro = { INT_MAX = 3 } })
  end)

  it("agrees with a later #include, and is no part of another error", function()
    compile "__device__ int64_t x = INT_MIN;\n#include <limits.h>\n#include <stdint.h>\n#include <sys/types.h>"
    local message =
      refuses('"oops"', compile, "__device__ float x = M_PI;\n__device__ int y = oops;")
    assert.is_nil(message:find "M_PI")
  end)

  it("costs a source that needs none nothing, and another one more compile", function()
    local compiles = spy.on(core, "nvrtc_compile")
    finally(function()
      compiles:revert()
    end)
    compile "__global__ void k(float *x) { *x = 1; }"
    assert.spy(compiles).was.called(1)
    compile "__global__ void k(float *x) { *x = M_PI * UINT_MAX; }"
    assert.spy(compiles).was.called(3)
  end)
end)

describe("a macro", function()
  it("can have a name that NVRTC's own header uses", function()
    local source = "__global__ void k(T *) {}"
    for _, options in ipairs {
      { define_macro = { T = "float", x = 1, size = 2, type = 3, value = 4 } },
      { flags = "-DT=float" },
      { flags = { "-D", "T=int", "-UT", "--define-macro=T=float" } },
    } do
      assert.equal("float *", compile(source, options):kernel("k").params[1].type)
    end
    holds(
      "ON == 1 && SUM(2, 3) == 5",
      { flags = "-DON", define_macro = { ["SUM(a, b)"] = "a + b" } }
    )
  end)

  it("still configures that header, and one that is included first", function()
    local source = "__global__ void k(int n) { assert(n); }"
    contains(compile(source).ptx, "__assertfail")
    assert.is_nil(compile(source, { define_macro = { NDEBUG = true } }).ptx:find "__assertfail")
    holds("first == 7", {
      define_macro = { N = 7 },
      headers = { ["first.h"] = "constexpr int first = N;" },
      flags = "--pre-include=first.h",
    })
  end)

  it("does not reach into the next one", function()
    refuses("-D needs a value after it", holds, "true", { flags = "-D" })
    holds("B == 2 && D == 4", { define_macro = { A = "\\", B = 2, C = "3 // \\", D = 4 } })
    refuses("invalid macro definition", holds, "true", { define_macro = { A = "/*", B = "*/" } })
  end)

  it("keeps the value of the lowest integers", function()
    compile(
      '#if X >= 0\n#error\n#endif\nstatic_assert(X < 0 && X + 1 == -MOST && 1 - Y == 2147483649, "");',
      {
        define_macro = { X = math.mininteger, MOST = math.maxinteger, Y = -1 << 31 },
      }
    )
  end)
end)
