local core = require "cuda.core"
local cuda = require "cuda"
local nvrtc = require "cuda.compiler.nvrtc"
local support = require "spec.support"
local refuses, contains, SM_90, ONE, fake =
  support.refuses, support.contains, support.SM_90, support.ONE, support.fake

local function types_of(kernel)
  local types = {}
  for i, param in ipairs(kernel.params) do
    types[i] = param.type
  end
  return table.concat(types, "; ")
end

local function kinds_of(parameters)
  local kinds = {}
  for i, parameter in ipairs(parameters) do
    kinds[i] = table.concat({ parameter.kind, parameter.dtypes[1] }, " ")
  end
  return table.concat(kinds, "; ")
end

local function with(options)
  options.arch = options.arch or "sm_90"
  return options
end

-- Compiles afresh, and also returns how many times NVRTC ran.
local function counting(source, options)
  local run, passes = nvrtc.run, 0
  nvrtc.run = function(...)
    passes = passes + 1
    return run(...)
  end
  options = with(options or {})
  options.cache = false
  local ok, program = pcall(cuda.Program, source, options)
  nvrtc.run = run
  return assert(ok and program, program), passes
end

describe("a kernel's signature", function()
  it("comes from the compiler, with typedefs resolved", function()
    local kernel = cuda.kernel(
      [[
      typedef float real;
      namespace n { struct P { char a; double b; }; template <class T, int N> struct Q {};
                    enum E : short {}; struct Opaque; }
      __global__ void k(const real *__restrict__ x, size_t n, bool b, n::P p, n::Q<float, 3> *q, n::E e, float3 v,
                        void (*f)(int, int), n::Opaque *o, const __grid_constant__ int c) {}]],
      SM_90
    )
    assert.equal("k", kernel.name)
    assert.same({
      { type = "const float *", size = 8 },
      { type = "unsigned long", size = 8 },
      { type = "bool", size = 1 },
      { type = "n::P", size = 16 },
      { type = "n::Q<float, 3> *", size = 8 },
      { type = "n::E", size = 2 },
      { type = "float3", size = 12 },
      { type = "void (*)(int, int)", size = 8 },
      { type = "n::Opaque *", size = 8 },
      { type = "int", size = 4 },
    }, kernel.params)
  end)

  it("knows an integer type however it is spelled", function()
    local spellings = {
      ["long signed int"] = "int64",
      ["signed long long"] = "int64",
      ["long unsigned"] = "uint64",
      ["signed"] = "int32",
      ["unsigned"] = "uint32",
      ["signed short int"] = "int16",
      ["char signed"] = "int8",
      ["char unsigned"] = "uint8",
    }
    for spelling, dtype in pairs(spellings) do
      local program =
        cuda.Program(("typedef %s T; __global__ void k(T, const T *) {}"):format(spelling), SM_90)
      for _, kernel in ipairs {
        program:kernel "k",
        program:kernel("k", { spelling, spelling .. " const *" }),
      } do
        local parameters = require("cuda.core").kernel_record(kernel).parameters
        assert.same(
          { { dtype }, { dtype }, false },
          { parameters[1].dtypes, parameters[2].dtypes, parameters[2].writes },
          spelling
        )
      end
    end
  end)

  it("is not misled by punctuation, a struct named as a dtype, or a later macro", function()
    local program = cuda.Program(
      [[
      template <char C> struct F { int x; };
      struct int8 { int v[8]; };
      struct int64 { int low, high; };
      enum class E : short {};
      __global__ void k(F<'>'>, F<','>, F<'('>, float *, int8 *, int64, const E (*)[2][3]) {}
      template <class T> __global__ void t(T) {}
      __global__ void other(int) {}
      #define k other
      #define REAL double
      #if 0
      __device__ int REAL;
      #endif]],
      with { name_expressions = "t<REAL>" }
    )
    assert.equal("double", types_of(program:kernel "t<REAL>"))
    assert.equal(
      "struct; struct; struct; pointer float32; pointer; struct; pointer int16",
      kinds_of(core.kernel_record(program:kernel "k").parameters)
    )
  end)

  it("is not misled by a trailing return type", function()
    local kernel = cuda.kernel(
      "template <class> struct W {}; __global__ void k(auto (*)(int) -> int, W<auto (*)() -> int *>, float *) {}",
      SM_90
    )
    assert.equal(
      "pointer; struct; pointer float32",
      kinds_of(core.kernel_record(kernel).parameters)
    )
  end)

  it("takes a declared array for a pointer", function()
    local declare = require("cuda.kernels.signature").declare
    assert.equal(
      "pointer float64; pointer int8; pointer uint64; scalar int64",
      kinds_of {
        declare "double[]",
        declare "const int8 [4][2]",
        declare "float *[]",
        declare "int64",
      }
    )
  end)

  it("needs a cast when a device function has the kernel's name", function()
    local source = "template <class T> __device__ T sum(T a, T b); __global__ void sum(float *) {}"
    refuses('cuda.kernel(source, "(void (*)(float *))sum")', function()
      cuda.kernel(source, SM_90)
    end)
    assert.equal("float *", types_of(cuda.kernel(source, "(void (*)(float *))sum", SM_90)))
  end)

  it("is never taken from a header that was edited after the compile", function()
    local folder <close> = support.folder()
    folder:write("v.h", "__device__ float v[4];")
    local program = cuda.Program('#include "v.h"', with { include_path = folder.path })
    folder:write("v.h", "__device__ int v[4];")
    refuses("a header of kernel.cu has changed", function()
      program:variable "v"
    end)
  end)

  it("can be empty, or very long", function()
    assert.same({}, cuda.kernel("__global__ void k(void) {}", SM_90).params)
    assert.equal(
      400,
      #cuda.kernel(
        ("__global__ void k(%sint) {}"):format(("const unsigned long long *, "):rep(399)),
        SM_90
      ).params
    )
  end)

  it("takes one pass for kernels written out in the source", function()
    local program, passes = counting [[
      #define N 4
      #define T "__global__ void in_a_macro() {"
      // __global__ void in_a_comment(int) {
      extern "C" __global__ void __launch_bounds__(128, N) plain(int a = '{') { const char *s = "}"; }
      extern "C" { __global__ void in_a_block(char) {} }
      namespace outer { inline namespace v1 { __global__ void versioned(short); }
        namespace a::b { static __global__ void deep(float *) {} }
        extern "C" __global__ void flat(double) {} }
      __global__ void outer::v1::versioned(short) {}
      namespace { __global__ void hidden(long) {} }
      #if 0
      __global__ void absent(int) {}
      #endif
      struct S { __device__ int member(int x) { return x; } };]]
    assert.same(
      { "flat", "hidden", "in_a_block", "outer::a::b::deep", "outer::v1::versioned", "plain" },
      program:kernels()
    )
    for name, types in pairs {
      plain = "int",
      in_a_block = "char",
      deep = "float *",
      ["outer::flat"] = "double",
      versioned = "short",
      hidden = "long",
    } do
      assert.equal(types, types_of(program:kernel(name)))
    end
    assert.equal(1, passes)
  end)

  it("takes two for those that macros and headers define", function()
    local program, passes = counting(
      [[
      #include "kernels.cuh"
      #define MAKE(type) __global__ void scale_##type(type *) {}
      MAKE(float) MAKE(double)
      namespace c { __global__ void same(int) {} }
      #define SAME extern "C" __global__ void same(float) {}
      SAME]],
      { headers = { ["kernels.cuh"] = "namespace lib { __global__ void fill(int *, int) {} }" } }
    )
    assert.equal("double *", types_of(program:kernel "scale_double"))
    assert.equal("int *; int", types_of(program:kernel "fill"))
    assert.same(
      { "int", "float" },
      { types_of(program:kernel "c::same"), types_of(program:kernel "same") }
    )
    assert.equal(2, passes)
  end)

  it("survives a wrong guess, and macros with ordinary names", function()
    local source = "#define T 1\n#define type 2\n#define value 3\n#if 0\n"
      .. "namespace n { __global__ void x() {} }\n#endif\nstruct n {};\n__global__ void k(int) {}"
    assert.equal(
      "int",
      types_of(cuda.kernel(source, with { define_macro = { P = 1, N = 2, take = 3, facts = 4 } }))
    )
  end)

  it("is found for a template instance and for an overload", function()
    local source =
      "template <class T, int N> __global__ void f(T *, int) {} __global__ void g(int) {} __global__ void g(float *) {}"
    assert.equal("float *; int", types_of(cuda.kernel(source, "f<float, 4>", SM_90)))
    assert.equal("float *", types_of(cuda.kernel(source, "(void (*)(float *))g", SM_90)))
    local program =
      cuda.Program(source, with { name_expressions = { "f<double, 1>", "&f<char,2>" } })
    assert.same(
      { "double *; int", "char *; int" },
      { types_of(program:kernel "f< double,1 >"), types_of(program:kernel "f<char, 2>") }
    )
    refuses({ "is a template", '"f<float>"', "name_expressions" }, cuda.kernel, source, "f", SM_90)
    refuses({ "is a template", "f<int, 9>" }, program.kernel, program, "f<int, 9>")
    refuses({ "is overloaded", "cast" }, program.kernel, program, "g")
  end)
end)

describe("a program", function()
  it("has its code and its warnings", function()
    local line = debug.getinfo(1, "l").currentline + 4
    local program = cuda.Program(
      [[
      __global__ void k() {
        int unused;
      }]],
      SM_90
    )
    assert.equal("\127ELF", program.cubin:sub(1, 4))
    contains(program.ptx, ".target sm_90")
    contains(program.log, ("spec/kernels/program_spec.lua:%d: warning"):format(line), '"unused"')
    assert.equal("", cuda.Program("__global__ void k() {}", SM_90).log)
  end)

  it("passes each option to the compiler", function()
    local source =
      "__global__ void k(float *x) { static_assert(__cplusplus == STD, NOTE); *x = sinf(*x) * SCALE + ON + TWICE(1); }"
    local macros =
      { STD = 202002, NOTE = '"a, b c"', SCALE = 0.5, ON = true, ["TWICE(x)"] = "(2 * (x))" }
    local options = {
      arch = "sm_90a",
      std = "c++20",
      define_macro = macros,
      use_fast_math = true,
      lineinfo = true,
      max_register_count = 32,
      name = "mine.cu",
    }
    contains(
      cuda.Program(source, options).ptx,
      "sm_90a",
      "sin.approx",
      ".loc",
      "mine.cu",
      "0d3FE0000000000000"
    )
    contains(
      cuda.Program("__global__ void k() {}", with { debug = true, std = "c++14" }).ptx,
      "debug"
    )
    contains(
      cuda.Program("__global__ void k(int *p) { *p = FLAG; }", with { flags = { "-DFLAG=4242" } }).ptx,
      "4242"
    )
    assert.is_nil(cuda.Program("__global__ void k() {}", { arch = "compute_90" }).cubin)
  end)

  it("refuses bad options by name", function()
    for message, options in pairs {
      ["did you mean 'include_path'"] = { include_paths = "." },
      ['such as "sm_90"'] = { arch = "hopper" },
      ["it knows sm_"] = { arch = "sm_20" },
      ["unknown value 'c++03'"] = { std = "c++03" },
      ["not a macro name"] = { define_macro = { ["A B"] = 1 } },
      ["one line"] = { define_macro = { A = "1\n#error" } },
      ["names for keys"] = { define_macro = { "A=1" } },
      ["true or false"] = { lineinfo = 1 },
      ["NVRTC_ERROR_INVALID_OPTION"] = { flags = "--no-such-flag" },
    } do
      refuses(message, cuda.Program, "", with(options))
    end
    refuses('{ arch = "sm_90" }', cuda.Program, "")
    refuses("use cuda.Program.from_file", cuda.Program, "bench/kernels.cu", SM_90)
  end)

  it("lists its kernels when a name is wrong or missing", function()
    local source =
      "__global__ void saxpy() {} namespace a { __global__ void k() {} } namespace b { __global__ void k() {} }"
    refuses({ "did you mean 'saxpy'", "a::k, b::k, saxpy" }, cuda.kernel, source, "saxpi", SM_90)
    refuses("3 kernels, so name one", cuda.kernel, source, SM_90)
    refuses("several namespaces", cuda.kernel, source, "k", SM_90)
    refuses("has no kernel", cuda.kernel, "__device__ void f() {}", SM_90)
    refuses("does not name a kernel", cuda.kernel, source, "nope<int>", SM_90)
  end)
end)

describe("a compile error", function()
  it("points to the Lua file and line", function()
    local line = debug.getinfo(1, "l").currentline + 3
    local source = [[
      __global__ void k(int *p) {
        *p = missing;
      }]]
    local expected = {
      "NVRTC_ERROR_COMPILATION",
      ('spec/kernels/program_spec.lua:%d: error: identifier "missing"'):format(line),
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

describe("#device a program's variables", function()
  local program = support.once(function()
    return cuda.Program(
      [[
      #include "more.h"
      __constant__ float weights[2][3] = {{1, 2, 3}, {4, 5, 6}};
      namespace stats { __device__ unsigned long long hits = 7; }
      __device__ int2 corners[2];
      __device__ struct Pair { int a, b; } pair = {1, 2};
      __global__ void hit() { stats::hits += weights[1][2] + from_header; }]],
      { headers = { ["more.h"] = "__device__ short from_header = 3;" } }
    )
  end)

  it("are arrays of their own type and shape", function()
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, program():variable("weights"):to_table())
    for name, expected in pairs {
      hits = "uint64 1",
      ["stats::hits"] = "uint64 1",
      corners = "int32 2 2",
      pair = "uint8 8",
      from_header = "int16 1",
    } do
      local array = program():variable(name)
      assert.equal(expected, array.dtype .. " " .. table.concat(array.shape, " "))
    end
    refuses(
      "the variables are corners, from_header, pair, stats::hits, weights",
      program().variable,
      program(),
      "nope"
    )
  end)

  it("have a shape when they point to arrays, hold enums or are declared with no size", function()
    local options = { relocatable_device_code = true }
    local linked = cuda.link {
      cuda.Program(
        [[
        enum E : short {};
        extern __device__ float open[][2];
        __device__ float (*rows)[4];
        __device__ E codes[3];
        __global__ void k() { rows[0][*codes] = open[1][1]; }]],
        options
      ),
      cuda.Program("__device__ float open[5][2];", options),
    }
    for name, expected in pairs { open = "float32 5 2", rows = "uint64 1", codes = "int16 3" } do
      local variable <close> = linked:variable(name)
      assert.equal(expected, variable.dtype .. " " .. table.concat(variable.shape, " "))
    end
  end)

  it("wait for the program's kernels, and keep it loaded", function()
    local own = cuda.Program "__device__ int total = 5; __global__ void add(int n) { total += n; }"
    local total, stream = own:variable "total", cuda.Stream()
    cuda.launch(stream, ONE, own:kernel "add", 2)
    own:close()
    support.collect()
    assert.equal(fake and 5 or 7, total[1])
    assert.is_true(not fake or fake.queued(stream.handle) == 0)
    support.settle()
    assert.equal(9, total:fill(9)[1])
  end)
end)

describe("#device a struct argument", function()
  local kernel = support.once(function()
    return cuda.kernel [[
      struct Job { char tag; double scale; int *target; short count; };
      __global__ void run(Job job) { for (int i = 0; i < job.count; i++) job.target[i] = job.tag * job.scale; }]]
  end)

  it("is laid out as C would, and its arrays are tracked and kept", function()
    local target = cuda.pinned_array("int32", 2)
    local job, view, stream =
      cuda.struct("b d P h", 3, 1.5, target, 2), target:slice(1), cuda.Stream()
    target:close()
    cuda.launch(stream, ONE, kernel(), job)
    assert.same(fake and { 0, 0 } or { 4, 4 }, view:to_table())
    if fake then
      assert.equal(
        ("<b xxxxxxx d i8 h xxxxxx"):pack(3, 1.5, view.address, 2),
        fake.last_launch().arguments[1]
      )
      assert.equal(0, fake.queued(stream.handle))
    end
  end)

  it("can be a string of exactly its size", function()
    kernel()(ONE, ("\0"):rep(32))
    refuses("(Job): expected 32 bytes, got 26", kernel(), ONE, ("\0"):rep(26))
    refuses("expected 32 bytes, got 8", kernel(), ONE, cuda.struct("d", 1))
    refuses("cuda.struct(...) or a string of 32 bytes", kernel(), ONE, { 1 })
    refuses("host array", kernel(), ONE, cuda.struct("bdPh", 0, 0, cuda.host_array("int32", 1), 0))
  end)
end)

describe("cuda.struct", function()
  it("pads between members and at the end", function()
    for format, size in pairs {
      ["b i"] = 8,
      ["i b"] = 8,
      ["b h b"] = 6,
      ["f f Xi16"] = 16,
      ["b x b"] = 3,
      ["<I8 B"] = 16,
    } do
      local _, members = format:gsub("X%w+", ""):gsub("[bBhiIf]", "")
      assert.equal(size, cuda.struct(format, table.unpack({ 1, 1, 1 }, 1, members)).size, format)
    end
    assert.equal(16, cuda.struct("c3 B P", "ab", true, cuda.null).size)
  end)

  it("refuses a member that does not fit its code", function()
    refuses("member 2 (B): 256 does not fit", cuda.struct, "iB", 1, 256)
    refuses("member 1 (i): 1.5 does not fit", cuda.struct, "i", 1.5)
    refuses('expected a number, got "1"', cuda.struct, "i", "1")
    refuses("member 2 (f): expected a number, got nil", cuda.struct, "ff", 1)
    refuses("1 members, and there are 2 values", cuda.struct, "f", 1, 2)
    refuses("expected an array", cuda.struct, "P", 4096)
    refuses("'s4' is no member's code", cuda.struct, "s4", "")
    refuses("at most 32764", cuda.struct, "c32764 i", "", 1)
  end)
end)
