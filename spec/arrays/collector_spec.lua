local cuda = require "cuda"
local on_close = require "cuda.support.on_close"
local support = require "spec.support"
local fake, refuses = support.fake, support.refuses

local MiB = 1 << 20

for _, mode in ipairs { "incremental", "generational" } do
  local function measure(source)
    return tonumber((support.run(("collectgarbage %q "):format(mode) .. source)))
  end

  describe("#fake the " .. mode .. " collector", function()
    for _, size in ipairs { 16, 64, 256 } do
      it(("keeps a ring of %d MiB arrays under 1.5 times what is live"):format(size), function()
        local peak = measure(([[
          cuda.set_idle_limit(0)
          local size, ring, peak = %d << 20, {}, 0
          local count = (1536 << 20) // size
          for i = 1, 10 * count do
            ring[i %% count] = cuda.device_array("uint8", size)
            peak = math.max(peak, fake.live().bytes)
          end
          print(peak >> 20)]]):format(size))
        assert.is_true(peak < 1.5 * 1536, peak)
      end)
    end

    it("lets temporaries on the device pile up to half the idle limit, and others not", function()
      local count = [[
        local cycles, peak = 0, 0
        local function count() cycles = cycles + 1; setmetatable({}, { __gc = count }) end
        local heap = ("x"):rep(1 << 20)
        count()
        for _ = 1, 1000 do
          cuda.%s_array("uint8", { shape = 4 << 20, zeroed = false })
          peak = math.max(peak, fake.live().bytes)
        end
        print(%s)]]
      assert.is_true(measure(count:format("device", "cycles")) < 20)
      assert.is_true(measure(count:format("device", "peak")) < 640 * MiB)
      assert.is_true(measure(count:format("host", "cycles")) > 50)
    end)

    it("does not run again and again for a large temporary that is closed", function()
      local cycles = measure [[
        local cycles = 0
        local function count() cycles = cycles + 1; setmetatable({}, { __gc = count }) end
        count()
        for _ = 1, 50 do
          local temporary <close> = cuda.device_array("uint8", { shape = 1 << 30, zeroed = false })
          temporary:slice(2):close()
          cuda.host_array("uint8", 1):close()
        end
        print(cycles)]]
      assert.is_true(cycles < 10, cycles)
    end)

    local UNCLOSED = {
      { "streams", 3000, 400, "cuda.Stream()" },
      { "graphs", 100, 40, "s:capture(function() for _ = 1, 1000 do k(support.ONE) end end)" },
      {
        "modules",
        40,
        12,
        'cuda.kernel "__device__ char big[1 << 25]; __global__ void k() { big[0] = 1; }":load()',
      },
    }
    for _, case in ipairs(UNCLOSED) do
      local what, count, most, make = table.unpack(case)
      it("is told of unclosed " .. what, function()
        local peak = measure(([[
          local heap = {} -- large enough that Lua's own pace would not do
          for i = 1, 200000 do heap[i] = {} end
          local s, k, peak = cuda.Stream(), cuda.kernel "__global__ void k() {}", 0
          for _ = 1, %d do
            local _ = %s
            peak = math.max(peak, fake.live().%s)
          end
          print(peak)]]):format(count, make, what))
        assert.is_true(peak < most, peak)
      end)
    end

    it("runs only a few more times for ten times the live arrays", function()
      local more = measure [[
        local cycles, arrays = 0, {}
        local function count() cycles = cycles + 1; setmetatable({}, { __gc = count }) end
        count()
        for i = 1, 300 do arrays[i] = cuda.device_array("uint8", 17 << 20) end
        local before = cycles
        fake.set_capacity(math.maxinteger)
        for i = 301, 3000 do arrays[i] = cuda.device_array("uint8", 17 << 20) end
        print(cycles - before)]]
      assert.is_true(more < 60, more)
    end)
  end)
end

