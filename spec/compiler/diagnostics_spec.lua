local cuda = require "cuda"
local lines = require("spec.support.growth").lines
local support = require "spec.support"
local contains, refuses = support.contains, support.refuses

local NVCC = 'compiler = "nvcc"'

local function failure(source, options)
  return refuses("cannot compile", cuda.Program, source, support.with_arch(options or {}))
end

local function lacks(text, part)
  assert.is_nil(text:find(part, 1, true), text)
end

local function kernel(body)
  return "__global__ void k(int *p) {\n" .. body .. "\n}"
end

describe("a failed compile", function()
  it("shows the first five errors and counts the rest", function()
    local function with_errors(count)
      return failure(kernel(lines(count, "p[0] = missing_@;")))
    end
    local message = with_errors(40)
    contains(message, "p[0] = missing_1;", '"missing_5"', "(35 more errors not shown)")
    lacks(message, "missing_6")
    contains(with_errors(6), "(1 more error not shown)")
    lacks(with_errors(5), "not shown")
  end)

  it("counts the assembler's errors too, and lets no warnings crowd out an error", function()
    contains(
      failure(kernel(('asm volatile("wgmma.fence.sync.aligned;");\n'):rep(8))),
      "(3 more errors not shown)"
    )
    contains(
      failure(kernel(("{ int unused; }\n"):rep(9)) .. "\nint late = missing;"),
      '"missing" is undefined',
      "(4 more warnings not shown)"
    )
  end)

  it("names a character that the eye would miss", function()
    for source, name in pairs {
      [kernel "int\u{a0}x = 1;"] = "a no-break space (U+00A0)",
      [kernel "\xa0*p = 1;"] = "a no-break space (byte 0xA0)",
      [kernel "int x\u{200b} = 1;"] = "a zero-width space (U+200B)",
      [kernel "\u{feff}*p = 1;"] = "a byte-order mark (U+FEFF)",
      [kernel "*p = 1 \u{2212} 2;"] = "a typographic minus sign (U+2212)",
      [kernel "printf(\u{201c}a\u{201d});"] = "a curly quotation mark (U+201C)",
      [kernel "*p = 1;\x1b"] = "a control character (U+001B)",
      ["#include\u{a0}<stdint.h>"] = "a no-break space (U+00A0)",
    } do
      contains(failure(source), name)
    end
    local headers = { ["mine.h"] = "\nint\u{3000}x;" }
    contains(failure('#include "mine.h"', { headers = headers }), "an ideographic space (U+3000)")
  end)

  it("does not blame such a character in a comment or a string", function()
    lacks(failure(kernel 'printf("\u{a0}", missing); /* \u{a0} */ // \u{a0}'), "U+00A0")
  end)

  it("names the header of a well-known name, and that header mends it", function()
    for name, header in pairs {
      uint8_t = "stdint.h",
      int_fast32_t = "stdint.h",
      uintptr_t = "stdint.h",
      ["std::uint16_t"] = "cstdint",
      half = "cuda_fp16.h",
      __half2 = "cuda_fp16.h",
      __nv_bfloat16 = "cuda_bf16.h",
      __nv_fp8_e4m3 = "cuda_fp8.h",
      cuFloatComplex = "cuComplex.h",
      ["cooperative_groups::thread_block"] = "cooperative_groups.h",
    } do
      local source, include = kernel(name .. " *x = nullptr;"), ("#include <%s>"):format(header)
      local message = failure(source)
      contains(message, " needs " .. include)
      lacks(message, NVCC)
      assert.same({ "k" }, cuda.Program(include .. "\n" .. source, support.SM_90):kernels())
    end
    contains(
      failure "__global__ void k(uint8_t *a, int64_t *b, half c) {}",
      "uint8_t needs #include <stdint.h>; half needs #include <cuda_fp16.h>"
    )
  end)

  it("names nvcc for a host header, and include_path for any other", function()
    for _, header in ipairs { "algorithm", "vector", "unistd.h", "sys/time.h" } do
      local message = failure(("#include <%s>"):format(header))
      contains(message, ("<%s> is a host header"):format(header), NVCC)
      lacks(message, "include_path")
    end
    for _, header in ipairs { "mine.h", "Eigen/Dense" } do
      local message = failure(("#include <%s>"):format(header))
      contains(message, "add its folder to include_path")
      lacks(message, NVCC)
    end
  end)

  it("names nvcc for host code, and not for a slip in a kernel", function()
    for source, feature in pairs {
      ["__host__ void f() {}"] = "a __host__ function",
      ["void f(int *p) { cudaMemcpy(p, p, 4, cudaMemcpyHostToDevice); }"] = "cudaMemcpy",
      ["#include <iostream>\nint main() { std::cout << 1; }"] = "std::cout",
      ['#include <stdio.h>\nint main() { fputs("", stderr); }'] = "stderr",
    } do
      contains(failure(source), "NVRTC cannot compile host code, such as " .. feature, NVCC)
    end
    lacks(failure(kernel "*p = missing;"), NVCC)
  end)

  it("says what a launch from a kernel needs", function()
    contains(
      failure("__global__ void child() {}\n" .. kernel "child<<<1, 1>>>();"),
      "relocatable_device_code and use cuda.link",
      NVCC
    )
  end)

  it("says that a source needs sm_90a, which then compiles it", function()
    for _, instruction in ipairs { "wgmma.fence.sync.aligned", "setmaxnreg.inc.sync.aligned.u32 240" } do
      local source = kernel(('asm volatile("%s;");'):format(instruction))
      contains(failure(source), 'arch = "sm_90a", and this compile is for sm_90')
      assert.same({ "k" }, cuda.Program(source, { arch = "sm_90a" }):kernels())
    end
    local message = failure(
      'extern "C" __device__ void __cuda_ptx_tensormap_replace_rank_is_not_supported_before_SM_90a__();\n'
        .. kernel "__cuda_ptx_tensormap_replace_rank_is_not_supported_before_SM_90a__();"
    )
    contains(message, 'tensormap_replace_rank needs an architecture such as arch = "sm_90a"')
    lacks(message, "cuda.link")
  end)

  for _, compiler in ipairs { "nvrtc", "nvcc" } do
    it("names a path that " .. compiler .. " cannot put in line information", function()
      local function with(options)
        options.arch, options.lineinfo = "sm_90", true
        return compiler == "nvcc" and support.nvcc(options) or options
      end
      local folder <close> = support.folder()
      local source, advice = kernel "*p = 1;", "cannot record a path with a quotation mark: rename "
      contains(failure(source, with { name = 'a"b.cu', cache = false }), advice .. 'a"b.cu')
      folder:write('5" disk/k.h', source)
      local include_path = folder.path .. '/5" disk'
      contains(failure("#include <k.h>", with { include_path = include_path }), advice, '5" disk')
      lacks(failure(kernel 'asm("? ?");', with {}), advice)
      local path = folder:write("déjà/日本.cu", source)
      assert.same({ "k" }, cuda.Program.from_file(path, with {}):kernels())
    end)
  end

  it("gives the same advice under nvcc, but never to use nvcc", function()
    for source, hint in pairs {
      [kernel "std::vector<int> v; cudaMalloK(p);"] = "):\n",
      ["#include <mine>"] = "add its folder to include_path",
      ["#include <cub/absent.cuh>"] = "cuda-cccl",
      [kernel "*p = FLT_MAX;"] = "FLT_MAX needs #include <float.h>",
      [kernel "half h;"] = "half needs #include <cuda_fp16.h>",
      [kernel "int\u{a0}x;"] = "a no-break space (U+00A0)",
      [kernel "int x\u{200b} = 1; *p = x;"] = "a zero-width space (U+200B)",
      [kernel "k<<<1, 1>>>(p);"] = "relocatable_device_code and use cuda.link",
      [kernel 'asm volatile("wgmma.fence.sync.aligned;");'] = 'arch = "sm_90a"',
    } do
      local message = failure(source, support.nvcc())
      contains(message, hint)
      lacks(message, NVCC)
      lacks(message, "NVRTC")
    end
  end)
end)
