local checked = require "spec.support.checked"
local cuda = require "cuda"
local host = require "host"
local support = require "spec.support"
local write_slowly = checked.write_slowly

local SECONDS = 10

describe("#device #alone an event's descriptor", function()
  it("is readable from when the event passes until it is recorded again", function()
    local stream, event = cuda.Stream(), cuda.Event()
    support.refuses("never recorded", event.pollfd, event)
    local descriptor = stream:record(event):pollfd()
    for _ = 1, 2 do
      write_slowly(checked.int(), 1, stream, 150)
      local hold <close> = support.hold()
      stream:record(event)
      assert.is_false(host.is_readable(descriptor, 0.01))
      hold.release()
      assert.is_true(host.is_readable(descriptor, SECONDS) and host.is_readable(descriptor, 0))
      assert.is_true(event:done())
      assert.equal(descriptor, event:pollfd())
    end
  end)

  it("is not held up by later events, in whatever order they are asked or closed", function()
    local stream, events, shuffled, EARLY = cuda.Stream(), {}, {}, 20
    local function record(first, last)
      for i = first, last do
        events[i] = stream:record()
        table.insert(shuffled, math.random(i), events[i])
      end
    end
    math.randomseed(1)
    record(1, EARLY)
    write_slowly(checked.int(), 1, stream, 300)
    local _ <close> = support.hold()
    record(EARLY + 1, 2 * EARLY)
    for i, event in ipairs(shuffled) do
      event:pollfd()
      if i % 4 == 0 then
        shuffled[i - 2]:close()
      end
    end
    for i, event in ipairs(events) do
      if not event.closed then
        assert.equal(i <= EARLY, host.is_readable(event:pollfd(), i <= EARLY and SECONDS or 0))
      end
    end
  end)

  it("leaves a capture alone, and wakes when the event is recorded in one", function()
    local stream, capturing, array = cuda.Stream(), cuda.Stream(), checked.int()
    write_slowly(checked.int(), 1, stream, 300)
    local hold <close> = support.hold()
    local event = stream:record()
    local descriptor = event:pollfd()
    local graph = capturing:capture(function()
      array:fill(3)
      assert.is_false(host.is_readable(descriptor, 0.01))
      capturing:record(event)
      assert.is_true(host.is_readable(descriptor, 0))
    end)
    hold.release()
    graph:launch()
    assert.equal(3, array[1])
  end)

  it("names the limit when the process has none left", function()
    local script = [[
      local cuda, kept = require "cuda", {}
      local array = cuda.host_array("int8", 1)
      for _ = 1, 200 do array:ready():pollfd() end
      print(select(2, pcall(function()
        for i = 1, 200 do kept[i] = array:ready(); kept[i]:pollfd() end
      end)))]]
    local words = { "sh", "-c", 'ulimit -n 40; exec "$@"', "sh", support.lua, "-e", script }
    support.contains(
      support.succeeds(words, support.environment()),
      "pollfd: cannot open a descriptor: Too many open files",
      "ulimit -n"
    )
  end)
end)

describe("#fake a watcher that cannot enter its context", function()
  it("wakes who waits, and tries again for the next event", function()
    local output = support.run [[
      local host, stream = require "host", cuda.Stream()
      local array = support.ints("device", 1)
      support.slow_copy(array, array, stream, 25)
      local hold <close> = support.hold()
      local first, second = stream:record(), stream:record()
      fake.fail(1, support.RESULT.UNKNOWN, "cuCtxSetCurrent")
      print(host.is_readable(first:pollfd(), 10), host.is_readable(second:pollfd(), 0.02))]]
    assert.equal("true\tfalse\n", output)
  end)
end)
