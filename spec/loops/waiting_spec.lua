local checked = require "spec.support.checked"
local cuda = require "cuda"
local loops = require "spec.support.loops"
local support = require "spec.support"
local system = require("cuda.core").system

-- An array that gets `value` after a while.
local function promised(value, stream, milliseconds)
  local target = checked.int()
  support.slow_copy(target, checked.int(value), stream, milliseconds)
  return target
end

for _, name in ipairs { "luv", "cqueues" } do
  describe("#device #alone a coroutine in " .. name, function()
    it("waits for an array while timers run", function()
      local loop, ticks, value = loops[name](), 0, nil
      local array = promised(7, nil, 300)
      local hold <close> = support.hold()
      loop.run(function()
        loop.await(array)
        assert.equal(5, ticks)
        value = array[1]
      end, function()
        for _ = 1, 5 do
          loop.sleep(0.002)
          ticks = ticks + 1
        end
        hold.release()
      end)
      assert.equal(7, value)
    end)

    it("waits for an event that others wait for too", function()
      local loop, stream, woken = loops[name](), cuda.Stream(), 0
      promised(1, stream)
      local event = stream:record()
      local function wait()
        loop.await(event)
        assert.is_true(stream:done())
        woken = woken + 1
      end
      loop.run(wait, wait, wait)
      assert.equal(3, woken)
    end)

    it("is one of a thousand, on fifty streams", function()
      local loop, streams, targets, tasks, total = loops[name](), {}, {}, {}, 0
      local source = cuda.device_array(cuda.range(1, 1000, { kind = "host", dtype = "int32" }))
      for i = 1, 1000 do
        streams[i], targets[i] = streams[i - 50] or cuda.Stream(), checked.int()
      end
      local hold <close> = support.hold()
      for i = 1, 1000 do
        support.slow_copy(targets[i], source:slice(i, i), streams[i], i <= 50 and 100 or 0)
        tasks[i] = function()
          loop.await(targets[i])
          total = total + targets[i][1]
        end
      end
      tasks[1001] = function()
        loop.sleep(0.01)
        hold.release()
      end
      loop.run(table.unpack(tasks))
      assert.equal(500500, total)
    end)

    it("leaks no descriptor", function()
      local loop, array = loops[name](), checked.int()
      local function wait(count)
        loop.run(function()
          for i = 1, count do
            loop.await(array:fill(i, cuda.Device().default_stream))
          end
        end)
        return loops.open_descriptors()
      end
      support.collect()
      assert.equal(wait(10), wait(500))
    end)

    it("uses no core during a long wait", function()
      local loop = loops[name]()
      local array = promised(1, nil, 500)
      local hold <close> = support.hold()
      local processor, clock = os.clock(), system.monotonic()
      loop.run(function()
        loop.await(array)
      end, function()
        loop.sleep(0.5)
        hold.release()
      end)
      assert.is_true(os.clock() - processor < 0.2 * (system.monotonic() - clock))
    end)

    it("gets a kernel's failed check, and the others go on", function()
      local loop, bad, good = loops[name](), checked.int(), promised(5, cuda.Stream())
      local stream = cuda.Stream()
      checked.store(stream, bad, promised(-1, stream))
      loop.run(function()
        local ok, message = pcall(loop.await, bad)
        assert.is_false(ok)
        support.contains(message, checked.FAILED)
        checked.is_poisoned(bad)
      end, function()
        loop.await(good)
        assert.equal(5, good[1])
      end)
    end)

    it("wakes when its event is closed", function()
      local loop, stream = loops[name](), cuda.Stream()
      promised(1, stream, 200)
      local _ <close> = support.hold()
      local event = stream:record()
      loop.run(function()
        support.contains(select(2, pcall(loop.await, event)), "this cuda.Event is closed")
      end, function()
        loop.sleep(0.002)
        event:close()
      end)
    end)

    it("wakes when the device faults, as do all the others", function()
      loops[name]()
      local output = support.run(([[
        local loop, kinds = require("spec.support.loops").%s(), {}
        local crash = cuda.kernel "__global__ void crash(int *x) { *x = 1; }":load()
        local a, b = support.ints("device", { 1 }), support.ints("device", { 2 })
        local stream, other = cuda.Stream(), cuda.Stream()
        support.hold()
        support.slow_copy(a, a, stream, 100)
        support.slow_copy(b, b, other, 2000)
        cuda.launch(stream, support.ONE, crash, cuda.null)
        local function waiter(event)
          return function() table.insert(kinds, (cuda.error_kind(select(2, pcall(loop.await, event))))) end
        end
        loop.run(waiter(stream:record()), waiter(other:record()), function()
          loop.sleep(0.01)
          if fake then fake.fault(support.RESULT.ILLEGAL_ADDRESS) end
        end)
        print(table.unpack(kinds))]]):format(name))
      assert.equal("device_lost\tdevice_lost\n", output)
    end)
  end)
end

describe("#device a coroutine in cqueues", function()
  it("may leave its events to the collector", function()
    loops.cqueues()
    local most = support.run [[
      local loops, poll = require "spec.support.loops", require("cqueues").poll
      local array, stream, most = cuda.device_array("int32", 1), cuda.Stream(), 0
      local before = loops.open_descriptors()
      loops.cqueues().run(function()
        for i = 1, 1500 do
          poll(array:fill(i, stream):ready())
          most = i % 10 == 0 and math.max(most, loops.open_descriptors()) or most
        end
      end)
      assert(array[1] == 1500)
      print(most - before)]]
    assert.is_true(tonumber(most) < 400, most)
  end)
end)

describe("#gpu #alone a coroutine", function()
  it("wakes for short work before another's long work ends", function()
    local loop, order = loops.luv(), {}
    local function waiter(milliseconds)
      local array = promised(milliseconds, cuda.Stream(), milliseconds)
      return function()
        table.insert(order, loop.await(array)[1])
      end
    end
    loop.run(waiter(400), waiter(200), waiter(20))
    assert.same({ 20, 200, 400 }, order)
  end)
end)
