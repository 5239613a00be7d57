local checked = require "spec.support.checked"
local cuda = require "cuda"
local graphs = require "spec.support.graphs"
local support = require "spec.support"
local capture, countdown, int = graphs.capture, graphs.countdown, checked.int
local ints, refuses = support.ints, support.refuses

-- Should a GPU not see a flag fall, the loop still ends at once.
local FEW = { max_rounds = 20 }

local nothing = support.nothing

describe("#device a loop in a graph", function()
  it("runs as often as each replay's values say, which may be never", function()
    local flag, step, ones = countdown(0)
    local write, read = graphs.log()
    local before, inside, after, rounds = int(1), int(2), int(3), nil
    local graph = capture(function()
      write(before)
      rounds = cuda.loop_while(flag, function()
        write(inside)
        step()
      end, FEW)
      write(after)
    end)
    for _, case in ipairs { { 3, { 1, 2, 2, 2, 3 } }, { 0, { 1, 3 } }, { 1, { 1, 2, 3 } } } do
      ones:slice(1, case[1]):fill(1)
      graph:launch()
      assert.same(case, { rounds[1], read() })
    end
  end)

  it("does the work of a condition's function before every round", function()
    local flag, step = countdown(2)
    local write, read = graphs.log()
    local tested, inside = int(1), int(2)
    capture(function()
      cuda.loop_while(function()
        write(tested)
        return flag:clone()
      end, function()
        write(inside)
        step()
      end, FEW)
    end):launch()
    assert.same({ 1, 2, 1, 2, 1 }, read())
  end)

  it("nests, with branches, and counts from 0 each time that it is reached", function()
    local outer, outer_step = countdown(2)
    local inner, inner_step, inner_ones = countdown(0)
    local write, read = graphs.log()
    local refill, again, last, rounds = ints("device", { 1, 1, 1 }), int(7), int(8), nil
    capture(function()
      cuda.loop_while(outer, function()
        inner_ones:slice(1, 3):copy_from(refill)
        rounds = cuda.keep(cuda.loop_while(inner, function()
          inner_step()
          cuda.run_if(inner, function()
            write(again)
          end, function()
            write(last)
          end)
        end, { max_rounds = 3 }))
        outer_step()
      end, FEW)
    end):launch()
    assert.same({ 3, { 7, 7, 8, 7, 7, 8 } }, { rounds[1], read() })
  end)

  it("fails at its limit, with its line, and runs again once that is raised", function()
    local stream, flag, step, ones = cuda.Stream(), countdown(4)
    local line = debug.getinfo(1, "l").currentline + 2
    local graph = stream:capture(function()
      return cuda.loop_while(flag, step, { max_rounds = 3 })
    end)
    graph:launch(stream)
    local failure = "_spec.lua:%d: loop_while: the condition still holds at max_rounds = 3"
    checked.sync_raises(stream, failure:format(line))
    refuses("come from a failed kernel", ones.get, ones, 1)
    ones:copy_from { 1, 1, 1, 0, 0, 0, 0, 0 }
    graph:launch(stream)
    assert.same({ true, 0 }, { stream:sync(), flag[1] })
  end)

  it("gives its limit, whatever its file is called", function()
    local stream, source =
      cuda.Stream(), "local loop, flag, body = ...; loop(flag, body, { max_rounds = 2 })"
    local flag = int(1)
    local graph = stream:capture(function()
      load(source, "=a\1\2b")(cuda.loop_while, flag, nothing)
    end)
    graph:launch(stream)
    checked.sync_raises(stream, "a??b:1: loop_while: the condition still holds at max_rounds = 2")
  end)

  it("stops at its limit in silence, if told to", function()
    for _, limit in ipairs { 0, 5 } do
      local flag, after, rounds = int(1), int(), nil
      capture(function()
        rounds = cuda.loop_while(flag, nothing, { max_rounds = limit, on_limit = "stop" })
        after:fill(4)
      end):launch()
      assert.same({ limit, 4 }, { rounds[1], after[1] })
    end
  end)

  it("ends when a check fails in it, or in a graph inside it", function()
    for _, is_inner in ipairs { false, true } do
      local stream, flag, target, source = cuda.Stream(), int(1), int(), int(-1)
      local function fail()
        checked.store(nil, target, source)
      end
      local inner, rounds, seen = capture(fail), nil, cuda.pinned_array("int64", 2)
      local graph = stream:capture(function()
        rounds = cuda.loop_while(flag, is_inner and function()
          inner:launch()
        end or fail, { max_rounds = 1000, on_limit = "stop" })
        seen:slice(1, 1):copy_from(rounds)
      end)
      graph:launch(stream)
      checked.sync_raises(stream)
      checked.is_poisoned(target)
      seen[2] = 0 -- a write to a part removes the poison
      assert.equal(1, seen[1])
      source[1] = 6
      graph:launch(stream)
      assert.same({ 6, 1000 }, { target[1], rounds[1] })
    end
  end)

  it("zeroes its arrays in every round, and closes them at its end", function()
    local flag, step = countdown(3)
    local write, read = graphs.log()
    local made
    capture(function()
      cuda.loop_while(flag, function()
        made = ints("device", 1)
        write(made)
        write(made:fill(5))
        step()
      end, FEW)
    end):launch()
    assert.same({ true, { 5, 5, 5 } }, { made.closed, read() })
  end)

  it("leaves an array that it closes to its later rounds, at any depth", function()
    local outer, outer_step = countdown(2)
    local write, read = graphs.log()
    local yes = int(1)
    capture(function()
      local older = ints("device", 1):fill(6)
      cuda.loop_while(outer, function()
        write(older)
        older:close()
        ints("device", 1):fill(-1)
        cuda.run_if(yes, function()
          ints("device", 1):fill(-2)
        end)
        ints("device", 1):fill(-3)
        outer_step()
      end, FEW)
    end):launch()
    assert.same({ 6, 6 }, read())
  end)

  it("takes streams that joined before it or in it, and events from before it", function()
    local main, early, late, last = cuda.Stream(), cuda.Stream(), cuda.Stream(), cuda.Stream()
    local flag, step = countdown(2)
    local write, read = graphs.log()
    local value, after = int(), int()
    local graph = main:capture(function()
      local start, zeros = main:record(), ints("device", 1)
      early:wait(start)
      value:fill(4, early)
      cuda.loop_while(flag, function()
        late:wait(start)
        early:wait(start)
        write(value, late)
        write(zeros, late)
        step(early)
      end, FEW)
      last:wait(start)
      after:copy_from(value, last)
      value:fill(0, last)
    end)
    graph:launch()
    assert.same({ { 4, 4 }, 4 }, { read(), after[1] })
    assert.is_true(early:sync() and late:sync() and last:sync())
  end)

  it("runs on the current stream, if that has joined", function()
    local flag, step = countdown(3)
    local side, rounds = cuda.Stream(), nil
    capture(function(main)
      side:wait(main)
      rounds = side:run(cuda.loop_while, flag, step, FEW)
    end):launch()
    assert.equal(3, rounds[1])
  end)
end)

