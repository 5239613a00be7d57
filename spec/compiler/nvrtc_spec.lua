-- The faults of NVRTC and nvJitLink that a user must never see.
local cuda = require "cuda"
local support = require "spec.support"
local toolkit = require "cuda.compiler.toolkit"
local refuses, contains, SM_90 = support.refuses, support.contains, support.SM_90

describe("an unoptimized build", function()
  -- A struct of over 128 bytes is copied to local memory by a compiler that has debugged.
  local BUILD = [[
    local source = "struct S { float v[40]; }; __global__ void k(S s, int i, float *o) { *o = s.v[i]; }"
    local function build(options)
      options.arch, options.cache = "sm_90", false
      return cuda.Program(source, options)
    end
  ]]

  it("does not change the code of later compiles", function()
    support.run(BUILD .. [[
      local before = build {}
      assert(build({ debug = true }).ptx:find "%.target sm_90, debug")
      assert(build({}).cubin == before.cubin, "after debug")
      for _, flag in ipairs { "-G", "-Ofc=max" } do
        pcall(build, { flags = flag }) -- older compilers lack the second
        assert(build({}).cubin == before.cubin, flag)
      end]])
  end)

  it("does not change the code of later links", function()
    support.run(BUILD .. [[
      local parts = { build { link_time_optimization = true } }
      local before = cuda.link(parts).cubin
      for _, options in ipairs { { debug = true }, { flags = "-O0" } } do
        assert(cuda.link(parts, options).cubin ~= before)
        assert(cuda.link(parts).cubin == before, next(options))
      end]])
  end)

  it("loads one more compiler, however often it is done", function()
    local path = toolkit.get().nvrtc
    local library = require("cuda.compiler.isolation").library
    assert.equal(path, library(path, { "--generate-line-info" }))
    assert.equal(library(path, { "--device-debug" }), library(path, { "-DX", "--device-debug" }))
  end)
end)

describe("the byte 0xFF", function()
  it("does not end a source, a header or a macro", function()
    local program = cuda.Program(
      '// L\'Ha\xff-les-Roses\n#include "a.h"\n__device__ char text[] = "\xff1\\\\\xff" LAST;\n'
        .. "__global__ void k(word) {}",
      {
        arch = "sm_90",
        headers = { ["a.h"] = "/* \xff */ typedef short word; // \xff" },
        define_macro = { LAST = '"\xff"' },
      }
    )
    assert.equal("short", program:kernel("k").params[1].type)
    contains(program.ptx, "{255, 49, 92, 255, 255")
  end)

  it("is refused in a raw string, where it has no other spelling", function()
    refuses("0xFF in a raw string", cuda.Program, '__device__ char s[] = R"x()" \xff)x";', SM_90)
  end)
end)

describe("the log", function()
  local SOURCE = [[
    __global__ void __launch_bounds__(1024, 64) k(int *p) {
      __shared__ int s[99999];
      s[*p] = 1;
      *p = s[p[1] ];
    }]]

  it("has the error that follows a warning of ptxas", function()
    local message = refuses({ "minnctapersm", "too much shared data" }, cuda.Program, SOURCE, SM_90)
    assert.is_nil(message:find "\0")
  end)

  it("has the linker's too", function()
    local part = cuda.Program(SOURCE, { arch = "sm_90", link_time_optimization = true })
    assert.is_nil(refuses("too much shared data", cuda.link, { part }):find "\0")
  end)
end)

describe("a compile with warnings as errors", function()
  it("gives kernels their types", function()
    local options = { arch = "sm_90", flags = "-Xcudafe=--promote_warnings" }
    assert.equal(
      "int *",
      cuda.kernel('extern "C" __global__ void k(int *) {}', options).params[1].type
    )
  end)
end)

describe("C++11", function()
  it("is accepted, and its kernels have types", function()
    local source = 'extern "C" __global__ void k(const float *, uint) {}'
    local params = cuda.kernel(source, { arch = "sm_90", std = "c++11" }).params
    assert.same({ "const float *", "unsigned int" }, { params[1].type, params[2].type })
  end)
end)
