local cuda = require "cuda"
local support = require "spec.support"
local testing = require "cuda.testing"
local refuses, fake, ONE = support.refuses, support.fake, support.ONE

local program = support.once(function()
  return cuda.Program [[
    #include <cuda_fp16.h>
    #include <cuda_bf16.h>
    enum class Level : signed char { low = -1 };
    __device__ unsigned threads_run;
    __device__ void note_run() { atomicAdd(&threads_run, 1); }
    __global__ void saxpy(float a, const float *x, float *y, int n) {
      note_run();
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    }
    __global__ void scalars(double *out, bool b, signed char i8, unsigned char u8, short i16, unsigned short u16,
                            int i32, unsigned u32, long long i64, size_t u64, Level level,
                            __half h, __nv_bfloat16 bf, float f, double d) {
      note_run();
      double all[] = {(double)b, (double)i8, (double)u8, (double)i16, (double)u16, (double)i32, (double)u32,
                      (double)i64,
                      (double)u64, (double)(int)level, __half2float(h), __bfloat162float(bf), f, d};
      for (int i = 0; i < 14; i++) out[i] = all[i];
    }
    __global__ void vectors(double *out, float2 f, int4 i, uchar3 u, dim3 d, double2 w, __half2 h) {
      note_run();
      double all[] = {f.y, (double)i.w, (double)u.z, (double)d.x, (double)d.z, w.y, __high2float(h)};
      for (int k = 0; k < 7; k++) out[k] = all[k];
    }
    struct Pair { int a, b; };
    __global__ void pointers(void *any, const Pair *pairs, float4 *wide, char *text, float **rows) { note_run(); }
    __global__ void __launch_bounds__(128) bounded() { note_run(); }
    __global__ void where(unsigned *out) {
      note_run();
      unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
      dim3 count = __clusterGridDimInClusters(), size = __clusterDim();
      unsigned all[] = {gridDim.x, gridDim.y, gridDim.z, count.x, count.y, count.z, size.x, size.y, size.z};
      for (int i = 0; i < 9; i++) out[9 * block + i] = all[i];
    }]]
end)

local function kernel(name)
  return program():kernel(name)
end

local function floats(count)
  return cuda.pinned_array("float32", count)
end

local SCALARS = {
  true,
  -128,
  255,
  -32768,
  65535,
  -(1 << 31),
  (1 << 32) - 1,
  math.mininteger,
  -1,
  -1,
  1.5,
  -2.5,
  2,
  0.1,
}

