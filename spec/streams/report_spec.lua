-- The report that a launch hands to a kernel that can fail.
local cuda = require "cuda"
local checked = require "spec.support.checked"
local support = require "spec.support"
local gpu, fake, refuses, ONE = cuda.gpu, support.fake, support.refuses, support.ONE
local int, store, sync_raises, is_poisoned =
  checked.int, checked.store, checked.sync_raises, checked.is_poisoned

describe("#fake a kernel that can fail", function()
  local function bits(number)
    return (string.unpack("i8", string.pack("d", number)))
  end

  it("has its values and position put into its message", function()
    finally(fake.set_failure)
    local stream, bad, lowest = cuda.Stream(), int(-1), math.mininteger
    local function reports(expected, ...)
      fake.set_failure(...)
      store(stream, int(), bad)
      assert.equal(expected, sync_raises(stream, expected):sub(-#expected))
    end
    reports("0 of 4 %s ? (thread 1 of block 3)", "\1 of \1 %s \1", 0, 4, 0, 0, 0, 2)
    reports("x (thread (1, 2, 1) of block (1, 1, 7))", "x", 0, 0, 0, 1, 0, 0, 0, 6)
    for _, number in ipairs { 1.0, -0.0, 0.1, 1e100, -1 / 0, 0 / 0 } do
      reports(("%s, 3 (thread 1 of block 1)"):format(number), "\2, \1", bits(number), 3)
    end
    local long, far = ("x"):rep(478), "(2147483647, 2147483647, 2147483647)"
    local expected = ("%s%d%d (thread %s of block %s)"):format(long, lowest, lowest, far, far)
    local last = (1 << 31) - 2
    reports(expected, long .. "\1\1 cut", lowest, lowest, last, last, last, last, last, last)
  end)

  it("costs no more calls to the driver than any other", function()
    local stream, y, good = cuda.Stream(), int(), int(5)
    local function calls(launch)
      launch(stream, y, good)
      stream:sync()
      support.settle()
      local before = fake.calls()
      for _ = 1, 50 do
        launch(stream, y, good)
      end
      return fake.calls() - before
    end
    assert.equal(
      calls(function()
        support.slow_copy(y, good, stream)
      end),
      calls(store)
    )
  end)

  it("is refused if its last parameter is no reporter", function()
    local program = cuda.Program "__global__ void plain(int *, int) {}"
    refuses(
      "parameter 2 24 bytes, and the compiled kernel 4",
      checked.can_fail(program),
      ONE,
      int()
    )
  end)

  it("does not trust the number of a launch that may start early", function()
    local stream, y, z, good, bad = cuda.Stream(), int(), int(), int(5), int(-1)
    store(stream, y, good)
    store(stream, z, bad, { grid = 1, block = 1, programmatic_stream_serialization = true })
    sync_raises(stream)
    is_poisoned(y)
  end)

  it("has its work queue zeroed after a failure, and only then", function()
    local kernel = checked.kernel [[
      #include <lua_cuda/cluster.cuh>
      extern "C" __global__ void store_checked(int *, const int *, lua_cuda::work_queue, lua_cuda_reporter) {}]]
    local stream, queue, y, good, bad = cuda.Stream(), cuda.WorkQueue(), int(), int(5), int(-1)
    local function fills(source)
      local before = fake.calls "cuMemsetD8Async"
      cuda.launch(stream, ONE, kernel, y, source, queue)
      return fake.calls "cuMemsetD8Async" - before
    end
    fills(good)
    assert.equal(0, fills(bad))
    sync_raises(stream)
    assert.same({ 1, 0, 5 }, { fills(good), fills(good), y[1] })
    stream:capture(function()
      assert.equal(1, fills(good))
    end)
  end)

  for _, in_graph in ipairs { false, true } do
    it("survives the failure of any call" .. (in_graph and ", in a graph" or ""), function()
      local function scenario(countdown)
        local stream <close>, y, input = cuda.Stream(), int(), int(0, "pinned")
        local graph
        local function launch()
          if not in_graph then
            return store(stream, y, input)
          end
          graph = graph or stream:capture(function()
            store(nil, y, input)
          end)
          graph:launch(stream)
        end
        for _, value in ipairs { -1, 5, -1, 6 } do
          input[1] = value
          fake.fail(countdown, support.RESULT.UNKNOWN)
          local launched = pcall(launch)
          countdown = fake.fail(0)
          if not launched then
            launch()
          end
          if value < 0 then
            is_poisoned(y)
          else
            assert.equal(value, y[1])
          end
        end
        return countdown
      end
      scenario(0)
      local live, countdown = support.settle(), 0
      repeat
        countdown = countdown + 1
        local left = scenario(countdown)
        assert.same(live, support.settle())
      until left > 0
      assert.is_true(countdown > 8)
    end)
  end
end)

describe("#gpu a kernel that can fail", function()
  it("keeps one report when 2^28 threads fail", function()
    local kernel = checked.kernel [[
      __global__ void all_fail(lua_cuda_reporter reporter) {
        lua_cuda_report_failure(reporter, "all.lua:1: \2 in \1", __double_as_longlong(threadIdx.x + 1), blockIdx.x + 1);
      }]]
    kernel { grid = 1 << 20, block = 256 }
    local message = sync_raises(cuda.Device(), "all.lua:1: ")
    assert.is_truthy(message:find ": (%d+)%.0 in (%d+) %(thread %1 of block %2%)$", message)
  end)

  it("frees threads that spin on one that failed", function()
    local kernel = checked.kernel [[
      __global__ void spin(int *flag, lua_cuda_reporter reporter) {
        if (blockIdx.y == 2 && threadIdx.x == 40) lua_cuda_report_failure(reporter, "spin.lua:2: no", 0, 0);
        else while (!*(volatile int *)flag && !lua_cuda_has_failed(reporter)) {}
      }]]
    local stream = cuda.Stream()
    for _ = 1, 3 do
      cuda.launch(stream, { grid = { 1, 4 }, block = 64 }, kernel, int())
      refuses("spin.lua:2: no (thread 41 of block (1, 3, 1))", stream.sync, stream, 10)
    end
  end)

  it("leaves its work queue fit for the next launch, in a graph too", function()
    local kernel = checked.kernel [[
      #include <lua_cuda/cluster.cuh>
      __global__ void count(int *total, const int *bad_tile, lua_cuda::work_queue queue, lua_cuda_reporter reporter) {
        lua_cuda::for_each_cluster(queue, [&](dim3 tile) {
          if ((int)tile.x == *bad_tile) {
            lua_cuda_report_failure(reporter, "count.lua:3: tile \1", tile.x, 0);
            asm volatile("exit;");
          }
          if (lua_cuda_has_failed(reporter)) asm volatile("exit;");
          atomicAdd(total, 1);
        });
      }]]
    local stream, queue, total, bad_tile = cuda.Stream(), cuda.WorkQueue(), int(), int()
    local function launch()
      total:fill(0, stream)
      cuda.launch(stream, { grid = 100000, block = 1 }, kernel, total, bad_tile, queue)
    end
    local graph = stream:capture(launch)
    for _, run in ipairs {
      launch,
      function()
        graph:launch(stream)
      end,
    } do
      bad_tile[1] = 20000
      run()
      sync_raises(stream, "count.lua:3: tile 20000")
      bad_tile[1] = -1
      run()
      assert.equal(100000, total[1])
    end
  end)
end)

local PUT_LINE = debug.getinfo(1, "l").currentline + 2
local function put(out, at)
  out[at[1] + gpu.index()] = gpu.index()
end

describe("#fake a kernel in Lua", function()
  it("gets its stream's report, and a new number each time, only if it can fail", function()
    local kernel, stream, y = cuda.kernel(put), cuda.Stream(), int()
    local function reporter(on)
      cuda.launch(on, ONE, kernel, y, y)
      return ("jjj"):unpack(fake.last_launch().arguments[3])
    end
    local report, claimed, number = reporter(stream)
    assert.is_true(report ~= 0 and claimed ~= 0 and number > 0)
    assert.same({ report, claimed, number + 1, 25 }, { reporter(stream) })
    assert.are_not.equal(report, (reporter(cuda.Stream())))
    cuda.kernel(put, { checked = false })(ONE, cuda.device_array("int64", 1), y)
    assert.equal(2, #fake.last_launch().arguments)
  end)
end)

describe("#gpu a kernel in Lua that fails", function()
  it("poisons what follows it, launched or replayed, and then works again", function()
    local kernel, stream, at = cuda.kernel(put), cuda.Stream(), int()
    local y, copy = cuda.device_array("int32", 3), cuda.pinned_array("int32", 3)
    local function launch()
      cuda.launch(stream, { grid = 3, block = 1 }, kernel, y, at)
      copy:copy_from(y, stream)
    end
    local graph = stream:capture(launch)
    local expected = { ("report_spec.lua:%d: index 4"):format(PUT_LINE), "(thread 1 of block 3)" }
    for _, run in ipairs {
      launch,
      function()
        graph:launch(stream)
      end,
    } do
      at[1] = 1
      run()
      sync_raises(stream, expected)
      refuses(expected, y.to_table, y)
      refuses(expected, copy.to_table, copy)
      at[1] = 0
      run()
      assert.same({ 1, 2, 3 }, copy:to_table())
    end
  end)

  it("leaves its work queue fit for the next launch", function()
    local kernel = cuda.kernel(function(total, bad_tile, queue)
      gpu.for_each_cluster(queue, function(tile)
        assert(tile ~= bad_tile, "a bad tile")
        gpu.atomic_add(total, 1, 1)
      end)
    end)
    local config, queue = { grid = 5000, cluster = 2, block = 32 }, cuda.WorkQueue()
    kernel(config, int(), 3000, queue)
    sync_raises(cuda.Device(), "a bad tile")
    local total = int()
    kernel(config, total, 0, queue)
    assert.equal(5000 * 2 * 32, total[1])
  end)
end)
