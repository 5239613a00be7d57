local checked = require "spec.support.checked"
local cuda = require "cuda"
local graphs = require "spec.support.graphs"
local support = require "spec.support"
local capture, int = graphs.capture, checked.int
local refuses, slow_copy = support.refuses, support.slow_copy

local function filling(array, value, times)
  return function()
    for _ = 1, times or 1 do
      array:fill(value)
    end
  end
end

describe("#device updating a graph", function()
  it("changes its numbers and its arrays", function()
    local first, second = int(), int()
    local graph = capture(filling(first, 1))
    graph:launch()
    assert.equal(graph, graph:update(filling(second, 2)))
    assert.same({ 1, 0 }, { first[1], second[1] })
    first[1] = 5
    graph:launch()
    assert.same({ 5, 2 }, { first[1], second[1] })
  end)

  it("captures on the graph's own stream, even once that is closed", function()
    local stream, target = cuda.Stream(), int()
    local graph, handle = stream:capture(filling(target, 1)), stream.handle
    stream:close()
    support.settle()
    graph:update(function(given)
      assert.equal(handle, given.handle)
      target:fill(2, given)
    end)
    graph:launch()
    assert.equal(2, target[1])
  end)

  it("leaves a replay in flight its work and its arrays", function()
    local first, second, source, other = int(0, "pinned"), int(0, "pinned"), int(3), int(4)
    local graph = capture(function()
      slow_copy(first, source)
    end)
    graph:launch()
    source:close()
    graph:update(function()
      slow_copy(second, other)
    end)
    local intruders = { int(-1), int(-1) }
    graph:launch()
    graph:close()
    support.settle()
    assert.same({ 3, 4, -1 }, { first[1], second[1], intruders[2][1] })
  end)

  it("says how many operations it has too many, and changes nothing", function()
    local target = int()
    local graph = capture(filling(target, 1, 2))
    local message = refuses(
      "update: the new capture has 3 operations, and the graph 2: capture a new graph",
      graph.update,
      graph,
      filling(target, 2, 3)
    )
    graph:launch()
    assert.same({ "argument", 1, 2 }, { cuda.error_kind(message), target[1], graph.operations })
  end)

  it("names work of another kind, and changes none of the work before it", function()
    local first, second, source = int(), int(), int(9)
    local graph = capture(function()
      first:fill(1)
      second:fill(1)
    end)
    refuses(
      { "a launch of ", "delayed_copy", "another kind of work" },
      graph.update,
      graph,
      function()
        first:fill(2)
        slow_copy(second, source)
      end
    )
    graph:launch()
    assert.same({ 1, 1 }, { first[1], second[1] })
  end)

  it("refuses another order", function()
    local first, second, side = int(), int(), cuda.Stream()
    local graph = capture(filling(first, 1, 2))
    refuses("ordered or divided otherwise", graph.update, graph, function(main)
      side:wait(main)
      first:fill(2)
      second:fill(2, side)
    end)
  end)

  it("refuses a priority that the graph would not heed", function()
    local kernel = support.idle()
    local graph = capture(function()
      kernel(support.ONE)
    end)
    refuses("gives a launch a priority", graph.update, graph, function()
      kernel { grid = 1, block = 1, priority = -1 }
    end)
  end)

  it("changes nothing if the function fails, and refuses bad arguments", function()
    local target = int()
    local graph = capture(filling(target, 1))
    refuses("update: expected a function", graph.update, graph)
    refuses("update: cannot yield", graph.update, graph, coroutine.yield)
    refuses("its own", graph.update, graph, function()
      target:fill(2)
      error "its own"
    end)
    graph:launch()
    assert.equal(1, target[1])
    refuses("Graph is closed", graph.update, graph, function()
      graph:close()
    end)
    refuses("Graph is closed", graph.update, graph, print)
  end)

  it("raises the failure of a replay from before it, and those after it", function()
    local stream, target, bad, good = cuda.Stream(), int(), int(-1), int(5)
    local function storing(source)
      return function()
        checked.store(nil, target, source)
      end
    end
    local graph = capture(storing(bad))
    graph:launch(stream)
    graph:update(storing(good))
    checked.sync_raises(stream)
    graph:launch(stream)
    assert.equal(5, target[1])
    graph:update(storing(bad)):launch(stream)
    checked.sync_raises(stream)
  end)

  it("changes a loop's condition, body and limit", function()
    local rounds
    local function looping(steps, limit)
      local flag, step = graphs.countdown(steps)
      return function()
        rounds = cuda.loop_while(flag, step, { max_rounds = limit, on_limit = "stop" })
      end
    end
    local graph = capture(looping(2, 10))
    graph:launch()
    assert.equal(2, rounds[1])
    for _, case in ipairs { { 5, 10 }, { 7, 3 } } do
      graph:update(looping(case[1], case[2]))
      support.settle()
      graph:launch()
      assert.equal(math.min(case[1], case[2]), rounds[1])
    end
  end)
end)

