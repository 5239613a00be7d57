local cuda = require "cuda"
local ranks = require "spec.support.ranks"
local support = require "spec.support"
local ints, refuses, stand_in = support.device_ints, support.refuses, ranks.stand_in

local function pass(world, source, target)
  world:send(source, 0)
  world:recv(target, 0)
end

describe("#device a group", function()
  local world, source, target

  -- Only a test itself can be skipped, so this is no before_each.
  local function start()
    world, source, target = ranks.alone(), ints { 1, 2 }, ints { 0, 0 }
  end

  after_each(function()
    world = world and world:close()
    ranks.reset()
  end)

  it("starts its calls when the body returns, and passes values through", function()
    start()
    local results = table.pack(world:group(function(...)
      pass(world, source, target)
      cuda.Device():sync()
      assert.same({ 0, 0 }, target:to_table())
      return ...
    end, "a", nil))
    assert.same({ "a", n = 2 }, results)
    assert.same({ 1, 2 }, target:to_table())
  end)

  it("keeps the arrays that its body closes", function()
    start()
    world:group(function()
      cuda.scope(function()
        pass(world, ints { 5, 6 }, target[{ { -1, 1, -1 } }])
      end)
      support.settle()
      ints { 7, 8 }
    end)
    assert.same({ 6, 5 }, target:to_table())
  end)

  it("starts nothing after an error, in an inner group either", function()
    start()
    local function failing()
      pass(world, source, target)
      error "planted"
    end
    refuses("planted", world.group, world, failing)
    local other = ints { 0, 0 }
    world:group(function()
      refuses("planted", world.group, world, failing)
      world:group(world.send, world, source, 0)
      world:recv(other, 0)
    end)
    assert.same({ { 0, 0 }, { 1, 2 } }, { target:to_table(), other:to_table() })
  end)

  it("may yield, and does not take other coroutines' calls", function()
    start()
    local resume = coroutine.wrap(world.group)
    resume(world, function()
      world:send(source, 0)
      coroutine.yield()
      world:recv(target, 0)
    end)
    assert.same({ 3 }, world:all_gather(ints { 3 }):to_table())
    resume()
    assert.same({ 1, 2 }, target:to_table())
  end)

  it("refuses what would hang or race, and the communicator stays usable", function()
    start()
    for cause, body in pairs {
      ["sends itself messages of (8) bytes, and receives ()"] = function()
        world:send(source, 0)
      end,
      ["calls 1 and 2 run at the same time"] = function()
        pass(world, source, source)
      end,
      ["calls 1 and 2 are on different streams"] = function()
        world:all_reduce(source)
        cuda.Stream():run(world.all_reduce, world, target)
      end,
      ["give `out` in a group"] = function()
        world:all_gather(source)
      end,
      ["cannot be in a group"] = function()
        world:barrier()
      end,
      ["all inside a graph capture, or all outside"] = function()
        cuda.Stream():capture(function()
          world:all_reduce(source)
        end)
      end,
    } do
      refuses(cause, world.group, world, body)
    end
    world:group(pass, world, source, target)
    assert.same({ 1, 2 }, target:to_table())
  end)
end)

describe("one process's devices", function()
  after_each(ranks.reset)

  local function parts_for(worlds)
    local parts = {}
    for i, world in ipairs(worlds) do
      world.device:set_current()
      parts[i] = ints { { i, 0 }, { i, 0 } }
    end
    cuda.Device(0):set_current()
    return parts
  end

  it("#gpu add up their arrays", function()
    support.needs "nccl"
    local worlds = cuda.Communicator.for_devices()
    local parts = parts_for(worlds)
    worlds[1]:group(function()
      for i, world in ipairs(worlds) do
        world:all_reduce(parts[i])
      end
    end)
    for i, world in ipairs(worlds) do
      assert.equal(#worlds * (#worlds + 1) // 2, parts[i][1])
      world:close()
    end
  end)

  it("#fake are ranks whose calls go in one group, each on its own device", function()
    local worlds = cuda.Communicator.for_devices({ 1, cuda.Device(0) }, { timeout_seconds = 50 })
    local parts = parts_for(worlds)
    for i, world in ipairs(worlds) do
      assert.same(
        { i - 1, 2, 2 - i, 50 },
        { world.rank, world.size, world.device.ordinal, world.timeout_seconds }
      )
    end
    worlds[1]:group(function()
      for i, world in ipairs(worlds) do
        world:all_reduce(parts[i][{ {}, 1 }], { out = parts[i][{ {}, 2 }] })
      end
    end)
    assert.same({ { 1, 1 }, { 1, 1 } }, parts[1]:to_table())
    assert.same({ { 2, 2 }, { 2, 2 } }, parts[2]:to_table())
    local call = "+AllReduce count=2 type=2 op=0 peer=0"
    assert.same({ call, call }, stand_in.take_calls())
    refuses("this process has 2 ranks", worlds[1].all_reduce, worlds[1], parts[1])
    refuses("on device 0, and rank 0 on device 1", worlds[1].all_reduce, worlds[1], parts[2])
    refuses("device:sync()", worlds[1].barrier, worlds[1])
  end)

  it("#fake do not take a wait between two of them to cover the group", function()
    local worlds = cuda.Communicator.for_devices()
    local parts = parts_for(worlds)
    parts[2]:copy_from(parts[1], cuda.Device(0).default_stream) -- so device 1 must wait for device 0
    worlds[1]:group(function()
      worlds[1]:recv(parts[1], 1)
      worlds[2]:send(parts[2], 0)
    end)
    assert.equal(0x07070707, parts[1][1])
  end)

  it("#fake are checked", function()
    refuses("device 0 is listed twice", cuda.Communicator.for_devices, { 0, 0 })
    refuses("no devices", cuda.Communicator.for_devices, {})
    refuses("no device 5", cuda.Communicator.for_devices, { 5 })
  end)
end)
