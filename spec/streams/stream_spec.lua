local cuda = require "cuda"
local support = require "spec.support"
local ints, refuses, slow_copy = support.ints, support.refuses, support.slow_copy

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