describe("#fake a device full of garbage", function()
  local function fill_with_garbage(bytes)
    local capacity = fake.set_capacity(support.settle().bytes + bytes)
    collectgarbage "stop"
    cuda.device_array("uint8", bytes)
    return on_close(function()
      collectgarbage "restart"
      fake.set_capacity(capacity)
    end)
  end

  it("is cleared for a new array, even by a stopped collector", function()
    local _ <close> = fill_with_garbage(96 * MiB)
    for size = 60, 96, 3 do
      assert.equal(size * MiB, #cuda.device_array("uint8", size * MiB))
    end
    assert.is_false(collectgarbage "isrunning")
    refuses(
      { "cannot allocate 209715200 bytes", "CUDA_ERROR_OUT_OF_MEMORY", "are free" },
      cuda.device_array,
      "uint8",
      200 * MiB
    )
    assert.equal(0, cuda.device_array("uint8", 1)[1])
  end)

  it("is cleared for a copy's own buffers", function()
    local array, stream = cuda.device_array("uint8", 4 * MiB):fill(7), cuda.Stream()
    for _, copy in ipairs {
      function()
        return array:to_bytes():byte(-1)
      end,
      function()
        return array:slice(2):copy_from(array:slice(1, -2))[1]
      end,
      function()
        return array:slice(1, 1):copy_from({ 7 }, stream)[1]
      end,
      function()
        array[2] = 7
        return array[2]
      end,
    } do
      local _ <close> = fill_with_garbage(8 * MiB)
      assert.equal(7, copy())
    end
  end)

  it("is cleared for an array that a capture makes", function()
    local result = cuda.pinned_array("uint8", 1)
    local _ <close> = fill_with_garbage(8 * MiB)
    local graph <close> = cuda.Stream():capture(function()
      result:copy_from(cuda.device_array("uint8", 4 * MiB):fill(3):slice(-1))
    end)
    graph:launch()
    assert.equal(3, result[1])
  end)

  local function launch()
    cuda.kernel "__global__ void after_collecting() {}"(support.ONE)
  end

  local function capture()
    cuda.Stream():capture(launch):launch()
  end

  for name, action in pairs {
    cuStreamCreateWithPriority = cuda.Stream,
    cuEventCreate = cuda.Event,
    cuModuleLoadDataEx = launch,
    cuLaunchKernelEx = launch,
    cuGraphInstantiateWithFlags = capture,
    cuGraphLaunch = capture,
  } do
    it("is cleared for " .. name, function()
      local _ <close> = fill_with_garbage(8 * MiB)
      local full = fake.live().bytes
      fake.set_cost(name, 4 * MiB)
      finally(function()
        fake.set_cost(name, 0)
      end)
      action()
      assert.is_true(fake.live().bytes < full)
    end)
  end

  it("can still be trimmed after a stream could not be made", function()
    local _ <close> = fill_with_garbage(8 * MiB)
    fake.set_cost("cuStreamCreateWithPriority", 16 * MiB)
    finally(function()
      fake.set_cost("cuStreamCreateWithPriority", 0)
    end)
    local streams = fake.live().streams
    refuses("CUDA_ERROR_OUT_OF_MEMORY", cuda.Stream)
    assert.equal(streams, support.settle().streams)
  end)
end)

describe("#gpu #alone a card full of garbage", function()
  it("is cleared for streams, modules, captures and kernels that need local memory", function()
    local output = support.run [=[
      local device, result = cuda.Device(), cuda.pinned_array("int32", 1)
      local source = [[__global__ void deep(int *out, int n) {
        volatile int own[4096];
        for (int i = 0; i < n; i++) own[i] = i;
        *out = own[n - 1];
      }]]
      local deep = cuda.kernel(source):load()
      local large = cuda.kernel "__device__ char big[1 << 28]; __global__ void k() { big[0] = 1; }"
      collectgarbage "stop"
      for _, action in ipairs {
        function() large(support.ONE) end,
        function() deep(support.ONE, result, 4096); assert(result[1] == 4095) end,
        function()
          cuda.Stream():capture(function()
            result:copy_from(cuda.device_array("int32", 1 << 26):fill(5):slice(-1))
          end):launch()
          assert(result[1] == 5)
        end,
        -- Last, as the driver takes its time to give back the memory of streams.
        function()
          local kept = {}
          for i = 1, 600 do
            kept[i] = cuda.Stream()
            support.slow_copy(result, result, kept[i], 0)
          end
        end,
      } do
        support.settle()
        cuda.device_array("uint8", { shape = device:memory_info() - (64 << 20), zeroed = false })
        action()
        io.write(device:memory_info() > 1 << 30 and "cleared " or "full ")
      end]=]
    assert.equal(("cleared "):rep(4), output)
  end)
end)
