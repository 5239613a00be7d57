-- Which waits raise a kernel's failed check, and which arrays it poisons.
local cuda = require "cuda"
local checked = require "spec.support.checked"
local host = require "host"
local support = require "spec.support"
local refuses, FAILED, POISONED = support.refuses, checked.FAILED, checked.POISONED
local int, store, sync_raises, is_poisoned =
  checked.int, checked.store, checked.sync_raises, checked.is_poisoned

-- Has the host notice a failure without raising it, as any of its own waits may.
local function wait_quietly(stream)
  local witness = int(0, "pinned")
  witness:fill(0, stream)
  witness[1] = 1
end

describe("#device a failed check", function()
  local stream, good, bad
  -- busted runs these for a skipped test too.
  if cuda.available() then
    before_each(function()
      stream, good, bad = cuda.Stream(), int(5), int(-1)
      cuda.Device():sync()
    end)
    after_each(function()
      cuda.Device():sync() -- nothing is left to raise
    end)
  end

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
      local copy = cuda.host_array("int32", 4):fill(9)
      refuses(POISONED, y.to_table, y)
      refuses(POISONED, y.to_dlpack, y)
      refuses(POISONED, y.save_npy, y, folder.path .. "/y.npy")
      refuses(POISONED, copy.copy_from, copy, y)
      refuses(POISONED, copy.copy_from, copy, y, stream)
      is_poisoned(y[{ { 2, 3 } }])
      assert.same({ 9, 9, 9, 9 }, copy:to_table())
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

  it("keeps a C host from reading what it spoiled, but not from writing it anew", function()
    host.use_primary_context()
    local y, copy = int(0, "pinned"), int()
    store(stream, y, bad)
    host.copy_operation(copy, good, stream)
    refuses(POISONED, host.sum, y)
    refuses(POISONED, host.view, y, stream)
    is_poisoned(copy)
    host.set_bytes(y, stream, 1, true)
    assert.equal(0x01010101, (host.sum(y)))
  end)

  it("is a warning if the program ends without hearing of it", function()
    local _, result = support.run [[
      local bad = cuda.device_array("int32", { -1 })
      require("spec.support.checked").store(nil, bad, bad)]]
    support.contains(result.stderr, "a kernel failed, and no sync or read raised it: " .. FAILED)
  end)
end)
