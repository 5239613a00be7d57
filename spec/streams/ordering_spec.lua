local cuda = require "cuda"
local support = require "spec.support"
local fake, refuses, slow_copy = support.fake, support.refuses, support.slow_copy

local ints = support.ints

describe("#device host access", function()
  for _, kind in ipairs { "pinned", "device", "managed" } do
    it("waits for a kernel that writes a " .. kind .. " array, however it reads", function()
      for _, read in ipairs {
        function(a)
          return a[1]
        end,
        function(a)
          return a:get(1)
        end,
        function(a)
          return a:to_table()[1]
        end,
        function(a)
          return (("i4"):unpack(a:to_bytes()))
        end,
        function(a)
          return a:view("uint32")[1]
        end,
        function(a)
          return cuda.host_array(a)[1]
        end,
        function(a)
          return cuda.pinned_array(a)[1]
        end,
        function(a)
          return cuda.device_array(a)[1]
        end,
      } do
        local target = ints(kind, 1)
        slow_copy(target, ints("pinned", { 7 }), cuda.Stream(), 5)
        assert.equal(7, read(target))
      end
    end)

    it("waits for a kernel that reads a " .. kind .. " array, however it writes", function()
      for _, write in ipairs {
        function(a)
          a[1] = 9
        end,
        function(a)
          a:fill(9)
        end,
        function(a)
          a:copy_from { 9 }
        end,
        function(a)
          a:copy_from(ints("pinned", { 9 }))
        end,
        function(a)
          a:copy_from(ints("device", { 9 }))
        end,
      } do
        local source, target = ints(kind, { 7 }), ints("pinned", 1)
        slow_copy(target, source, cuda.Stream(), 5)
        write(source)
        assert.same({ 7, 9 }, { target[1], source[1] })
      end
    end)
  end

  it("waits for every stream with work on the allocation", function()
    local target, expected = ints("pinned", 5), { 1, 2, 3, 4, 5 }
    for i = 1, 5 do
      slow_copy(target:slice(i, i), ints("pinned", { i }), cuda.Stream(), 30 - 5 * i)
    end
    assert.same(expected, target:to_table())
  end)

  it("still waits for many readers after a read has passed them by", function()
    local source, streams, results = ints("pinned", { 7 }), {}, {}
    for i = 1, 10 do
      streams[i % 5], results[i] = streams[i % 5] or cuda.Stream(), ints("pinned", 1)
      slow_copy(results[i], source, streams[i % 5])
    end
    streams[1]:sync()
    source[1] = source[1] + 1
    for _, result in ipairs(results) do
      assert.equal(7, result[1])
    end
  end)

  it("does not wait for readers, or for other streams", function()
    local busy, source, other = cuda.Stream(), ints("pinned", { 7 }), ints("device", { 8 })
    assert.equal(8, other[1])
    slow_copy(ints("pinned", 1), source, busy, 300)
    assert.same({ 7, 8 }, { source[1], other[1] })
    local _ <close> = support.hold()
    assert.is_false(busy:done())
  end)

  it("does not wait through an unsynchronized view", function()
    local flag = ints("pinned", 1)
    slow_copy(flag, ints("pinned", { 1 }), nil, 200)
    assert.equal(0, flag:unsynchronized():slice(1)[1])
    assert.equal(1, flag[1])
  end)

  it(
    "waits for copies and fills on a stream, which take a table, string or host array at once",
    function()
      local stream, host, array = cuda.Stream(), ints("host", { 1, 2 }), ints("device", 2)
      local seen = { ints("pinned", 2), ints("pinned", 2), ints("pinned", 2) }
      slow_copy(array, ints("pinned", 2), stream)
      seen[1]:copy_from(array:copy_from(host, stream), stream)
      host:fill(0)
      seen[2]:copy_from(array:copy_from({ 3, 4 }, stream), stream)
      seen[3]:copy_from(array:fill(5, stream), stream)
      assert.same(
        { { 1, 2 }, { 3, 4 }, { 5, 5 } },
        { seen[1]:to_table(), seen[2]:to_table(), seen[3]:to_table() }
      )
      assert.same({ 6, 6 }, host:copy_from(array:fill(6, stream), stream):to_table())
      assert.same(
        { 1 << 40, 1 << 40, 1 << 40 },
        cuda.pinned_array("int64", 3):fill(1 << 40, stream):to_table()
      )
    end
  )
end)