describe("#device a branch in a graph", function()
  it("takes one side, even if that changes the condition", function()
    local flag, taken = int(), ints("device", 2)
    local graph = capture(function()
      taken:fill(0)
      cuda.run_if(flag, function()
        flag:fill(0)
        taken:slice(1, 1):fill(1)
      end, function()
        flag:fill(1)
        taken:slice(2, 2):fill(1)
      end)
    end)
    for _, expected in ipairs { { 0, 1 }, { 1, 0 }, { 0, 1 } } do
      graph:launch()
      assert.same(expected, taken:to_table())
    end
  end)

  it("reads every byte of its condition, and no other", function()
    for _, case in ipairs {
      { "bool", false, true },
      { "int8", 0, -128 },
      { "uint16", 0, 1 << 8 },
      { "int32", 0, 1 << 24 },
      { "int64", 0, 1 << 56 },
    } do
      local dtype, no, yes = table.unpack(case)
      local flags, taken = cuda.pinned_array(dtype, { no, yes }), ints("device", 2)
      capture(function()
        for i = 1, 2 do
          cuda.run_if(flags:slice(i, i), function()
            taken:slice(i, i):fill(1)
          end)
        end
      end):launch()
      assert.same({ dtype, { 0, 1 } }, { dtype, taken:to_table() })
    end
  end)

  it("may have empty bodies", function()
    local flag, after, empty = int(1), int(), capture(nothing)
    capture(function()
      cuda.run_if(flag, nothing, nothing)
      cuda.run_if(flag, function()
        empty:launch()
      end)
      after:fill(2)
    end):launch()
    assert.equal(2, after[1])
  end)

  it("takes neither side after a failed check", function()
    local stream, flag, source, taken = cuda.Stream(), int(), int(-1), ints("pinned", 2)
    local function take()
      taken:slice(1, 1):fill(1)
    end
    stream
      :capture(function()
        checked.store(nil, flag, source)
        cuda.run_if(flag, take, take)
      end)
      :launch(stream)
    checked.sync_raises(stream)
    taken[2] = 0 -- a write to a part removes the poison
    assert.equal(0, taken[1])
  end)
end)

