-- Programs with host code, as nvcc takes them.
local cuda = require "cuda"
local support = require "spec.support"

local ONE, nvcc = support.ONE, support.nvcc

local function on_this_device(options)
  options = nvcc(options)
  options.arch = nil
  return options
end

local function program_of(name, options)
  return support.once(function()
    local path = ("spec/support/programs/%s.cu"):format(name)
    return cuda.Program.from_file(path, on_this_device(options))
  end)
end

local function signatures_of(program)
  local signatures = {}
  for i, name in ipairs(program:kernels()) do
    signatures[i] = tostring(program:kernel(name)):match "^Kernel: (.*)"
  end
  return signatures
end

local function described(array)
  return ("%s[%s]"):format(array.dtype, table.concat(array.shape, ", "))
end

describe("a program with static and unnamed-namespace kernels", function()
  local histogram = program_of "histogram"

  it("#device has typed kernels and variables", function()
    assert.same({
      "clear(unsigned int *)",
      "tally(const unsigned char *, unsigned long, unsigned int *, Mode)",
      "total(const unsigned int *, unsigned long *)",
    }, signatures_of(histogram()))
    assert.equal("int32[4]", described(histogram():variable "weights"))
    assert.equal("uint32[1]", described(histogram():variable "launches"))
    local tally, bins = histogram():kernel "tally", cuda.device_array("uint32", 4)
    support.refuses({ "uint8", "uint32" }, tally, ONE, bins, 0, bins, 0)
    support.refuses("256", tally, ONE, cuda.device_array("uint8", 1), 0, bins, 256)
  end)

  it("#gpu counts", function()
    local program, sum = histogram(), cuda.device_array("uint64", 1)
    local values = cuda.device_array("uint8", { 0, 1, 5, 2, 6, 10, 3 })
    local bins = cuda.device_array("uint32", { 9, 9, 9, 9 })
    program:kernel "clear"({ grid = 1, block = 4 }, bins)
    program:kernel "tally"({ grid = 1, block = 32 }, values, #values, bins, 1)
    program:kernel "total"(ONE, bins, sum)
    assert.same({ 1, 20, 300, 1000 }, bins:to_table())
    assert.same({ 1321, 1 }, { sum[1], program:variable("launches")[1] })
  end)
end)

describe("a program with templates", function()
  local polynomial = program_of("polynomial", { name_expressions = "math::evaluate<int, 1>" })

  it("#device has the instances that main launches, and those asked for", function()
    assert.same({
      "math::evaluate<float, 2>(Polynomial<float, 2>, float *)",
      "math::evaluate<int, 1>(Polynomial<int, 1>, int *)",
      "widen<float>(const float *, double *)",
    }, signatures_of(polynomial()))
  end)

  it("#gpu evaluates", function()
    local program, config = polynomial(), { grid = 1, block = 2 }
    local x, wide = cuda.device_array("float32", { 2, 10 }), cuda.device_array("float64", 2)
    program:kernel "math::evaluate<float, 2>"(config, cuda.struct("fff", 1, 2, 3), x)
    program:kernel "widen<float>"(config, x, wide)
    assert.same({ 11, 123 }, wide:to_table())
    local n = cuda.device_array("int32", { 1, -2 })
    program:kernel "math::evaluate<int, 1>"(config, cuda.struct("ii", 7, 1), n)
    assert.same({ 8, -13 }, n:to_table())
  end)
end)

describe('a library of extern "C" kernels', function()
  local library = program_of "library"

  it("#device has typed kernels, those of macros too", function()
    assert.same({
      "narrow(const float *, __half *, float2)",
      "rectify(float *, unsigned int)",
      "square(float *, unsigned int)",
    }, signatures_of(library()))
  end)

  it("#gpu computes", function()
    local program, config = library(), { grid = 1, block = 3 }
    local x, halves = cuda.device_array("float32", { -1, 2, 3 }), cuda.device_array("float16", 3)
    program:kernel "rectify"(config, x, #x)
    program:kernel "square"(config, x, #x)
    program:kernel "narrow"(config, x, halves, { 2, 0.5 })
    assert.same({ 0.5, 8.5, 18.5 }, halves:to_table())
  end)
end)

describe("nvcc's variables and overloads", function()
  it("#device are typed wherever they are declared", function()
    local program = cuda.Program(
      [[
      namespace outer { extern "C" { __device__ short grid[2][3]; } }
      namespace { __device__ double hidden[5]; }
      template <class T> __device__ T pair[2];
      __global__ void put(int *x) { *x = hidden[*x]++; }
      __global__ void put(float *x) { *x = 1; }
    ]],
      on_this_device { name_expressions = { "&pair<long>", "(void (*)(float *))put" } }
    )
    assert.equal("int16[2, 3]", described(program:variable "outer::grid"))
    assert.equal("float64[5]", described(program:variable "hidden"))
    assert.equal("int64[2]", described(program:variable "pair<long>"))
    assert.equal("float *", program:kernel("(void (*)(float *))put").params[1].type)
  end)
end)

for _, option in ipairs { "relocatable_device_code", "link_time_optimization" } do
  describe("nvcc's code with " .. option, function()
    local apply = support.once(function()
      local caller = cuda.Program(
        [[
        extern __device__ int transform(int x);
        extern "C" __global__ void apply(int *x) { *x = transform(*x); }
      ]],
        on_this_device { [option] = true }
      )
      local callee =
        cuda.Program("__device__ int transform(int x) { return x * x; }", { [option] = true })
      return cuda.link({ caller, callee }):kernel "apply"
    end)

    it("#device links with NVRTC's, and keeps its types", function()
      assert.equal("Kernel: apply(int *)", tostring(apply()))
    end)

    it("#gpu runs once linked", function()
      local x = cuda.device_array("int32", { 7 })
      apply()(ONE, x)
      assert.equal(49, x[1])
    end)
  end)
end
