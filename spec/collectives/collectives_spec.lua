local cuda = require "cuda"
local failing = require "spec.support.failing"
local ranks = require "spec.support.ranks"
local support = require "spec.support"
local ints, refuses, stand_in = support.device_ints, support.refuses, ranks.stand_in

local RECEIVED = 0x07070707 -- what the stand-in's other ranks send

describe("#device a world of one", function()
  after_each(ranks.reset)

  it("describes itself, and closes", function()
    local world = ranks.alone()
    assert.same(
      { 0, 1, 300, cuda.Device() },
      { world.rank, world.size, world.timeout_seconds, world.device }
    )
    assert.is_nil(world.failure)
    support.contains(world, "Communicator", "rank = 0", "size = 1")
    world:set_timeout(20)
    assert.equal(20, world.timeout_seconds)
    refuses("seconds above 0", world.set_timeout, world, 0 / 0)
    world:close()
    assert.is_true(world.closed)
    for _, name in ipairs { "all_reduce", "all_gather", "recv" } do
      refuses("this cuda.Communicator is closed", world[name], world, ints { 1 })
    end
    refuses("is closed", world.barrier, world)
    refuses("is closed", world.group, world, print)
  end)

  it("gives each result in its place", function()
    local world <close> = ranks.alone()
    local array = ints { { 1, 2 }, { 3, 4 } }
    for _, name in ipairs { "all_reduce", "reduce", "broadcast" } do
      assert.equal(array, world[name](world, array))
    end
    for _, name in ipairs { "all_gather", "reduce_scatter" } do
      local result = world[name](world, array)
      assert.are_not.equal(array, result)
      assert.same(array:to_table(), result:to_table())
    end
    for _, name in ipairs { "all_reduce", "reduce", "all_gather", "reduce_scatter" } do
      local out = cuda.device_array("int32", 4)
      assert.equal(out, world[name](world, array, { out = out }))
      assert.same({ 1, 2, 3, 4 }, out:to_table())
    end
    assert.equal(0, #world:all_gather(cuda.device_array("int32", 0)))
    world:barrier()
  end)

  it("takes strided, overlapping, pinned, managed and 16-bit arrays", function()
    local world <close> = ranks.alone()
    local grid = ints { { 1, 2 }, { 3, 4 } }
    world:all_reduce(grid[{ { -1, 1, -1 }, 1 }], { out = grid[{ {}, 2 }] })
    assert.same({ { 1, 3 }, { 3, 1 } }, grid:to_table())
    local row = ints { 1, 2, 3, 4 }
    world:all_reduce(row[{ { 1, 3 } }], { out = row[{ { 2, 4 } }] })
    assert.same({ 1, 1, 2, 3 }, row:to_table())
    for _, kind in ipairs { "pinned", "managed", "device" } do
      local source, out =
        cuda[kind .. "_array"]("int16", { -5, 6 }), cuda[kind .. "_array"]("int16", 2)
      assert.same({ -5, 6 }, world:all_reduce(source, { out = out }):to_table())
    end
  end)

  it("follows conflicting work on other streams, and is followed by it", function()
    local world <close> = ranks.alone()
    local source, out, last = ints { 0 }, ints { 0 }, ints { 0 }
    local first, second, third = cuda.Stream(), cuda.Stream(), cuda.Stream()
    local five = ints { 5 }
    require("cuda.testing").check_races(function()
      support.slow_copy(source, five, first)
      second:run(world.all_reduce, world, source, { out = out })
      last:copy_from(out, third)
      assert.equal(5, last[1])
    end)
  end)

  it("is captured, and the graph keeps the communicator", function()
    local world = ranks.alone()
    local source, out, result = ints { 1, 2 }, ints { 0, 0 }, nil
    local graph <close> = cuda.Stream():capture(function()
      world:group(function()
        world:send(source[{ { -1, 1, -1 } }], 0)
        world:recv(out, 0)
      end)
      result = world:all_gather(out)
      refuses("cannot be in a group or a graph capture", world.barrier, world)
    end)
    world:close()
    support.settle()
    for first = 3, 4 do
      source[1] = first
      graph:launch()
      assert.same({ 2, first }, result:to_table())
    end
  end)

  it("refuses bad calls, and stays usable", function()
    local world <close> = ranks.alone()
    local array = ints { 1, 2 }
    for cause, call in pairs {
      ["all_reduce: expected a cuda.Array"] = { "all_reduce", { 1 } },
      ["unknown option 'otu'"] = { "all_reduce", array, { otu = array } },
      ["out: expected a cuda.Array"] = { "all_reduce", array, { out = false } },
      ["'avg'"] = { "all_reduce", array, { op = "avg" } },
      ["expected a table of options"] = { "broadcast", array, 0 },
      ["root: expected an integer from 0 to 0"] = { "broadcast", array, { root = 1 } },
      ["send: rank: expected an integer"] = { "send", array },
      ["must be together in a group"] = { "recv", array, 0 },
      ["has 2 elements, and out has 1"] = { "reduce", array, { out = ints { 1 } } },
      ["out has 1 elements, and must have 1 x 2"] = { "all_gather", array, { out = ints { 1 } } },
      ["and must have 1 x 1"] = { "reduce_scatter", array, { out = ints { 1 } } },
      ["is int32, and out is int8"] = { "reduce", array, { out = cuda.device_array("int8", 2) } },
      ["cuda.device_array(a)"] = { "all_reduce", support.ints("host", { 1 }) },
      ["read-only"] = { "all_reduce", array:broadcast_to(2, 2) },
      ["the mean of an int32 array"] = { "all_reduce", array, { op = "mean" } },
      ['"max" for any'] = { "all_reduce", cuda.device_array("bool", 1) },
      ["the max of a complex64"] = { "reduce", cuda.device_array("complex64", 1), { op = "max" } },
      ["the sum of a float8_e4m3"] = { "all_reduce", cuda.device_array("float8_e4m3", 1) },
    } do
      refuses(cause, world[call[1]], world, table.unpack(call, 2))
    end
    refuses("call methods with ':'", world.all_reduce, array)
    assert.same({ 1, 2 }, world:all_reduce(array):to_table())
  end)

  it("takes pending arrays in a fused function, and spares those that are held", function()
    local world <close> = ranks.alone()
    local before, after = cuda.fuse(function(x, y)
      local doubled = x * 2
      world:all_reduce(y + 1, { out = x })
      return doubled, x + 0
    end)(ints { 1 }, ints { 10 })
    assert.same({ { 1 }, { 1 } }, { { #before }, { #after } })
    if stand_in then -- which runs no kernels
      assert.equal(1, #stand_in.take_calls())
    else
      assert.same({ 2, 11 }, { before[1], after[1] })
    end
  end)
end)

describe("#fake one rank of three", function()
  after_each(ranks.reset)

  it("tells NCCL the counts, types, operators and ranks", function()
    local world <close> = ranks.one_of(1, 3)
    world:all_reduce(cuda.device_array("bfloat16", 5), { op = "mean" })
    world:all_reduce(cuda.device_array("complex128", 5))
    world:all_reduce(cuda.device_array("bool", 5), { op = "min" })
    assert.is_nil(world:reduce(cuda.device_array("uint16", 5), { op = "prod", root = 2 }))
    assert.same(
      { 2, 4 },
      { table.unpack(world:reduce_scatter(cuda.device_array("int64", 6, 4)).shape) }
    )
    assert.same(
      { 6, 4 },
      { table.unpack(world:all_gather(cuda.device_array("float8_e5m2", 2, 4)).shape) }
    )
    assert.equal(RECEIVED, world:broadcast(ints { 1 })[1])
    world:broadcast(ints({ 1 }):broadcast_to(2), { root = 1 })
    world:send(ints { 1, 2, 3 }, 2)
    assert.equal(RECEIVED, world:recv(ints { 1 }, 0)[1])
    assert.same({
      "AllReduce count=5 type=9 op=4 peer=0",
      "AllReduce count=10 type=8 op=0 peer=0",
      "AllReduce count=5 type=1 op=3 peer=0",
      "Reduce count=5 type=3 op=1 peer=2",
      "ReduceScatter count=8 type=4 op=0 peer=0",
      "AllGather count=8 type=1 op=0 peer=0",
      "Broadcast count=4 type=1 op=0 peer=0",
      "Broadcast count=8 type=1 op=0 peer=1",
      "Send count=12 type=1 op=0 peer=2",
      "Recv count=4 type=1 op=0 peer=0",
    }, stand_in.take_calls())
    refuses(
      "a first axis of 4 cannot be split among 3",
      world.reduce_scatter,
      world,
      ints { 1, 2, 3, 4 }
    )
  end)

  it("gathers from and scatters to any part of the same array", function()
    local world <close> = ranks.one_of(1, 3)
    for part = 1, 3 do
      local whole = ints { 1, 2, 3 }
      world:all_gather(whole[{ { part, part } }], { out = whole })
      assert.same({ part, part, part }, whole:to_table())
      whole:copy_from { 1, 2, 3 }
      assert.equal(2, world:reduce_scatter(whole, { out = whole[{ { part, part } }] })[1])
    end
  end)

  it("keeps the order of its calls across streams", function()
    local world <close> = ranks.one_of(1, 3)
    local first, second = cuda.Stream(), cuda.Stream()
    first:run(world.send, world, ints { 1 }, 0)
    second:run(world.send, world, ints { 2 }, 0)
    second:sync()
    assert.equal(0, support.fake.queued(first.handle))
  end)

  it("lasts until its work has ended, and then ends in good order", function()
    local before = support.settle()
    local _, aborted, destroyed = stand_in.counts()
    do
      local world, array = ranks.one_of(1, 3), ints { 1 }
      local hold <close> = support.hold()
      world:all_reduce(array):close()
      world:close()
      cuda.Stream():close()
      assert.same({ 1, aborted, destroyed }, { stand_in.counts() })
      hold.release()
    end
    ranks.reset()
    assert.same({ 0, aborted, destroyed + 1 }, { stand_in.counts() })
    assert.same(before, support.settle())
  end)

  it("refuses to send what a failed collective wrote", function()
    local broken <close>, array = ranks.one_of(1, 3), ints { 1 }
    local world <close> = ranks.one_of(1, 3)
    stand_in.steer("nowhere", 6)
    refuses("NCCL failed on rank 1 of 3", broken.all_reduce, broken, array)
    refuses("send: the array's contents come from a failed", world.send, world, array, 0)
    assert.equal(RECEIVED, world:recv(array, 0)[1])
  end)

  it("leaks nothing when any call to the driver fails", function()
    local array = ints { { 1, 2 }, { 3, 4 } }
    local function work()
      local world <close> = ranks.one_of(1, 3)
      world:all_reduce(array)
      world:recv(array[{ {}, 1 }], 0)
      world:barrier()
    end
    local errors = failing.each_call("UNKNOWN", work, function()
      ranks.reset()
      array:fill(1) -- which removes any poison
    end)
    assert.is_true(errors > 10, errors)
  end)
end)
