-- What loops and branches ask of the driver, and what follows if it refuses.
local checked = require "spec.support.checked"
local cuda = require "cuda"
local graphs = require "spec.support.graphs"
local support = require "spec.support"
local capture, fake, int = graphs.capture, support.fake, checked.int
local ints, nothing, refuses = support.ints, support.nothing, support.refuses

local INVALID_VALUE = 1

-- Uses a loop, a branch, an update and an inner graph, on two streams.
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
