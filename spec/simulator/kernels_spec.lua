local cuda = require "cuda"
local simulation = require "spec.support.simulation"
local gpu, run, numbered, add = cuda.gpu, simulation.run, simulation.numbered, simulation.add

describe("the simulator, on a correct kernel,", function()
  it("runs saxpy, on any view", function()
    local x, y = numbered("float32", 100), cuda.host_array("float32", 200)
    run({ grid = 3, block = 37 }, function(a, from, to)
      local i = gpu.index()
      if i <= #from then
        to[i] = to[i] + a * from[i]
      end
    end, 2, x[{ { -1, 1, -1 } }], y[{ { 1, 200, 2 } }])
    assert.same((2 * (101 - x)):to_table(), y[{ { 1, 200, 2 } }]:to_table())
    assert.is_false(y[{ { 2, 200, 2 } }]:any())
  end)

  it("multiplies matrices by tiles", function()
    local a, b =
      numbered("float32", 64):reshape(8, 8), numbered("float32", 64):reshape(8, 8):transpose()
    local c = cuda.host_array("float32", 8, 8)
    run({ grid = { 2, 2 }, block = { 4, 4 } }, function(m)
      local left, right = gpu.shared("float32", 4, 4), gpu.shared("float32", 4, 4)
      local row, column, y, x, sum = gpu.index(2), gpu.index(1), gpu.thread(2), gpu.thread(1), 0
      for start = 0, m.a.shape[2] - 1, 4 do
        left:set(y, x, m.a:get(row, start + x))
        right:set(y, x, m.b:get(start + y, column))
        gpu.sync()
        for k = 1, 4 do
          sum = sum + left:get(y, k) * right:get(k, x)
        end
        gpu.sync()
      end
      m.c:set(row, column, sum)
    end, { a = a, b = b, c = c })
    assert.same(a:matmul(b):to_table(), c:to_table())
  end)

  it("counts a histogram", function()
    local totals = cuda.host_array("int32", 4)
    run({ grid = 3, block = 33 }, function(x, out)
      local bins, t = gpu.shared("int32", 4), gpu.thread()
      if t <= 4 then
        bins[t] = 0
      end
      gpu.sync()
      for i = gpu.index(), #x, gpu.grid_size() * gpu.block_size() do
        gpu.atomic_add(bins, x[i] % 4 + 1, 1)
      end
      gpu.sync()
      if t <= 4 then
        gpu.atomic_add(out, t, bins[t])
      end
    end, numbered("int32", 2002), totals)
    assert.same({ 500, 501, 501, 500 }, totals:to_table())
  end)

  it("rotates through a cluster, with no closing barrier", function()
    local out = cuda.host_array("float32", 4)
    run({ cluster = 4 }, function(x, y)
      local mine, rank = gpu.shared("float32", 1), gpu.cluster_rank()
      mine[1] = x[rank]
      gpu.cluster_sync()
      y[rank] = gpu.peer(mine, rank % gpu.cluster_size() + 1)[1]
    end, numbered("float32", 4), out)
    assert.same({ 2, 3, 4, 1 }, out:to_table())
  end)

  it("exchanges halos, with a barrier in two halves", function()
    local values = numbered("int32", 12)
    run({ cluster = 3, block = 4 }, function(x)
      local tile, t, rank = gpu.shared("int32", 5), gpu.thread(), gpu.cluster_rank()
      local value = x[gpu.index()]
      for _ = 1, 3 do
        gpu.cluster_sync()
        tile[t + 1] = value
        if t == 4 then
          gpu.peer(tile, rank % 3 + 1)[1] = value
        end
        gpu.cluster_arrive()
        gpu.cluster_wait()
        value = tile[t]
      end
      x[gpu.index()] = value
    end, values)
    assert.same({ 10, 11, 12, 1, 2, 3, 4, 5, 6, 7, 8, 9 }, values:to_table())
  end)

  it("reduces in the order of the threads, and gives each the result", function()
    local function second(_, b)
      return b
    end
    local out = cuda.host_array("int64", 210, 6)
    run({ grid = 2, cluster = 3, block = { 7, 5 } }, function(results)
      local t = (gpu.thread(2) - 1) * 7 + gpu.thread()
      local i = (gpu.block() - 1) * 35 + t
      results:set(i, 1, gpu.warp_reduce(t, add))
      results:set(i, 2, gpu.block_reduce(t, add))
      results:set(i, 3, gpu.cluster_reduce(t, add))
      results:set(i, 4, gpu.cluster_reduce(i, second))
      results:set(i, 5, gpu.shuffle(t, 2))
      results:set(i, 6, gpu.block_reduce(t == 9, function(a, b)
        return a or b
      end) and gpu.lane() or 0)
    end, out)
    assert.same({ 528, 630, 1890, 105, 2, 1 }, out[{ 1 }]:to_table())
    assert.same({ 102, 630, 1890, 210, 34, 3 }, out[{ 210 }]:to_table())
  end)

  it("reduces as a tree", function()
    local out = cuda.host_array("int32", 5)
    run({ block = 5 }, function(y)
      y[gpu.thread()] = gpu.warp_reduce(1 << gpu.thread(), function(a, b)
        return a - b
      end)
    end, out)
    assert.equal((2 - 4) - (8 - 16) - 32, out[3])
  end)

  it("gives each tile of a work queue to one of fewer clusters", function()
    local visits, counts = cuda.host_array("int32", 2, 3, 4), cuda.host_array("int32", 24)
    run({ grid = { 4, 3, 2 }, cluster = 2, block = 3 }, function(queue, seen, per_cluster)
      local slot = gpu.shared("int32", 1)
      gpu.for_each_cluster(queue, function(x, y, z)
        if gpu.thread() == x % 3 + 1 then
          gpu.peer(slot, 3 - gpu.cluster_rank())[1] = x
          if gpu.cluster_rank() == y % 2 + 1 then
            seen:set(z, y, x, seen:get(z, y, x) + 1)
            per_cluster[gpu.cluster()] = per_cluster[gpu.cluster()] + 1
          end
        end
      end)
    end, cuda.WorkQueue(), visits, counts)
    assert.is_true(visits:eq(1):all())
    assert.same({ 2, 0 }, { counts[1], counts[24] })
  end)

  it("numbers the threads on three axes", function()
    local seen, last = cuda.host_array("int32", 20, 6, 12), {}
    run({ grid = { 3, 1, 2 }, cluster = { 2, 2, 2 }, block = { 2, 3, 5 } }, function(marks)
      marks:set(gpu.index(3), gpu.index(2), gpu.index(), gpu.cluster_rank())
      for name in ("index thread block block_size grid_size cluster cluster_count"):gmatch "%S+" do
        last[name] = { gpu[name](), gpu[name](2), gpu[name](3) }
      end
      last.others = { gpu.cluster_size(), gpu.lane() }
    end, seen)
    assert.same({
      index = { 12, 6, 20 },
      thread = { 2, 3, 5 },
      block = { 6, 2, 4 },
      block_size = { 2, 3, 5 },
      grid_size = { 6, 2, 4 },
      cluster = { 3, 1, 2 },
      cluster_count = { 3, 1, 2 },
      others = { 8, 30 },
    }, last)
    assert.same(
      { 1, 2, 3, 5 },
      { seen[1], seen:get(1, 1, 3), seen:get(1, 4, 1), seen:get(6, 1, 1) }
    )
  end)

  it("rounds on stores, and gives each thread its own scratch", function()
    local out = cuda.host_array("float64", 2)
    run({ block = 2 }, function(y)
      local own = gpu.scratch("float16", 1)
      own[1] = 2047 + 2 * gpu.thread()
      gpu.sync()
      y[gpu.thread()] = own[1]
    end, out)
    assert.same({ 2048, 2052 }, out:to_table())
  end)

  it("takes empty, boolean and broadcast arrays, and one with no axes", function()
    local flags, one = cuda.host_array("bool", 3), numbered("int8", 1)
    run({ block = 3 }, function(empty, out, repeated, single)
      out[gpu.thread()] = not out[gpu.thread()] and #empty + repeated[gpu.thread()] == single:get()
    end, cuda.host_array("int8", 0), flags, one:broadcast_to(3), one:reshape {})
    assert.same({ true, true, true }, flags:to_table())
  end)

  it("lets a thread spin until a later one of its cluster answers", function()
    local flags = cuda.host_array("int32", 2)
    run({ cluster = 2, block = 40 }, function(turn)
      while gpu.atomic_add(turn, 1, 0) ~= 80 - gpu.index() do
      end
      gpu.atomic_add(turn, 1, 1)
    end, flags)
    assert.equal(80, flags[1])
  end)

  it("does not take a long loop that changes nothing for an endless one", function()
    local most = cuda.host_array("int32", { 7 })
    run({ block = 2 }, function(x)
      for _ = 1, 2000 do
        gpu.atomic_max(x, 1, 0)
      end
      gpu.atomic_add(x, 1, 1)
    end, most)
    assert.equal(9, most[1])
  end)
end)

