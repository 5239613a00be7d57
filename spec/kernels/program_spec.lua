local cuda = require "cuda"
local support = require "spec.support"
local refuses, contains, SM_90, ONE, fake =
  support.refuses, support.contains, support.SM_90, support.ONE, support.fake

local with = support.with_arch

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
    local value = total[1]
    if fake then
      assert.same({ "_Z3addi", 0 }, { fake.last_launch().symbol, fake.queued(stream.handle) })
    else
      assert.equal(7, value)
    end
    support.settle()
    assert.equal(9, total:fill(9)[1])
  end)
end)