describe("#fake a launch", function()
  it("gives the driver its grid in blocks", function()
    for _, case in ipairs {
      { { grid = 4, cluster = 2, block = 32 }, { 8, 1, 1 }, { 2, 1, 1 } },
      { { grid = { 2, 3 }, cluster = { 2, 2 }, block = 32 }, { 4, 6, 1 }, { 2, 2, 1 } },
      { { grid = { 2, 3 }, block = 32 }, { 2, 3, 1 } },
    } do
      for _, config in ipairs { case[1], cuda.LaunchConfig(case[1]) } do
        kernel "bounded"(config)
        local launch = fake.last_launch()
        assert.same(
          { case[2], { 32, 1, 1 }, case[3] },
          { launch.grid, launch.block, launch.cluster }
        )
      end
    end
  end)

  it("goes to the default stream, or to the one named", function()
    local stream = cuda.Stream()
    kernel "bounded"(ONE)
    assert.equal(cuda.Device().default_stream.handle, fake.last_launch().stream)
    cuda.launch(stream, ONE, kernel "bounded")
    assert.equal(stream.handle, fake.last_launch().stream)
  end)

  it("converts each scalar by its C type", function()
    kernel "scalars"(ONE, cuda.null, table.unpack(SCALARS))
    local expected = ("<i8 B b B h H i4 I4 i8 i8 b H H f d"):pack(
      0,
      1,
      -128,
      255,
      -32768,
      65535,
      -(1 << 31),
      (1 << 32) - 1,
      math.mininteger,
      -1,
      -1,
      0x3e00,
      0xc020,
      2,
      0.1
    )
    assert.equal(expected, table.concat(fake.last_launch().arguments))
  end)

  it("passes the address of a view, and a light userdata as it is", function()
    local x = floats(8)
    kernel "saxpy"(ONE, 1, x:slice(3), x.ptr, 0)
    local arguments = fake.last_launch().arguments
    assert.same(
      { x.address + 8, x.address },
      { ("i8"):unpack(arguments[2]), (("i8"):unpack(arguments[3])) }
    )
  end)

  it("allocates nothing, and calls the driver only to check the context and launch", function()
    local saxpy, x, config = kernel "saxpy", floats(4), { grid = 1, cluster = 2, block = { 4, 4 } }
    saxpy(config, 1, x, x, 4)
    support.settle()
    cuda.Device():sync()
    collectgarbage "stop"
    saxpy(config, 1, x, x, 4)
    local bytes, calls = collectgarbage "count", fake.calls()
    for _ = 1, 100 do -- fewer than bring the queue to a checkpoint
      saxpy(config, 1, x, x, 4)
    end
    bytes = collectgarbage "count" - bytes
    collectgarbage "restart"
    assert.same({ 0, 200 }, { bytes, fake.calls() - calls })
  end)

  it("never reuses what it learnt of an earlier argument or configuration", function()
    local saxpy, x = kernel "saxpy", cuda.device_array("float32", 1)
    local small, large =
      cuda.LaunchConfig { grid = 2, block = 1 }, cuda.LaunchConfig { grid = 3, block = 1 }
    for _, case in ipairs {
      { small, x },
      { small, cuda.null },
      { large, x },
      { { grid = 4, block = 1 }, x },
      { large, x },
    } do
      saxpy(case[1], 1, case[2], x, 0)
      local launch, grid = fake.last_launch(), cuda.LaunchConfig(case[1]).grid
      assert.same(
        { grid, case[2] == x and x.address or 0 },
        { launch.grid, (("i8"):unpack(launch.arguments[2])) }
      )
    end
    cuda.Device(1):set_current()
    local elsewhere = cuda.Stream()
    cuda.Device(0):set_current()
    refuses("on device 0", cuda.launch, elsewhere, large, saxpy, 1, x, x, 0)
    cuda.launch(elsewhere, large, saxpy, 1, cuda.null, cuda.null, 0)
    assert.equal(1, fake.last_launch().device)
    saxpy(large, 1, x, x, 0)
    x:close()
    refuses("closed", saxpy, large, 1, x, x, 0)
    for size = 1, 200 do
      saxpy(cuda.LaunchConfig { grid = size, block = 1 }, 1, floats(1), cuda.null, 0)
      assert.equal(size, fake.last_launch().grid[1])
      collectgarbage(size % 20 == 0 and "collect" or "count")
    end
  end)

  it("sees each change to a table that it is given again", function()
    local bounded, config = kernel "bounded", { grid = 2, block = 32 }
    for _, case in ipairs {
      { "grid", 3, { 3, 32, 0 } },
      { "cluster", 2, { 6, 32, 0, 2 } },
      { "shmem_size", 64, { 6, 32, 64, 2 } },
      { "block", 64, { 6, 64, 64, 2 } },
      { "cluster", 1, { 3, 64, 64, 1 } },
      { "cluster", nil, { 3, 64, 64 } },
    } do
      bounded(config)
      refuses("at most 128", bounded, { grid = 7, block = 256 })
      bounded(config)
      config[case[1]] = case[2]
      bounded(config)
      local launch = fake.last_launch()
      assert.same(
        case[3],
        { launch.grid[1], launch.block[1], launch.shmem_size, launch.cluster and launch.cluster[1] }
      )
    end
  end)

  it("keeps nothing of a configuration that was refused", function()
    local bounded, small = kernel "bounded", { grid = 1, block = 1, is_cooperative = true }
    bounded(small)
    refuses("shared memory", bounded, { grid = 1 << 20, block = 1, shmem_size = 1 << 30 })
    cuda.Stream():capture(function()
      bounded(small)
    end)
    assert.same({ 1, 1, 1 }, fake.last_launch().grid)
  end)

  it("gives a work queue the whole grid each time", function()
    local tiles =
      cuda.kernel "#include <lua_cuda/cluster.cuh>\n__global__ void k(lua_cuda::work_queue) {}"
    local config = cuda.LaunchConfig { grid = 100000, cluster = 2, block = 32 }
    for _ = 1, 2 do
      tiles(config, cuda.WorkQueue())
      local launch = fake.last_launch()
      assert.is_true(launch.grid[1] < 100000)
      assert.equal(100000, (("xxxxxxxxI4"):unpack(launch.arguments[1])))
    end
  end)

  it("refuses a cluster below compute capability 9.0", function()
    support.contains(
      support.run(
        [[
        local kernel = cuda.kernel "__global__ void k() {}"
        print(select(2, pcall(kernel, { grid = 1, cluster = 2, block = 1 })))
        assert(fake.calls "cuLaunchKernelEx" == 0)
        kernel { grid = 3, cluster = 1, block = 1 }
        assert(fake.last_launch().cluster == nil)]],
        { FAKE_DRIVER_DEVICES = "86" }
      ),
      "compute capability 9.0",
      "has 8.6"
    )
  end)
end)