describe("a simulated atomic", function()
  for _, case in ipairs {
    { "add", "int32", 0x7fffffff, 2, -0x7fffffff },
    { "add", "int64", math.maxinteger, 1, math.mininteger },
    { "add", "float32", 1 << 24, 1, 1 << 24 },
    { "sub", "uint32", 1, 2, 0xffffffff },
    { "sub", "float64", 1, 0.25, 0.75 },
    { "min", "int64", 1, -1, -1 },
    { "min", "uint64", 1, -1, 1 },
    { "max", "uint64", 1, -1, -1 },
    { "max", "float32", 1, 0 / 0, 1 },
    { "exchange", "float32", 1, 2.5, 2.5 },
    { "and", "int32", -2, 7, 6 },
    { "or", "uint32", 4, 1, 5 },
    { "xor", "int32", -1, 1, -2 },
    { "compare_exchange", "int32", 3, 3, 8 },
    { "compare_exchange", "int32", 3, 4, 3 },
  } do
    local name, dtype, old, value, expected = table.unpack(case)
    it(("%s of %s and %s in %s gives the old value"):format(name, old, value, dtype), function()
      local array = cuda.host_array(dtype, { old, 0 })
      run({}, function(a)
        a[2] = gpu["atomic_" .. name](a, 1, value, 8)
      end, array)
      assert.same({ expected, old }, array:to_table())
    end)
  end
end)
