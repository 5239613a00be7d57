local checked = require "spec.support.checked"
local cuda = require "cuda"
local graphs = require "spec.support.graphs"
local support = require "spec.support"
local capture, fake, filling = graphs.capture, support.fake, graphs.filling
local int, ints, nothing = checked.int, support.ints, support.nothing
local refuses, slow_copy = support.refuses, support.slow_copy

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

describe("#fake updating a graph", function()
  it("instantiates nothing, and holds on to nothing from before", function()
    local function work()
      ints("device", 1 << 18)
    end
    local graph = capture(work)
    graph:launch()
    local live, instantiated = support.settle(), fake.calls "cuGraphInstantiateWithFlags"
    for _ = 1, 5 do
      graph:update(work):launch()
      refuses("capture a new graph", graph.update, graph, nothing)
    end
    cuda.Device():sync()
    assert.same(live, support.settle())
    assert.equal(instantiated, fake.calls "cuGraphInstantiateWithFlags")
  end)

  it("instantiates again if either capture has what the driver may update wrongly", function()
    local idle, flag = support.idle(), int()
    local paired = cuda.kernel "__global__ void __cluster_dims__(2) paired() {}"
    local texture = cuda.Texture(flag)
    local function plain()
      idle(support.ONE)
    end
    local function clustered()
      idle { grid = 2, cluster = 2, block = 1 }
    end
    local inner = capture(clustered)
    for name, work in pairs {
      cluster = clustered,
      own_cluster = function()
        paired { grid = 2, block = 1 }
      end,
      inner = function()
        inner:launch()
      end,
      branch = function()
        cuda.run_if(flag, plain)
      end,
      texture = function()
        texture:copy_from(flag)
      end,
    } do
      local graph, updates = capture(plain), fake.calls "cuGraphExecUpdate"
      for _, next_work in ipairs { work, work, plain } do
        graph:update(next_work):launch()
      end
      assert.equal(updates, fake.calls "cuGraphExecUpdate", name)
      graph:update(plain):launch()
      assert.equal(updates + 1, fake.calls "cuGraphExecUpdate", name)
    end
  end)

  it("instantiates again for a library, whose kernels may have clusters", function()
    local output = support.run [[
      require "spec.support.fake_libraries"
      local a = cuda.device_array("float32", 8, 8)
      for _, work in ipairs { function() a:matmul(a) end, function() a:rfft() end } do
        cuda.Stream():capture(work):update(work)
      end
      print(fake.calls "cuGraphExecUpdate", fake.calls "cuGraphInstantiateWithFlags")]]
    assert.equal("0\t4\n", output)
  end)

  it("keeps the executable until the replays from before it have ended", function()
    local target = int()
    local function work()
      target:fill(1)
    end
    local graph = capture(work)
    support.settle()
    local destroyed, _ <close> = fake.calls "cuGraphExecDestroy", support.hold()
    graph:launch()
    graph:update(work):close()
    cuda.Stream()
    assert.equal(destroyed, fake.calls "cuGraphExecDestroy")
  end)

  it("explains a copy between other kinds of memory", function()
    local target, device, pinned = int(), int(), int(0, "pinned")
    local graph = capture(function()
      target:copy_from(device)
    end)
    refuses({ "has a copy that differs", "kind of its memory" }, graph.update, graph, function()
      target:copy_from(pinned)
    end)
  end)

  it("passes an inner graph's priorities on to the outer one", function()
    local kernel = support.idle()
    local inner = capture(function()
      kernel { grid = 1, block = 1, priority = -1 }
    end)
    capture(nothing)
    assert.is_false(fake.heeds_node_priorities())
    capture(function()
      inner:launch()
    end)
    assert.is_true(fake.heeds_node_priorities())
  end)
end)

describe("#gpu updating a graph", function()
  it("changes a launch's kernel, grid and arguments", function()
    local program = cuda.Program [[
      __global__ void add(int *x, int n) { x[blockIdx.x] += n; }
      __global__ void scale(int *x, int n) { x[blockIdx.x] *= n; }]]
    local x = ints("device", 3)
    local function launching(name, grid, n)
      return function()
        program:kernel(name)({ grid = grid, block = 1 }, x, n)
      end
    end
    local graph = capture(launching("add", 3, 2))
    graph:launch()
    graph:update(launching("scale", 2, 5)):launch()
    graph:update(launching("add", 1, 1)):launch()
    assert.same({ 11, 10, 2 }, x:to_table())
  end)

  it("changes the shape of a launch's clusters", function()
    local measure = cuda.kernel [[
      __global__ void measure(int *sizes) {
        asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(sizes[blockIdx.x]));
      }]]
    local sizes = ints("device", 4)
    local function launching(cluster)
      return function()
        measure({ grid = 4, cluster = cluster, block = 1 }, sizes)
      end
    end
    local graph = capture(launching(nil))
    for _, cluster in ipairs { 2, 4, false } do
      graph:update(launching(cluster or nil)):launch()
      assert.same({ cluster or 1, cluster or 1 }, { sizes:min(), sizes:max() })
    end
  end)

  it("changes a solver's tolerance", function()
    local x, rounds = cuda.device_array("float32", 1), nil
    local function halving(tolerance)
      return function()
        x:fill(1)
        rounds = cuda.loop_while(function()
          return x:gt(tolerance)
        end, function()
          x[{}] = x / 2
        end, { max_rounds = 50 })
      end
    end
    local graph = capture(halving(1 / 8))
    graph:launch()
    assert.equal(3, rounds[1])
    graph:update(halving(1 / 1024)):launch()
    assert.same({ 10, 1 / 1024 }, { rounds[1], x[1] })
  end)
end)
