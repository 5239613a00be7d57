local cuda = require "cuda"
local from_bytes = require "spec.support.from_bytes"
local support = require "spec.support"
local tables = require "cuda.support.tables"
local refuses = support.refuses

local SOURCE = [[
  __device__ __noinline__ float pick(float *p, int n) {
    float all[40];
    for (int i = 0; i < 40; i++) all[i] = p[i];
    return all[n];
  }
  __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
  extern "C" {
  __global__ void plain(float *p, int n) { *p = n; }
  __global__ void recursive(float *p, int n) { *p = fibonacci(n); }
  __global__ void caller(float *p, int n) {
    __shared__ float tile[100];
    tile[threadIdx.x] = p[n];
    __syncthreads();
    *p = pick(p, n) + tile[n];
  }
  __global__ void dynamic(float *p, int n) {
    extern __shared__ float row[];
    row[threadIdx.x] = p[n];
    __syncthreads();
    *p = row[n];
  }
  __global__ void __launch_bounds__(1024, 2) spilling(float *p, int n) {
    float a[32];
    _Pragma("unroll") for (int i = 0; i < 32; i++) a[i] = p[i * n + threadIdx.x];
    _Pragma("unroll 1") for (int round = 0; round < n; round++)
      _Pragma("unroll") for (int i = 0; i < 32; i++) a[i] = a[i] * a[(i + 7) % 32] + 1;
    _Pragma("unroll") for (int i = 0; i < 32; i++) p[i * n + threadIdx.x] = a[i];
  }
  }]]

local TYPES = { "float *", "int" }

local function compile(options)
  return cuda.Program(SOURCE, tables.merged({ flags = "--ptxas-options=-v" }, options))
end

local function said_by_ptxas(log, name)
  local frame, usage =
    log:match("properties for " .. name .. "\n.-(%d+) bytes stack frame.-(Used [^\n]*)")
  return {
    registers = tonumber(usage:match "(%d+) registers"),
    stack_frame_bytes = tonumber(frame),
    local_bytes = tonumber(usage:match "(%d+) bytes cumulative stack" or frame),
    static_shared_bytes = tonumber(usage:match "(%d+) bytes smem" or 0),
    dynamic_shared_bytes = 0,
  }
end

local function assert_agrees(program, log)
  assert.equal(5, #program:kernels())
  for _, name in ipairs(program:kernels()) do
    assert.same(
      said_by_ptxas(log, name),
      tables.merge({}, program:kernel(name, TYPES):resources()),
      name
    )
  end
end

local function lua_variant(options)
  local gpu = cuda.gpu
  local kernel = cuda.kernel(function(x, n)
    local tile, own = gpu.shared("float32", 256), gpu.scratch("float32", 64)
    for i = 1, n do
      own[i] = x[i]
    end
    tile[gpu.thread()] = own[n // 2]
    gpu.sync()
    x[1] = tile[n]
  end, options)
  return kernel:compile({ grid = 1, block = 32 }, cuda.host_array("float32", 1), 1):kernel()
end

describe("a kernel's resources", function()
  for _, arch in ipairs { "sm_80", "sm_90a" } do
    it("are what ptxas says for " .. arch, function()
      local program = compile { arch = arch }
      assert_agrees(program, program.log)
      assert.equal(400, program:kernel("caller"):resources().static_shared_bytes)
      assert.is_true(program:kernel("spilling"):resources().stack_frame_bytes > 0)
    end)
  end

  it("are the same from the cache and from a file", function()
    local first, again = compile(support.SM_90), compile(support.SM_90)
    assert.is_true(again.cached)
    assert_agrees(again, first.log)
    assert_agrees(from_bytes("k.cubin", first.cubin), first.log)
  end)

  it("are what ptxas says under nvcc", function()
    local program = compile(support.nvcc())
    assert_agrees(program, program.log)
  end)

  it("count the frames of called functions, once they are linked", function()
    local part = compile { arch = "sm_90", relocatable_device_code = true }
    local unlinked = part:kernel "caller"
    refuses("pass it to cuda.link first", unlinked.resources, unlinked)
    local used = cuda.link({ part }):kernel("caller"):resources()
    assert.is_true(used.local_bytes >= used.stack_frame_bytes + 160)
    assert.equal(400, used.static_shared_bytes)
  end)

  it("include the shared and scratch arrays of a kernel in Lua", function()
    local used = lua_variant(support.SM_90):resources()
    assert.same({ 0, 1024 }, { used.static_shared_bytes, used.dynamic_shared_bytes })
    assert.is_true(used.stack_frame_bytes >= 256 and used.registers > 0)
  end)

  it("are refused for PTX, and for a closed kernel", function()
    local kernel = cuda.kernel("__global__ void k() {}", { arch = "compute_90" })
    refuses({ "PTX", 'arch = "sm_90"' }, kernel.resources, kernel)
    kernel:close()
    refuses("closed", kernel.resources, kernel)
  end)

  it("are what the driver says #gpu", function()
    local kernels = { lua_variant() }
    for _, program in ipairs {
      compile {},
      compile { debug = true },
      cuda.link { compile { relocatable_device_code = true } },
    } do
      for _, name in ipairs(program:kernels()) do
        kernels[#kernels + 1] = program:kernel(name)
      end
    end
    local ours, drivers = {}, {}
    for i, kernel in ipairs(kernels) do
      local used, known = kernel:resources(), kernel.attributes
      ours[i] = table.concat(
        { kernel.name, used.registers, used.local_bytes, used.static_shared_bytes },
        " "
      )
      drivers[i] = table.concat(
        { kernel.name, known.num_regs, known.local_size_bytes, known.shared_size_bytes },
        " "
      )
    end
    assert.equal(table.concat(drivers, "\n"), table.concat(ours, "\n"))
  end)
end)