describe("#device a launch", function()
  -- A figure that every launch raises.
  local function work_done()
    if fake then
      return fake.calls "cuLaunchKernelEx"
    end
    cuda.Device():sync()
    local threads_run <close> = program():variable "threads_run"
    return threads_run[1]
  end

  local function refused(parts, name, ...)
    local before = work_done()
    refuses(parts, kernel(name), ...)
    assert.equal(before, work_done())
    assert.is_true(cuda.Device().default_stream:sync())
  end

  it("runs once", function()
    local before = work_done()
    kernel "bounded"(ONE)
    assert.equal(before + 1, work_done())
  end)

  it("reports a mistake at the caller's line", function()
    local saxpy, x = kernel "saxpy", floats(1)
    local line = debug.getinfo(1, "l").currentline + 2
    local _, message = pcall(function()
      saxpy(ONE, 2, cuda.pinned_array("float64", 1), x, 1)
    end)
    local cause = "saxpy: argument 2 (const float *): expected a float32 array, got float64"
    assert.equal(("spec/kernels/launch_spec.lua:%d: %s"):format(line, cause), message)
  end)

  it("refuses too few or too many arguments", function()
    refused({ "expected 4 arguments", "got 3" }, "saxpy", ONE, 1, floats(1), floats(1))
    refused({ "expected 4 arguments", "got 5" }, "saxpy", ONE, 1, floats(1), floats(1), 1, nil)
    refused("launch configuration", "saxpy", 1, floats(1), floats(1), 1)
    refused("got nothing", "bounded")
  end)

  it("refuses what is no device pointer", function()
    local closed = floats(1)
    closed:close()
    for _, case in ipairs {
      { nil, "got nil (a null pointer is cuda.null)" },
      { 4096, "got 4096" },
      { { 1 }, "got a table" },
      { "bytes", 'got "bytes"' },
      { io.stdout, "got a FILE*" },
      { cuda.host_array("float32", 1), "cannot reach a host array" },
      { cuda.pinned_array("int32", 1), "got int32" },
      { closed, "closed" },
    } do
      refused({ "saxpy: argument 3 (float *)", case[2] }, "saxpy", ONE, 1, floats(1), case[1], 1)
    end
  end)

  it("refuses a scalar that does not fit its type", function()
    local wrong =
      { 1, 128, -1, 32768, 65536, 1 << 32, -1, 2 ^ 63, -1.0, 128, "1", true, {}, floats(1) }
    for position, value in ipairs(wrong) do
      local arguments = { table.unpack(SCALARS) }
      arguments[position] = value
      refused(
        ("scalars: argument %d ("):format(position + 1),
        "scalars",
        ONE,
        cuda.null,
        table.unpack(arguments)
      )
    end
    refused(
      "(int): expected an integer from -2147483648 to 2147483647, got 2.5",
      "saxpy",
      ONE,
      1,
      cuda.null,
      cuda.null,
      2.5
    )
  end)

  it("checks what a pointer points to, and its alignment", function()
    local x, bytes, null = floats(8), cuda.pinned_array("uint8", 16), cuda.null
    kernel "pointers"(ONE, bytes, x, x:slice(5), bytes, cuda.pinned_array("uint64", 1))
    refused(
      { "argument 3 (float4 *)", "aligned to 16", "byte 4" },
      "pointers",
      ONE,
      null,
      null,
      x:slice(2),
      null,
      null
    )
    refused(
      "argument 2 (const Pair *): needs memory aligned to 4",
      "pointers",
      ONE,
      null,
      bytes:slice(2),
      null,
      null,
      null
    )
    refused("expected a uint64 array, got float32", "pointers", ONE, null, null, null, null, x)
  end)

  it("refuses a vector with the wrong components", function()
    local function vectors(parts, float2, int4)
      refused(
        parts,
        "vectors",
        ONE,
        cuda.null,
        float2,
        int4,
        { 1, 2, 3 },
        { 1 },
        { 1, 2 },
        { 1, 2 }
      )
    end
    vectors("(float2): expected a list of 2 components, got 3", { 1, 2, 3 }, { 1, 2, 3, 4 })
    vectors("(float2): expected a list of 2 components, got 1.5", 1.5, { 1, 2, 3, 4 })
    vectors("(int4), component 3: expected an integer", { 1, 2 }, { 1, 2, 0.5, 4 })
  end)

  it("refuses a block past the kernel's limit", function()
    refused(
      "block of 256 threads: this kernel allows at most 128",
      "bounded",
      { grid = 1, block = { 16, 16 } }
    )
    refused(
      "block of 1025 threads: this kernel allows at most 1024",
      "where",
      { grid = 1, block = 1025 },
      cuda.null
    )
    refused("at most 64 deep", "bounded", { grid = 1, block = { 1, 1, 65 } })
    refused("at most 128", "bounded", { grid = 1, block = { 1 << 30, 1 << 30, 1 << 30 } })
    refused("did you mean 'cluster'", "bounded", { grid = 1, block = 1, clusters = 2 })
  end)

  it("works after its program is closed, and not after its kernel is", function()
    local own = cuda.Program "__global__ void k(int n) {}"
    local k = own:kernel "k"
    own:close()
    support.collect()
    k(ONE, 1)
    assert.equal(1024, k.attributes.max_threads_per_block)
    refuses("closed", own.kernel, own, "k")
    k:close()
    k:close()
    refuses("this cuda.Kernel is closed", k, ONE, 1)
  end)
end)

