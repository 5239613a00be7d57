local cuda = require "cuda"
local simulation = require "spec.support.simulation"
local gpu, run, fails, add = cuda.gpu, simulation.run, simulation.fails, simulation.add

local function ints(length)
  return cuda.host_array("int32", length)
end

describe("the simulator's search for races", function()
  it("names both lines and threads, even when the reader runs first", function()
    fails({
      "@2: data race: this line writes element 2 of 'tile' (thread 2 of block 1): "
        .. "thread 1 of block 1 reads it at @3, with no gpu.sync between them",
    }, { block = 2 }, function(y)
      local tile, t = gpu.shared("int32", 2), gpu.thread()
      tile[t] = t
      y[t] = tile[3 - t]
    end, ints(2))
  end)

  it("finds one between clusters, whatever their barriers", function()
    fails({
      "@2: data race: this line reads element (1, 2) of 'y' (thread 1 of block (1, 2, 1)): "
        .. "thread 1 of block 1 writes it at @4, and no barrier orders different clusters",
    }, { grid = { 1, 2 } }, function(y)
      gpu.cluster_sync()
      local seen = y:get(1, 2)
      gpu.cluster_sync()
      y:set(1, 2, seen)
    end, ints(4):reshape(2, 2))
  end)

  it("finds one through peer", function()
    fails({
      "element 1 of another block's 'mine' (thread 1 of block 2): thread 1 of block 1 writes it at @3",
      "with no gpu.cluster_sync between them",
    }, { cluster = 2 }, function(y)
      local mine = gpu.shared("int32", 1)
      gpu.cluster_sync()
      mine[1] = 1
      y[gpu.block()] = gpu.peer(mine, 1)[1]
    end, ints(2))
  end)

  it("counts two writes of one value", function()
    fails("thread 1 of block 1 writes it at @1", { block = 2 }, function(y)
      y[1] = 0
    end, ints(1))
  end)

  it("names the line of a tail call", function()
    fails({ "@2: data race", "writes it at @2" }, { block = 2 }, function(y)
      local function put()
        return y:set(1, 0)
      end
      put()
    end, ints(1))
  end)

  it("finds the write that a plain read spins on", function()
    fails({ "@4: data race", "reads it at @1" }, { block = 2 }, function(flag)
      while gpu.thread() == 1 and flag[1] == 0 do
      end
      local one = 1
      flag[1] = one
    end, ints(1))
  end)

  it("sees through views of one allocation, to the byte", function()
    local function each_writes(a, i, b, j)
      if gpu.thread() == 1 then
        a[i] = 1
      else
        b[j] = 1
      end
    end
    local x, two = ints(6), { block = 2 }
    local bytes, turned = x:view "uint8", x:reshape(2, 3):transpose()
    fails("element 1 of 'b'", two, each_writes, x, 3, x:slice(3), 1)
    fails("element 1 of 'b'", two, each_writes, x, 6, x[{ { -1, 1, -1 } }], 1)
    fails("element (1, 2) of 'b'", two, each_writes, x, 4, turned, 2)
    fails("element 8 of 'b'", two, each_writes, x, 2, bytes, 8)
    fails("element 2 of 'b'", two, each_writes, bytes, 8, x, 2)
    run(two, each_writes, x, 2, turned, 2)
    run(two, each_writes, x, 2, bytes, 9)
    run(two, each_writes, bytes, 1, bytes, 2)
    run(two, each_writes, x[{ { 1, 6, 2 } }], 2, x[{ { 2, 6, 2 } }], 2)
  end)

  it("orders by cluster_arrive only what came before it, and only after cluster_wait", function()
    local function kernel(y, write_at, read_at)
      for step = 1, 3 do
        if step == write_at and gpu.block() == 1 then
          y[1] = 1
        elseif step == read_at and gpu.block() == 2 then
          y[2] = y[1]
        end
        ({ gpu.cluster_arrive, gpu.cluster_wait, gpu.sync })[step]()
      end
    end
    run({ cluster = 2 }, kernel, ints(2), 1, 3)
    fails("data race", { cluster = 2 }, kernel, ints(2), 2, 3)
    fails("data race", { cluster = 2 }, kernel, ints(2), 1, 2)
  end)

  it("finds one between neighbouring tiles of a work queue", function()
    fails("no barrier orders different clusters", { grid = 8 }, function(queue, y)
      gpu.for_each_cluster(queue, function(x)
        y[x + 1] = y[x]
      end)
    end, cuda.WorkQueue(), ints(9))
  end)

  -- Whether each orders two threads of a block, and two blocks of a cluster.
  for name, orders in pairs {
    sync = { true, false },
    block_reduce = { true, false },
    cluster_reduce = { true, false },
    cluster_sync = { true, true },
    warp_reduce = { false, false },
    shuffle = { false, false },
  } do
    it("knows what gpu." .. name .. " orders", function()
      local function kernel(y)
        y[gpu.index()] = 1
        gpu[name](1, name == "shuffle" and 1 or add)
        y[3 - gpu.index()] = 2
      end
      for i, config in ipairs { { block = 2 }, { cluster = 2 } } do
        if orders[i] then
          run(config, kernel, ints(2))
        else
          fails("data race", config, kernel, ints(2))
        end
      end
    end)
  end

  it("agrees with a comparison of every pair of accesses, on random programs", function()
    local ACTIONS = {
      read = function(y)
        return y[1]
      end,
      write = function(y)
        y[1] = 1
      end,
      atomic = function(y)
        gpu.atomic_add(y, 1, 1)
      end,
    }
    local function races(steps)
      for i, a in ipairs(steps) do
        local reach = 1 -- how many threads in a row the barriers since then have ordered
        for j = i + 1, a.action and #steps or 0 do
          local b = steps[j]
          reach = math.max(reach, b.reach or 1)
          local conflicts = b.action and (a.action ~= b.action or a.action == "write")
          if conflicts and a.thread // reach ~= b.thread // reach then
            return true
          end
        end
      end
      return false
    end
    math.randomseed(1)
    local counts = { [true] = 0, [false] = 0 }
    for _ = 1, 3000 do
      local steps, usual = {}, math.random(2) == 1 and "read" or "atomic"
      local threads = 1 << math.random(3)
      for i = 1, 7 do
        local action = math.random(6) == 1 and ({ "read", "write", "atomic" })[math.random(3)]
          or usual
        steps[i] = math.random(3) == 1 and { reach = 2 * math.random(2) }
          or { action = action, thread = math.random(threads) - 1 }
      end
      local ok, message = pcall(run, { grid = 2, cluster = 2, block = 2 }, function(y)
        for _, step in ipairs(steps) do
          if step.reach then
            (step.reach == 2 and gpu.sync or gpu.cluster_sync)()
          elseif step.thread == gpu.index() - 1 then
            ACTIONS[step.action](y)
          end
        end
      end, ints(1))
      assert.equal(races(steps), not ok, message)
      assert.is_truthy(ok or message:find "data race", message)
      counts[ok] = counts[ok] + 1
    end
    assert.is_true(counts[true] > 500 and counts[false] > 500)
  end)
end)