describe("#device a transfer", function()
  it("with a stream does not wait for it, even from pinned to pinned memory", function()
    local count, value = (5 << 19) + 1, 1 << 40 -- more than one piece of the relay
    local stream, busy = cuda.Stream(), ints("pinned", 1)
    local large, copy = cuda.pinned_array("int64", count), cuda.pinned_array("int64", count)
    local function transfer(last)
      large:fill(value, stream):slice(-1):copy_from({ last }, stream)
      copy:copy_from(large, stream)
    end
    transfer(1) -- fills the pools, as the driver may wait when it allocates
    stream:sync()
    value = value + 1
    slow_copy(busy, busy, stream, 500)
    do
      local _ <close> = support.hold()
      transfer(2)
      assert.is_false(stream:done())
    end
    assert.is_true(copy:to_bytes() == ("i8"):pack(value):rep(count - 1) .. ("i8"):pack(2))
  end)

  it("without a stream is complete for every stream when it returns", function()
    for _, source in ipairs { 7, { 7 }, ints("pinned", { 7 }), ints("device", { 7 }) } do
      local array, seen = ints("device", { 1 }), ints("pinned", 1)
      array[source == 7 and "fill" or "copy_from"](array, source)
      assert.equal(7, seen:copy_from(array, cuda.Stream())[1])
    end
  end)
end)

describe("#device a new array", function()
  local function recycled(count)
    ints("device", count):fill(-1):close()
    return ints("device", count)
  end

  it("is zero on whichever stream uses it first", function()
    local count = 1 << 20
    local array, seen = recycled(count), { ints("pinned", 1), ints("pinned", 1) }
    for _, last in ipairs(seen) do
      last:fill(5):copy_from(array:slice(count), cuda.Stream())
    end
    assert.same({ 0, 0 }, { seen[2][1], seen[1][1] })
  end)

  it("is not zeroed after its first write", function()
    local array = recycled(1 << 20)
    array:slice(-1):fill(3, cuda.Stream())
    assert.same({ 0, 3 }, { array[1], array[1 << 20] })
  end)

  it("never shows a freed one's bytes while a write to all of it is still queued", function()
    for _, write in ipairs {
      function(array, stream)
        array:fill(0, stream)
      end,
      function(array, stream)
        array:copy_from({ 0 }, stream)
      end,
      function(array, stream)
        array:copy_from(ints("pinned", 1), stream)
      end,
    } do
      local stream, busy, seen = cuda.Stream(), ints("pinned", 1), ints("pinned", { 1 })
      support.settle()
      ints("device", { 12345 }):close()
      local flag = ints("device", 1)
      slow_copy(busy, busy, stream, 300)
      write(flag, stream)
      assert.same({ 0, 0 }, { flag:unsynchronized()[1], seen:copy_from(flag, cuda.Stream())[1] })
      local _ <close> = support.hold()
      assert.is_false(stream:done())
    end
  end)

  it("keeps its zeros when copied onto itself", function()
    local array = recycled(4)
    assert.same({ 0, 0, 0, 0 }, array:copy_from(array):to_table())
  end)

  it("is zero behind its raw address", function()
    local array, seen = recycled(4), ints("pinned", { 1, 1, 1, 1 })
    if fake then
      fake.next_launch_copies(true)
    end
    support.delayed_copy()({ grid = 1, block = 32 }, seen, array.ptr, 16, 0)
    assert.same({ 0, 0, 0, 0 }, seen:to_table())
    array:close()
  end)
end)

