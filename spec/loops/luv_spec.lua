local checked = require "spec.support.checked"
local cuda = require "cuda"
local loops = require "spec.support.loops"
local support = require "spec.support"

local function busy_event()
  local stream = cuda.Stream()
  support.slow_copy(checked.int(), checked.int(1), stream, 100)
  return stream:record()
end

describe("cuda.luv", function()
  it("names the package when luv is missing", function()
    local output = support.run 'package.cpath = ""; print(select(2, pcall(require, "cuda.luv")))'
    support.contains(output, "cuda.luv needs luv", "lua-luv")
  end)

  it("refuses to load luv in a coroutine, where that would crash", function()
    local output = support.run 'print(select(2, pcall(coroutine.wrap(require), "cuda.luv")))'
    support.contains(output, "luv must not be loaded by a coroutine")
  end)

  it("is not loaded with the module", function()
    assert.equal("nil\n", (support.run "print(package.loaded.luv)"))
  end)

  it("gives back host arrays at once, with no GPU", function()
    local await, a, b = loops.luv().await, cuda.host_array("int8", 1), cuda.host_array("int8", 2)
    assert.same({ a, b }, { coroutine.wrap(await)(a, b) })
  end)

  it("refuses to wait outside a coroutine, or for anything else", function()
    local await, array = loops.luv().await, cuda.host_array("int8", 1)
    support.contains(
      support.run 'print(select(2, pcall(require("cuda.luv").await)))',
      "await: cannot yield here: call it inside a coroutine"
    )
    local expected = "await: argument 2: expected a cuda.Event or a cuda.Array, got "
    coroutine.wrap(function()
      support.refuses(expected .. "nil", await, array, nil)
      support.refuses(expected .. "a table", await, array, { array })
    end)()
  end)
end)

describe("#device #alone cuda.luv", function()
  it("waits for all of its arguments", function()
    local loop, array, event = loops.luv(), checked.int(), busy_event()
    local stream = cuda.Stream()
    support.slow_copy(array, checked.int(3), stream)
    loop.run(function()
      loop.await(array, event)
      assert.is_true(stream:done() and event:done())
    end)
  end)

  it("refuses an event that was never recorded", function()
    coroutine.wrap(support.refuses)("never recorded", loops.luv().await, cuda.Event())
  end)

  it("sleeps on if the program resumes the coroutine early", function()
    local loop = loops.luv()
    local sleeper, event = coroutine.create(loop.await), busy_event()
    local hold <close> = support.hold()
    assert(coroutine.resume(sleeper, event))
    assert(coroutine.resume(sleeper))
    assert.equal("suspended", coroutine.status(sleeper))
    hold.release()
    loop.run()
    assert.equal("dead", coroutine.status(sleeper))
  end)

  it("lets the loop end once the waiting coroutine is closed", function()
    local loop = loops.luv()
    local sleeper, event = coroutine.create(loop.await), busy_event()
    local _ <close> = support.hold()
    assert(coroutine.resume(sleeper, event))
    assert(coroutine.close(sleeper))
    loop.run()
    assert.is_false(event:done())
  end)

  it("#fake takes as long to queue many waits in any order as oldest first", function()
    local loop, stream, events, count = loops.luv(), cuda.Stream(), {}, 10000
    local function seconds_in_steps_of(step)
      support.slow_copy(checked.int(), checked.int(1), stream)
      local hold <close> = support.hold()
      for i = 1, count do
        events[i] = stream:record(events[i] or cuda.Event { timing = false })
      end
      local start = os.clock()
      for i = 1, count do
        coroutine.wrap(loop.await)(events[i * step % count + 1])
      end
      local seconds = os.clock() - start
      hold.release()
      loop.run()
      return seconds
    end
    local oldest_first = seconds_in_steps_of(1)
    local slowest = math.max(seconds_in_steps_of(-1), seconds_in_steps_of(6181))
    assert.is_true(slowest < 3 * oldest_first, slowest .. " against " .. oldest_first)
  end)

  it("works on after the program has closed every handle", function()
    local loop, uv = loops.luv(), require "luv"
    for _ = 1, 2 do
      local event = busy_event()
      loop.run(function()
        loop.await(event)
      end)
      assert.is_true(event:done())
      uv.walk(uv.close)
      uv.run()
    end
  end)

  it("does not swallow the error of a coroutine that it woke", function()
    loops.luv()
    local script = [[
      local support, uv = require "spec.support", require "luv"
      local array = support.ints("device", { 1 })
      support.slow_copy(array, array)
      coroutine.wrap(function() require("cuda.luv").await(array); error "planted" end)()
      uv.run()]]
    local result = support.execute({ support.lua, "-e", script }, support.environment())
    assert.not_equal(0, result.status)
    support.contains(result.stderr, "planted")
  end)
end)
