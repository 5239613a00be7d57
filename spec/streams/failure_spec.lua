local cuda = require "cuda"
local checked = require "spec.support.checked"
local support = require "spec.support"
local fake, refuses, ONE = support.fake, support.refuses, support.ONE
local store = checked.store

local FAILED = "store.lua:7: -1 is negative (thread 1 of block 1)"
local POISONED = "the array's contents come from a failed kernel: " .. FAILED

local function int(value, kind)
  return cuda[(kind or "device") .. "_array"]("int32", { value or 0 })
end

local function sync_raises(subject, parts)
  local message = refuses(parts or FAILED, subject.sync, subject)
  assert.equal("kernel", cuda.error_kind(message))
  return message
end

local function is_poisoned(array)
  assert.equal("kernel", cuda.error_kind(refuses(POISONED, array.get, array, 1)))
end

-- Has the host notice a failure without raising it, as any of its own waits may.
local function wait_quietly(stream)
  local witness = int(0, "pinned")
  witness:fill(0, stream)
  witness[1] = 1
end

describe("#device a failed check", function()
  local stream, good, bad
  before_each(function()
    stream, good, bad = cuda.Stream(), int(5), int(-1)
    cuda.Device():sync()
  end)
  after_each(function()
    cuda.Device():sync() -- nothing is left to raise
  end)

  it("is raised once by each kind of sync, and the next launch works", function()
    local waits = {
      function()
        stream:sync()
      end,
      function()
        stream:sync(10)
      end,
      function()
        cuda.Device():sync()
      end,
      function()
        stream:record():sync()
      end,
      function()
        wait_quietly(stream)
        assert.is_true(stream:done())
      end,
      function()
        local event = stream:record()
        wait_quietly(stream)
        assert.is_true(event:done())
      end,
      function()
        local start = stream:record()
        return (stream:record() - start)
      end,
    }
    for _, wait in ipairs(waits) do
      local y = int()
      store(stream, y, bad)
      assert.equal("kernel", cuda.error_kind(refuses(FAILED, wait)))
      wait()
      is_poisoned(y)
      store(stream, y, good)
      assert.equal(5, y[1])
    end
  end)

  it("is raised by cuda.bench", function()
    local y = int()
    refuses(FAILED, cuda.bench, function()
      store(nil, y, bad)
    end)
  end)

  for _, kind in ipairs { "device", "pinned", "managed" } do
    it("is raised by every read of a " .. kind .. " array, until that is written", function()
      local y = cuda[kind .. "_array"]("int32", 4)
      local folder <close> = support.folder()
      store(stream, y, bad)
      is_poisoned(y)
      stream:sync() -- the read has raised it
      local host = cuda.host_array("int32", 4):fill(9)
      refuses(POISONED, y.to_table, y)
      refuses(POISONED, y.to_dlpack, y)
      refuses(POISONED, y.save_npy, y, folder.path .. "/y.npy")
      refuses(POISONED, host.copy_from, host, y)
      refuses(POISONED, host.copy_from, host, y, stream)
      is_poisoned(y[{ { 2, 3 } }])
      assert.same({ 9, 9, 9, 9 }, host:to_table())
      y:copy_from { 1, 2, 3, 4 }
      assert.same({ 1, 2, 3, 4 }, y:to_table())
    end)
  end

  it("poisons what is written from the failure on, and nothing else", function()
    local before, y, after, elsewhere, other = int(), int(), int(), int(), cuda.Stream()
    store(stream, before, good)
    local early = stream:record()
    store(stream, y, bad)
    after:fill(1, stream)
    store(other, elsewhere, good)
    wait_quietly(stream)
    store(other, elsewhere, good)
    assert.is_true(early:sync() and other:sync())
    assert.same({ 5, 5, -1 }, { before[1], elsewhere[1], bad[1] })
    sync_raises(stream)
    is_poisoned(y)
    is_poisoned(after)
  end)

  it("goes on poisoning until it is raised, however early the host noticed", function()
    local y, later, copy = int(0, "pinned"), int(), int()
    store(stream, y, bad)
    wait_quietly(stream)
    store(stream, later, good)
    y[1] = 3
    copy:copy_from(y, cuda.Stream())
    sync_raises(stream)
    is_poisoned(y)
    is_poisoned(later)
    is_poisoned(copy)
    y[1] = 3
    assert.equal(3, y[1])
  end)

  it("spreads to what is computed from a poisoned array", function()
    local y, copy, result = int(), int(0, "pinned"), int()
    store(stream, y, bad)
    sync_raises(stream)
    copy:copy_from(y, stream)
    local cast = y:astype "float64"
    store(stream, result, y)
    stream:sync()
    for _, array in ipairs { copy, cast, result } do
      is_poisoned(array)
    end
  end)

  it("spoils a stream that waited for it, and not one that waited for earlier work", function()
    local first, y, early, late, last = int(), int(), int(), int(), int()
    local streams = { cuda.Stream(), cuda.Stream(), cuda.Stream() }
    store(stream, first, good)
    streams[1]:wait(stream)
    store(stream, y, bad)
    streams[2]:wait(stream)
    early:copy_from(first, streams[1])
    late:copy_from(y, streams[2])
    streams[3]:wait(streams[2])
    last:copy_from(late, streams[3])
    wait_quietly(streams[3])
    streams[1]:sync()
    assert.equal(5, early[1])
    sync_raises(streams[3])
    is_poisoned(late)
    is_poisoned(last)
  end)

  it("poisons a launch that is in flight when it is raised, and not the next", function()
    local y, in_flight, next_one, scratch = int(), int(), int(), int()
    store(stream, y, bad)
    local event = stream:record()
    support.slow_copy(scratch, good, stream)
    store(stream, in_flight, good)
    sync_raises(event)
    store(stream, next_one, good)
    stream:sync()
    is_poisoned(in_flight)
    assert.equal(5, next_one[1])
    store(stream, y, int(-2))
    sync_raises(stream, "-2 is negative")
  end)

  it("keeps the first of several failures", function()
    local second = int(-2)
    store(stream, int(), bad)
    store(stream, int(), second)
    sync_raises(stream)
  end)

  it("outlives its stream, and spares the stream that is made next", function()
    local y, z = int(), int()
    store(stream, y, bad)
    stream:close()
    support.settle()
    local next_stream = cuda.Stream()
    next_stream:sync()
    store(next_stream, z, good)
    assert.equal(5, z[1])
    sync_raises(cuda.Device())
    is_poisoned(y)
  end)

  it("does not pass to the next array in the same memory", function()
    for _, closes_first in ipairs { true, false } do
      local y, fresh = cuda.device_array("int32", 1000), nil
      store(stream, y, bad)
      if closes_first then
        y:close()
        fresh = cuda.device_array("int32", 1000)
      end
      sync_raises(stream)
      y:close()
      assert.equal(0, (fresh or cuda.device_array("int32", 1000))[1])
    end
  end)

  it("is raised where a graph was launched, and poisons all that the graph writes", function()
    local input, filled, y, before, other = int(5, "pinned"), int(), int(), int(), cuda.Stream()
    local graph = stream:capture(function()
      filled:fill(1)
      store(nil, y, input)
    end)
    assert.equal(2, graph.operations)
    for _, on in ipairs { other, stream, other } do
      input[1] = -1
      before:fill(2, on)
      graph:launch(on)
      graph:launch(on)
      sync_raises(on)
      is_poisoned(filled)
      is_poisoned(y)
      input[1] = 6
      graph:launch(stream)
      assert.same({ 2, 1, 6 }, { before[1], filled[1], y[1] })
    end
  end)

  it("poisons a replay on another stream before it is raised, and outlives the graph", function()
    local y, after, other = int(), int(), cuda.Stream()
    local graph = stream:capture(function()
      store(nil, y, bad)
    end)
    graph:launch(stream)
    wait_quietly(stream)
    graph:launch(other)
    after:fill(1, other)
    graph:close()
    support.settle()
    sync_raises(other)
    is_poisoned(after)
  end)

  it("is a warning if the program ends without hearing of it", function()
    local _, result = support.run [[
      local bad = cuda.device_array("int32", { -1 })
      require("spec.support.checked").store(nil, bad, bad)]]
    support.contains(result.stderr, "a kernel failed, and no sync or read raised it: " .. FAILED)
  end)
end)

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
