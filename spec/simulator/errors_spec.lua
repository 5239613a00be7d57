local cuda = require "cuda"
local simulation = require "spec.support.simulation"
local support = require "spec.support"
local gpu, run, fails, add = cuda.gpu, simulation.run, simulation.fails, simulation.add

local function ints(...)
  return cuda.host_array("int32", ...)
end

describe("the simulator", function()
  it("checks an index, in the words of the GPU", function()
    local text = "@1: index 0 is out of range for 'x', whose length is 4 (thread 1 of block 3)"
    fails(text, { grid = 3 }, function(x)
      x[3 - gpu.block()] = 1
    end, ints(4))
    text =
      "index 3 is out of range for dimension 2 of 'm.a', whose extent is 2 (thread (1, 3, 1) of block 1)"
    fails(text, { block = { 1, 3 } }, function(m)
      m.a:set(1, gpu.thread(2), 0)
    end, { a = ints(4, 2) })
    fails("@2: index 3 is out of range for 'own', whose length is 2", {}, function()
      local own = gpu.scratch("int8", 2)
      gpu.atomic_add(own, 3, 1)
    end)
    fails("number 1.5 has no integer representation", {}, function(x)
      x[1] = x[1.5]
    end, ints(4))
    fails("rank 3 is out of range for a cluster of 2", { cluster = 2 }, function()
      gpu.peer(gpu.shared("int8", 1), 3)
    end)
    fails("lane 4 is out of range for a warp of 3 (thread 33", { block = 35 }, function()
      gpu.shuffle(0, 4)
    end)
  end)

  it("checks what is stored", function()
    local function store(y, value)
      y[1] = value
    end
    fails(
      "@1: 256 does not fit the uint8 elements of 'y'",
      {},
      store,
      cuda.host_array("uint8", 1),
      256.0
    )
    fails("number 0.5 has no integer representation", {}, store, ints(1), 0.5)
    fails("attempt to store a nil value", {}, store, ints(1), nil)
    fails({ "@1: ", "read-only" }, {}, store, ints(1):broadcast_to(2), 1)
  end)

  it("stores any float that fits a uint64, as the host and the GPU do", function()
    local function store(y, value)
      y[1] = value
    end
    local stored = cuda.host_array("uint64", 1)
    for _, value in ipairs { 0.0, 3.0, 2.0 ^ 63, 2.0 ^ 64 - 2048 } do
      run({}, store, stored, value)
      assert.equal(cuda.host_array("uint64", { value })[1], stored[1])
    end
    for _, value in ipairs { -1.0, 0.5, 2.0 ^ 64, math.huge } do
      fails(value .. " does not fit the uint64 elements of 'y'", {}, store, stored, value)
    end
  end)

  it("gives Lua's own errors one line and the thread", function()
    for expected, action in pairs {
      ["'for' step is zero"] = function(zero)
        for _ = 1, 2, zero do
        end
      end,
      ["100% wrong"] = function()
        error("100% wrong", 2)
      end,
      ["42"] = function()
        error(42)
      end,
      ["error was called with no message"] = function()
        error()
      end,
    } do
      local line = debug.getinfo(action, "S").linedefined + 1
      fails(("errors_spec.lua:%d: %s (thread 1 of block 1)"):format(line, expected), {}, function()
        action(0)
      end)
    end
    support.refuses("works only inside a kernel", gpu.index)
  end)

  it("finds a barrier that some threads return before", function()
    for name, group in pairs {
      sync = "block",
      block_reduce = "block",
      warp_reduce = "warp",
      shuffle = "warp",
      cluster_sync = "cluster",
      cluster_arrive = "cluster",
      cluster_reduce = "cluster",
    } do
      local text = "@4: some threads of the %s ended without reaching this gpu.%s (thread 1 of block 1): "
        .. "thread 4 of block 1 has returned"
      fails(text:format(group, name), { block = 4 }, function(x)
        if gpu.index() > #x then
          return
        end
        gpu[name](1, name == "shuffle" and 1 or add)
      end, ints(3))
    end
  end)

  it("lets a whole block or warp stay away from its own meetings", function()
    local sums = ints(2)
    run({ cluster = 2, block = 64 }, function(y)
      if gpu.block() == 2 then
        gpu.sync()
        if gpu.thread() > 32 then
          gpu.atomic_add(y, 1, gpu.warp_reduce(1, add))
        end
      end
    end, sums)
    assert.equal(32 * 32, sums[1])
  end)

  it("finds threads that wait at different lines, even in one function", function()
    fails({
      "@2: only some threads of the block reach this gpu.sync (thread 1 of block 1): "
        .. "thread 2 of block 1 waits in gpu.sync at @2, called from @7",
    }, { block = 2 }, function()
      local function wait()
        return gpu.sync()
      end
      if gpu.thread() == 1 then
        wait()
      else
        wait()
      end
    end)
  end)

  it("finds a read of what nobody wrote", function()
    for _, make in ipairs { gpu.shared, gpu.scratch } do
      fails("@3: element 2 of 'a' is read, but nobody has written it", { block = 2 }, function(y)
        local a = make("int32", 2)
        gpu.sync()
        y[1] = gpu.thread() == 2 and a[2] or gpu.block_reduce(1, add)
      end, ints(1))
    end
    fails("@2: element 1 of 'bins' is read", {}, function()
      local bins = gpu.shared("int32", 1)
      gpu.atomic_add(bins, 1, 1)
    end)
  end)

  it("finds a use of a block that may not have started", function()
    local text = "@3: element 1 of another block's 'mine' is used before any barrier of the cluster"
    fails(text, { cluster = 2 }, function()
      local mine = gpu.shared("int32", 1)
      gpu.cluster_arrive()
      gpu.peer(mine, 2)[1] = 0
    end)
  end)

  it("finds a barrier of the cluster that is out of turn", function()
    for _, name in ipairs { "cluster_arrive", "cluster_sync", "cluster_reduce", "for_each_cluster" } do
      fails(("@2: gpu.%s is out of turn"):format(name), { cluster = 2 }, function()
        gpu.cluster_arrive()
        gpu[name](1, add)
      end)
    end
    fails("@1: gpu.cluster_wait is out of turn", {}, function()
      gpu.cluster_wait()
    end)
  end)

  it("finds a wait for a cluster that has not run", function()
    fails("@1: this loop never ends (thread 1 of block 1)", { grid = 2, block = 64 }, function(flag)
      while gpu.index() <= 2 and gpu.atomic_compare_exchange(flag, 1, 1, 2) == 0 do
      end
      gpu.sync()
      gpu.atomic_exchange(flag, 1, 1)
    end, ints(1))
  end)

  it("takes pinned and managed arrays, and refuses a device array #device", function()
    local function copy(from, to)
      to[1] = from[1]
    end
    local managed = cuda.managed_array("int32", 1)
    run({}, copy, cuda.pinned_array("int32", { 5 }), managed)
    assert.equal(5, managed[1])
    support.refuses("cuda.host_array(from)", run, {}, copy, cuda.device_array("int32", 1), managed)
  end)
end)
