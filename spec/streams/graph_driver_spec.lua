-- What loops, branches, updates and inner graphs ask of the driver, and what follows if it refuses.
local checked = require "spec.support.checked"
local cuda = require "cuda"
local graphs = require "spec.support.graphs"
local support = require "spec.support"
local testing = require "cuda.testing"
local capture, fake, int = graphs.capture, support.fake, checked.int
local ints, refuses = support.ints, support.refuses

local INVALID_VALUE = 1

local nothing = support.nothing

-- Uses each of the four, on two streams, and checks the result.
local function exercise()
  local main <close>, side = cuda.Stream(), cuda.Stream()
  local flag, step = graphs.countdown(2)
  local target, source, rounds = int(), int(3), nil
  local function store()
    checked.store(nil, target, source)
  end
  local inner = main:capture(store):update(store)
  local function work()
    side:wait(main)
    rounds = cuda.loop_while(flag, function()
      step(side)
      cuda.run_if(flag, nothing, function()
        inner:launch()
      end)
    end)
  end
  local graph = main:capture(work):update(work)
  graph:to_dot()
  graph:launch()
  local round_count, stored = rounds[1], target[1]
  assert(round_count == 2 and stored == 3, "a wrong result")
end

describe("#fake a graph with loops", function()
  for _, result in ipairs { "UNKNOWN", "OUT_OF_MEMORY" } do
    it("survives each call failing with " .. result, function()
      exercise()
      local live, failures, forgotten = support.settle(), 0, 0
      for call = 1, math.maxinteger do
        fake.fail(call, support.RESULT[result])
        local ok, message = pcall(exercise)
        if fake.fail(0) > 0 then
          assert(ok, message)
          break
        elseif not ok then
          assert(message:find("CUDA_ERROR_" .. result), message)
          failures = failures + 1
        end
        local now = support.settle()
        if now.graphs == live.graphs + 1 then -- it is not safe to destroy
          assert(message:find "cuStreamEndCapture" or message:find "cuStreamUpdateCapture", message)
          live.graphs, forgotten = now.graphs, forgotten + 1
        end
        assert.same(live, now, message)
      end
      assert.is_true(failures > 20 and forgotten > 0)
    end)
  end

  it("says what a body may hold, if the driver refuses to instantiate it", function()
    local flag = int()
    fake.fail(1, INVALID_VALUE, "cuGraphInstantiateWithFlags")
    refuses({ "CUDA_ERROR_INVALID_VALUE", "can hold only kernels" }, capture, function()
      cuda.run_if(flag, nothing)
    end)
  end)

  it("reuses closed memory in a body, and the body's after it", function()
    local flag = int()
    local function temporary()
      ints("device", 1 << 18):close()
    end
    local before = support.settle().bytes
    local _ <close> = capture(function()
      temporary()
      for _ = 1, 3 do
        cuda.loop_while(flag, function()
          temporary()
          cuda.run_if(flag, temporary, temporary)
        end)
        temporary()
      end
    end)
    assert.equal(3, (fake.live().bytes - before) // (1 << 20)) -- one for each body of a loop
  end)

  it("keeps a fused function's work on its own side of a body's ends", function()
    local flag, x = int(), cuda.device_array("float32", 4)
    local launches = {}
    local function note()
      launches[#launches + 1] = fake.calls "cuLaunchKernelEx"
    end
    local doubled = cuda.fuse(function()
      note()
      local before = x * 2
      note()
      cuda.run_if(flag, function()
        note()
        x:exp()
        note()
      end)
      local after = before + 1
      note()
      return after
    end)
    capture(doubled)
    local first = launches[1]
    assert.same({ first, first, first + 2, first + 3, first + 3 }, launches)
  end)

  it("names the function that a driver lacks", function()
    for _, name in ipairs { "cuGraphConditionalHandleCreate", "cuStreamBeginCaptureToGraph" } do
      local output = support.run(
        [[
        local stream, flag = cuda.Stream(), cuda.device_array("int32", 1)
        print(pcall(stream.capture, stream, function() cuda.run_if(flag, print) end))
        stream:capture(function() flag:fill(2) end):launch()
        assert(flag[1] == 2)]],
        { FAKE_DRIVER_LACKS = name }
      )
      support.contains(output, "false", "this driver has no " .. name, "CUDA 12.3 or later")
    end
  end)

  it("lets the Lua state close inside a body", function()
    local output = support.run [[
      local flag = cuda.device_array("int32", 1)
      cuda.Stream():capture(function()
        cuda.loop_while(flag, function() io.write "inside" os.exit(0, true) end)
      end)]]
    assert.equal("inside", output)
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

describe("#device the check for races", function()
  it("sees into inner graphs, and counts the ends of a body as order", function()
    testing.check_races(function()
      local side, flag, target = cuda.Stream(), int(), int()
      local inner = capture(function()
        target:fill(1)
      end)
      refuses("a race between streams", capture, function(main)
        side:wait(main)
        inner:launch()
        target:fill(2, side)
      end)
      local outer = capture(function(main)
        side:wait(main)
        target:fill(2, side)
        cuda.run_if(flag, function()
          inner:launch()
        end)
        flag:fill(0, side)
        inner:launch(side)
      end)
      outer:launch(side)
      refuses("a race between streams", target.fill, target, 3, cuda.Stream())
    end)
  end)
end)
