local core = require "cuda.core"
local cuda = require "cuda"
local nvrtc = require "cuda.compiler.nvrtc"
local support = require "spec.support"
local refuses, SM_90 = support.refuses, support.SM_90

local types_of = support.types_of

local function kinds_of(parameters)
  local kinds = {}
  for i, parameter in ipairs(parameters) do
    kinds[i] = table.concat({ parameter.kind, parameter.dtypes[1] }, " ")
  end
  return table.concat(kinds, "; ")
end

local with = support.with_arch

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
        local parameters = core.kernel_record(kernel).parameters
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

  it("is found, with or without a cast, when a device function has the kernel's name", function()
    local source = "template <class T> __device__ T sum(T a, T b); __global__ void sum(float *) {}"
    assert.equal("float *", types_of(cuda.kernel(source, SM_90)))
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

  it("is found for each overload that the program lists", function()
    local source = [[
      __global__ void g(int) {} __global__ void g(float *) {} __global__ void k(char) {}
      template <class T> __global__ void f(T) {} template __global__ void f<short>(short);
      template <class T> __global__ void f(T *, T) {} template __global__ void f<short>(short *, short);]]
    local program, listed = cuda.Program(source, SM_90), {}
    for i, name in ipairs(program:kernels()) do
      listed[i] = types_of(program:kernel(name))
    end
    table.sort(listed)
    assert.same({ "char", "float *", "int", "short", "short *; short" }, listed)
    refuses({ "the kernels are", "_Z1gPf, _Z1gi" }, program.kernel, program, "absent")
  end)
end)