describe("#gpu a kernel", function()
  it("computes, and reading the result waits for it", function()
    local x, y = cuda.pinned_array("float32", { 1, 2, 3 }), floats(3)
    kernel "saxpy"({ grid = 4, cluster = 2, block = 32 }, 2, x, y, #x)
    assert.equal(6.0, y[3])
  end)

  it("receives every kind of scalar and vector", function()
    local out = testing.guarded("float64", 14)
    kernel "scalars"(ONE, out, table.unpack(SCALARS))
    assert.array_equal(
      { 1, -128, 255, -32768, 65535, -2 ^ 31, 2 ^ 32 - 1, -2 ^ 63, 2 ^ 64, -1, 1.5, -2.5, 2, 0.1 },
      out
    )
    kernel "vectors"(
      ONE,
      out,
      { 1, 2.5 },
      { 1, 2, 3, -4 },
      { 1, 2, 255 },
      { 7 },
      { 1, 0.1 },
      { 1, 0.25 }
    )
    assert.array_equal({ 2.5, -4, 255, 7, 1, 0.1, 0.25 }, out:slice(1, 7))
    assert.intact(out)
  end)

  it("sees its clusters in one, two and three dimensions", function()
    for _, case in ipairs {
      { { 4 }, { 2 }, { 8, 1, 1, 4, 1, 1, 2, 1, 1 } },
      { { 2, 3 }, { 2, 2 }, { 4, 6, 1, 2, 3, 1, 2, 2, 1 } },
      { { 3, 1, 2 }, { 1, 2, 3 }, { 3, 2, 6, 3, 1, 2, 1, 2, 3 } },
    } do
      local seen = case[3]
      local out = testing.guarded("uint32", seen[1] * seen[2] * seen[3], 9)
      kernel "where"({ grid = case[1], cluster = case[2], block = 1 }, out)
      for _, row in ipairs(out:to_table()) do
        assert.array_equal(seen, row)
      end
      assert.intact(out)
    end
  end)
end)