describe("#device a loop or a branch", function()
  it("refuses bad arguments, and leaves the capture sound", function()
    local flag, after, closed, real = int(), int(), int(), cuda.device_array("float32", 1)
    local several, host = ints("device", 3), ints("host", 1)
    closed:close()
    for _, name in ipairs { "loop_while", "run_if" } do
      local call = cuda[name]
      refuses({ name, "stream:capture" }, call, flag, nothing)
      capture(function()
        refuses("condition: expected an array or a function, got true", call, true, nothing)
        refuses("expected its function to return an array, got nil", call, nothing, nothing)
        refuses("has 3 elements", call, several, nothing)
        refuses("is float32", call, real, nothing)
        refuses("host array", call, host, nothing)
        refuses("closed", call, closed, nothing)
        refuses("body: expected a function", call, flag)
        refuses("expected a", call, flag, nothing, 5)
        refuses("unknown option 'limit'", cuda.loop_while, flag, nothing, { limit = 1 })
        refuses("at least 0", cuda.loop_while, flag, nothing, { max_rounds = -1 })
        refuses("unknown value 'go'", cuda.loop_while, flag, nothing, { on_limit = "go" })
        after:fill(#name)
      end):launch()
      assert.equal(#name, after[1])
    end
  end)

  it("refuses a body that gives a variable another array", function()
    local flag = int()
    for variable, source in pairs {
      new = "local old, new = ...; return function() old, new = new, old end",
      x = "x = ...; return function() x = x:clone() end",
      ["state.x"] = "local state = { x = ... }; return function() state.x = state.x:clone() end",
      ["two[1]"] = "local two = { ... }; return function() two[1], two[2] = two[2], two[1] end",
      ["a.b.x"] = "local a = { b = { x = ... } }; return function() a.b.x = a.b.x:clone() end",
      u = [[local u, v = ...
        local function swap() u, v = v, u end
        local function step() swap() end
        return function() step() end]],
      y = "y = ...; function step() y = y:clone() end; return function() step() end",
    } do
      local body = load(source, "=body", "t", {})(int(), int())
      local parts = { ("gives '%s' another array"):format(variable), variable .. "[{}] = " }
      refuses(parts, capture, function()
        cuda.loop_while(flag, body)
      end)
    end
  end)

  it(
    "refuses a loop's condition that does so, but not a variable that held no open array",
    function()
      local flag, closed, unset = int(), int(), nil
      refuses("gives 'flag' another array", capture, function()
        cuda.loop_while(function()
          flag = flag:clone()
          return flag
        end, nothing)
      end)
      closed:close()
      local cycle = { yes = int(1) }
      cycle.self = cycle
      capture(function()
        cuda.run_if(cycle.yes, function()
          closed, unset = cuda.keep(cycle.yes:clone()), cuda.keep(cycle.yes:clone())
        end)
      end):launch()
      assert.same({ 1, 1 }, { closed[1], unset[1] })
    end
  )

  it("passes on a body's own error from any depth, and frees the streams", function()
    local stream, side, flag, problem = cuda.Stream(), cuda.Stream(), int(), {}
    local ok, raised = pcall(stream.capture, stream, function()
      cuda.loop_while(flag, function()
        cuda.run_if(flag, nothing, function()
          side:wait(stream)
          flag:fill(1, side)
          error(problem)
        end)
      end)
    end)
    assert.is_true(not ok and raised == problem)
    support.settle()
    assert.same({ 0, 2, 3 }, { flag[1], flag:fill(2, side)[1], flag:fill(3, stream)[1] })
  end)

  it("fails the capture even if a body's error is caught", function()
    local flag = int()
    refuses({ "capture: ", "unfinished" }, capture, function()
      assert.is_false(pcall(cuda.run_if, flag, error))
      refuses("unfinished", flag.fill, flag, 1)
      refuses("unfinished", ints, "device", 1)
      refuses("unfinished", cuda.run_if, flag, nothing)
    end)
    refuses("unfinished", capture, function()
      cuda.loop_while(flag, function()
        pcall(cuda.run_if, flag, error)
      end)
    end)
    assert.equal(0, flag[1])
  end)

  it("cannot be left by a yield, even of a coroutine from inside the capture", function()
    local flag = int()
    refuses("unfinished", capture, function()
      local ok, message = coroutine.resume(coroutine.create(cuda.run_if), flag, coroutine.yield)
      assert.is_false(ok)
      support.contains(message, "run_if: cannot yield")
    end)
  end)
end)
