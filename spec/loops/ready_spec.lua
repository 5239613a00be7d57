local checked = require "spec.support.checked"
local cuda = require "cuda"
local failing = require "spec.support.failing"
local host = require "host"
local support = require "spec.support"
local write_slowly = checked.write_slowly

local SECONDS = 10

-- Gives a function that says whether the work that this queues has yet to run.
local function queue_later_work(...)
  local streams = { ... }
  for _, stream in ipairs(streams) do
    write_slowly(checked.int(), 0, stream, 400)
  end
  return function()
    local _ <close> = support.hold()
    for _, stream in ipairs(streams) do
      if stream:done() then
        return false
      end
    end
    return true
  end
end

describe("the event of a host array", function()
  it("has passed, with no GPU", function()
    local event = cuda.host_array("int8", 1):ready()
    assert.is_true(event:done() and event:sync() and host.is_readable(event:pollfd(), 0))
    assert.is_nil(event.device)
    assert.equal("Event of a host array, without timing", tostring(event))
    assert.same({ "r" }, { event:events(), event:timeout() })
  end)
end)

describe("#device #alone a:ready()", function()
  local passings = {
    ["sync"] = function(event)
      assert.is_true(event:sync())
    end,
    ["its descriptor alone"] = function(event)
      assert.is_true(host.is_readable(event:pollfd(), SECONDS))
    end,
  }
  for how, pass in pairs(passings) do
    for _, kind in ipairs { "device", "pinned" } do
      it(("spares a read of a %s array the later work, after %s"):format(kind, how), function()
        local array, stream = checked.int(0, kind), cuda.Stream()
        write_slowly(array, 7, stream)
        local event = array:ready()
        local is_still_queued = queue_later_work(stream)
        pass(event)
        assert.equal(7, array[1])
        assert.is_true(is_still_queued())
      end)
    end

    it("covers writers on several streams, after " .. how, function()
      local array, first, second = support.ints("pinned", { 0, 0 }), cuda.Stream(), cuda.Stream()
      write_slowly(array:slice(1, 1), 1, first, 60)
      write_slowly(array:slice(2, 2), 2, second, 10)
      local event = array:ready()
      local is_still_queued = queue_later_work(first, second)
      pass(event)
      assert.same({ 1, 2 }, array:unsynchronized():to_table())
      assert.same({ 1, 2 }, array:to_table())
      assert.is_true(is_still_queued())
    end)
  end

  it("does not wait for readers", function()
    local array, stream = checked.int(1), cuda.Stream()
    support.slow_copy(checked.int(), array, stream, 200)
    local _ <close> = support.hold()
    assert.is_true(array:ready():done())
  end)

  it("covers a writer on a borrowed stream", function()
    local array, owner = checked.int(0, "pinned"), cuda.Stream()
    write_slowly(array, 4, cuda.Stream.from_handle(owner.handle))
    assert.is_true(array:ready():sync())
    assert.equal(4, array:unsynchronized()[1])
  end)

  it("can be waited for by a stream, and recorded again", function()
    local array, copy, stream = checked.int(), checked.int(), cuda.Stream()
    write_slowly(array, 9, cuda.Stream())
    stream:wait(array:ready())
    assert.equal(9, copy:copy_from(array, stream)[1])
    local event = array:ready()
    stream:wait(event)
    write_slowly(array, 1, stream, 200)
    local _ <close> = support.hold()
    assert.is_false(stream:record(event):done())
    support.refuses(
      "belongs to no device",
      stream.record,
      stream,
      cuda.host_array("int8", 1):ready()
    )
  end)

  it("raises a failed check of any writer, and then as a read does", function()
    local array, stream = support.ints("device", { 0, 0 }), cuda.Stream()
    local negative = checked.int()
    write_slowly(array:slice(1, 1), 1, cuda.Stream())
    write_slowly(negative, -1, stream)
    checked.store(stream, array:slice(2, 2), negative)
    checked.sync_raises(array:ready())
    support.refuses(checked.POISONED, array.ready, array)
  end)

  it("first runs the work that a fused function has put off", function()
    local fused = cuda.fuse(function(x)
      local doubled = x * 2
      doubled:ready()
      return doubled:exp()
    end)
    fused(cuda.device_array("float32", 4))
    assert.equal(2, #cuda.explain(fused))
  end)

  it("is refused in a capture", function()
    local array = checked.int()
    cuda.Stream():capture(function()
      support.refuses("cannot wait for an array during a graph capture", array.ready, array)
    end)
  end)
end)

describe("#fake a:ready()", function()
  it("leaves nothing behind when a call to the driver fails", function()
    local first, second, array = cuda.Stream(), cuda.Stream(), checked.int()
    local errors = failing.each_call("UNKNOWN", function()
      array:fill(1, first):fill(2, second):ready()
    end, function()
      cuda.Device():sync()
    end)
    assert.is_true(errors > 8, errors)
  end)
end)