describe("#fake a new array", function()
  it("is still zeroed when the write that would have replaced that fails", function()
    support.settle() -- so that the memory is new, and poisoned
    local array, seen = ints("device", 2), ints("pinned", { 1, 1 })
    fake.fail(1, support.RESULT.UNKNOWN, "cuMemsetD32Async")
    refuses("CUDA_ERROR_UNKNOWN", array.fill, array, 0x01020304)
    slow_copy(seen, array)
    assert.same({ 0, 0 }, seen:to_table())
  end)
end)

describe("#fake an element of pinned memory", function()
  it("costs no driver call when nothing is pending", function()
    local array = ints("pinned", 1)
    slow_copy(array, ints("pinned", { 4 }))
    assert.equal(4, array[1])
    local calls = fake.calls()
    array[1] = array[1] + 1
    assert.same({ 5, calls }, { array[1], fake.calls() })
  end)
end)

describe("#device streams and events", function()
  it("order one stream after another, or after an event", function()
    for _, mark in ipairs {
      function(stream)
        return stream
      end,
      function(stream)
        return stream:record()
      end,
      function(stream)
        return stream:record(cuda.Event { timing = false })
      end,
    } do
      local first, second = cuda.Stream { priority = -1 }, cuda.Stream()
      local relay, result = ints("device", { 0 }), ints("pinned", 1)
      slow_copy(relay, ints("pinned", { 7 }), first)
      second:wait(mark(first))
      assert.equal(7, result:copy_from(relay, second)[1])
    end
  end)

  it("time out, and then finish", function()
    local stream, result = cuda.Stream(), ints("pinned", 1)
    slow_copy(result, ints("pinned", { 7 }), stream, 300)
    local event = stream:record()
    do
      local _ <close> = support.hold()
      assert.same(
        { false, false, false, false },
        { stream:done(), event:done(), stream:sync(0.03), event:sync(0.001) }
      )
    end
    assert.same({ true, 7 }, { event:sync(), result:unsynchronized()[1] })
    assert.same({ true, true }, { stream:sync(5), stream:done() })
    refuses("time-out", stream.sync, stream, -1)
    refuses("time-out", event.sync, event, 0 / 0)
  end)

  it("are all waited for by the device", function()
    local results = ints("pinned", 2)
    for i = 1, 2 do
      local stream <close> = cuda.Stream()
      slow_copy(results:slice(i, i), ints("pinned", { i }), stream)
    end
    cuda.Device():sync()
    assert.same({ 1, 2 }, results:unsynchronized():to_table())
  end)

  it("keep the default stream open for its other holders", function()
    local mine = cuda.Device().default_stream
    do
      local _ <close> = cuda.Device().default_stream
      cuda.Device().default_stream:close()
    end
    assert.same({ false, 2 }, { mine.closed, ints("device", 1):fill(2, mine)[1] })
  end)

  it("refuse what has no meaning", function()
    local stream = cuda.Stream()
    refuses("never recorded", stream.wait, stream, cuda.Event())
    refuses("a cuda.Event or a cuda.Stream", stream.wait, stream, 1)
    refuses("timing = false", function()
      return stream:record() - stream:record(cuda.Event { timing = false })
    end)
    refuses("did you mean 'priority'", cuda.Stream, { priorty = 1 })
    stream:close()
    refuses("this cuda.Stream is closed", stream.sync, stream)
    refuses("this cuda.Stream is closed", slow_copy, ints("pinned", 1), ints("pinned", 1), stream)
  end)

  it("let cuda.bench run the work as often as asked", function()
    local array, stream, calls = ints("device", 64), cuda.Stream(), 0
    local timing = cuda.bench(function(given)
      calls = calls + 1
      array:fill(calls, given)
    end, { stream = stream, warmup = 2, runs = 4 })
    assert.same({ 6, 4, 6 }, { calls, timing.runs, array[1] })
    assert.is_true(0 < timing.min and timing.min <= timing.median and timing.median <= timing.max)
  end)
end)

describe("#gpu events", function()
  it("measure milliseconds", function()
    local stream, array = cuda.Stream(), ints("pinned", 1)
    slow_copy(array, array, stream, 1)
    local start = stream:record()
    slow_copy(array, array, stream, 50)
    assert.near(50, stream:record() - start, 10)
  end)
end)
