local cuda = require "cuda"
local from_bytes = require "spec.support.from_bytes"
local support = require "spec.support"
local refuses, ONE = support.refuses, support.ONE

local LIBRARY = "__device__ int calls; __device__ float twice(float x) { calls++; return 2 * x; }"
local CALLER = [[
  extern __device__ float twice(float);
  __global__ void apply(float *x) { __shared__ float staged; staged = *x; *x = twice(staged); }
  #define MAKE(name) __global__ void name(int *x) { *x = twice(*x); }
  MAKE(made)
  template <class T> __global__ void generic(T *x) { *x = twice(*x); }]]
local LAUNCHER = [[
  __global__ void child(int *x, int n) { x[threadIdx.x] = n; }
  __global__ void parent(int *x) { child<<<1, 4>>>(x, 7); }]]

for _, mode in ipairs { "relocatable_device_code", "link_time_optimization" } do
  local function part(source, expressions)
    return cuda.Program(source, { arch = "sm_90", [mode] = true, name_expressions = expressions })
  end
  local linked = support.once(function()
    return cuda.link { part(CALLER, "generic<double>"), part(LIBRARY) }
  end)

  describe("linking with " .. mode, function()
    it("keeps the kernels' signatures", function()
      assert.same({ "apply", "generic<double>", "made" }, linked():kernels())
      for name, type in pairs { apply = "float *", made = "int *", ["generic<double>"] = "double *" } do
        assert.equal(type, linked():kernel(name).params[1].type)
      end
    end)

    it("names a function that nothing defines", function()
      refuses({ "cannot link", "twice" }, cuda.link, { part(CALLER) })
    end)
  end)

  describe("kernels that launch kernels, with " .. mode, function()
    it("link", function()
      local program = cuda.link { part(LAUNCHER) }
      assert.equal("int *", program:kernel("parent").params[1].type)
      assert.same({ "child", "parent" }, program:kernels())
    end)

    -- In a process of its own, as loading one lets all later kernels stray from a confined stream.
    it("#gpu run", function()
      local script = [[
        local x = cuda.pinned_array("int32", 4)
        local part = cuda.Program(%q, { arch = "sm_90", %s = true })
        cuda.link({ part }):kernel "parent"(support.ONE, x)
        io.write(table.concat(x:to_table(), " "))]]
      assert.equal("7 7 7 7", (support.run(script:format(LAUNCHER, mode))))
    end)
  end)

  describe("#device linking with " .. mode, function()
    it("gives a program that runs", function()
      local x = cuda.pinned_array("float32", { 4 })
      linked():kernel "apply"(ONE, x)
      if support.fake then
        local launch = support.fake.last_launch()
        assert.same(
          { "_Z5applyPf", { ("i8"):pack(x.address) } },
          { launch.symbol, launch.arguments }
        )
      else
        assert.equal(8, x[1])
      end
    end)
  end)
end

describe("linking", function()
  it("says what it needs", function()
    refuses("use cuda.link", cuda.Program, CALLER, support.SM_90)
    refuses("relocatable_device_code", cuda.link, { cuda.Program("", support.SM_90) })
    refuses("no programs", cuda.link, {})
    refuses("programs[1]: expected a cuda.Program", cuda.link, { LIBRARY })
    refuses(
      "pass it to cuda.link",
      cuda.kernel,
      CALLER,
      "apply",
      { arch = "sm_90", link_time_optimization = true }
    )
  end)
end)

describe("the architecture of a link", function()
  local SPECIFIC = '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }'

  it("keeps the letter of any input", function()
    local function part(arch, mode)
      return cuda.Program(SPECIFIC, { arch = arch, [mode or "relocatable_device_code"] = true })
    end
    local plain = cuda.Program(LIBRARY, { arch = "sm_90", relocatable_device_code = true })
    for _, specific in ipairs {
      from_bytes("k.cubin", part("sm_90a").cubin),
      from_bytes("k.ptx", part("compute_90a").ptx),
      part "compute_90a",
      part("compute_90a", "link_time_optimization"),
    } do
      assert.equal("sm_90a", cuda.link({ plain, specific }).arch)
    end
  end)
end)

describe("link-time optimization", function()
  local SOURCE =
    "__global__ void k(float *x) { x[0] = x[1] * x[2] + x[3]; x[4] = sqrtf(x[4] / x[5]); }"

  local function part(flags, source)
    return cuda.Program(
      source or SOURCE,
      { arch = "sm_90", link_time_optimization = true, flags = flags }
    )
  end

  -- A cubin also records the linker's flags, so only its code is compared.
  local function code(programs, flags)
    local folder <close> = support.folder()
    local path = folder:write("k.cubin", cuda.link(programs, { flags = flags }).cubin)
    return (support.succeeds { "readelf", "--hex-dump=.text._Z1kPf", path })
  end

  for compiled, linked in pairs {
    ["--fmad=false"] = { "-fma=0", "-fma=1" },
    ["--ftz=true"] = { "-ftz=1", "-ftz=0" },
    ["--prec-div=false"] = { "-prec-div=0", "-prec-div=1" },
    ["--use_fast_math"] = { "-ftz=1", "-ftz=0" },
  } do
    it("heeds " .. compiled .. ", unless the link says otherwise", function()
      local parts = { part(compiled) }
      assert.equal(code(parts, linked[1]), code(parts))
      assert.are_not.equal(code(parts, linked[2]), code(parts))
    end)
  end

  it("takes the more exact setting where programs disagree", function()
    local parts = { part "--prec-div=false", part("--fmad=false", LIBRARY) }
    assert.equal(code(parts, { "-fma=0", "-prec-div=1" }), code(parts))
  end)

  it("#gpu rounds a product before adding, with --fmad=false", function()
    for flag, expected in pairs { ["--fmad=false"] = 0, ["--fmad=true"] = 2 ^ -26 } do
      local x = cuda.pinned_array("float32", { 9, 1 + 2 ^ -13, 1 + 2 ^ -13, -1 - 2 ^ -12, 1, 1 })
      cuda.link { part(flag) }:kernel "k"(ONE, x)
      assert.equal(expected, x[1])
    end
  end)
end)