describe("#device a graph inside a capture", function()
  it("runs in its place, at any depth, and outlives its object", function()
    local write, read = graphs.log()
    local one, two, three = int(1), int(2), int(3)
    local inner = capture(function()
      write(two)
    end)
    local middle = capture(function()
      inner:launch()
      inner:launch()
    end)
    local outer = capture(function(stream)
      write(one)
      middle:launch(stream)
      write(three)
    end)
    assert.equal(4 * inner.operations, outer.operations)
    assert.same({}, read())
    for _, object in ipairs { inner, middle, two } do
      object:close()
    end
    support.settle()
    int(-1)
    outer:launch()
    assert.same({ 1, 2, 2, 3 }, read())
  end)

  it("is a copy, which an update leaves as it was", function()
    local target = int()
    local inner = capture(filling(target, 1))
    local function launching()
      inner:launch()
    end
    local outer = capture(launching)
    inner:update(filling(target, 2))
    support.settle()
    outer:launch()
    assert.equal(1, target[1])
    outer:update(launching):launch()
    assert.equal(2, target[1])
  end)

  it("is waited for by the host, and by operations on other streams", function()
    local source, middle, side = int(6), int(0, "pinned"), cuda.Stream()
    local inner, result = capture(function()
      slow_copy(middle, source)
    end), int()
    local outer = capture(function(main)
      side:wait(main)
      inner:launch(side)
      result[{}] = middle
    end)
    outer:launch()
    assert.same({ 6, 6 }, { middle[1], result[1] })
  end)

  it("never overlaps another copy of itself", function()
    local flag, step, ones = graphs.countdown(4)
    local side, delay, seen = cuda.Stream(), int(), int()
    local inner = capture(function()
      step()
    end)
    local outer = capture(function(main)
      side:wait(main)
      slow_copy(delay, seen)
      inner:launch()
      inner:launch(side)
      seen:copy_from(ones:slice(3, 3), side)
    end)
    outer:launch(side)
    inner:launch(cuda.Stream())
    assert.same({ 0, 1, 0 }, { seen[1], flag[1], ones[2] })
  end)

  it("reports its failed checks through each graph that holds it", function()
    local stream, target, source, after = cuda.Stream(), int(), int(-1), int()
    local inner = capture(function()
      checked.store(nil, target, source)
    end)
    local middle = capture(function()
      inner:launch()
    end)
    local outer = capture(function()
      middle:launch()
      inner:launch()
      after:copy_from(target)
    end)
    for _, graph in ipairs { inner, middle, outer } do
      graph:launch(stream)
      checked.sync_raises(stream)
    end
    checked.is_poisoned(after)
    source[1] = 8
    outer:launch(stream)
    assert.equal(8, after[1])
  end)

  it("is refused with a loop, or on a stream that has not joined", function()
    local flag, other = int(), cuda.Stream()
    local plain = capture(filling(flag, 3))
    local branching = capture(function()
      cuda.run_if(flag, filling(flag, 1))
    end)
    local outer = capture(function()
      refuses("with a loop or a branch inside another", branching.launch, branching)
      refuses("join it first", plain.launch, plain, other)
      plain:launch()
    end)
    outer:launch()
    assert.same({ 3, 1 }, { flag[1], outer.operations })
  end)
end)

describe("#device a graph's DOT text", function()
  it("names its kernels and has its edges, also in bodies and after an update", function()
    local program = cuda.Program [[
      extern "C" __global__ void alpha(int *) {}
      extern "C" __global__ void beta(int *) {}
      extern "C" __global__ void gamma_(int *) {}]]
    local flag = int()
    local function launching(name)
      return function()
        program:kernel(name)(support.ONE, flag)
        program:kernel "beta"(support.ONE, flag)
      end
    end
    local graph = capture(launching "alpha")
    support.contains(graph:to_dot(), "digraph", "alpha", "beta", "->")
    assert.is_true(#graph:to_dot { verbose = true } > #graph:to_dot())
    support.contains(graph:update(launching "gamma_"):to_dot(), "gamma_")
    local branching = capture(function()
      cuda.run_if(flag, launching "alpha")
    end)
    support.contains(branching:to_dot(), "lua_cuda_condition", "alpha")
  end)

  it("refuses an unknown option and a closed graph", function()
    local graph = capture(function() end)
    refuses("unknown option 'verbos'", graph.to_dot, graph, { verbos = true })
    graph:close()
    refuses("closed", graph.to_dot, graph)
  end)
end)
