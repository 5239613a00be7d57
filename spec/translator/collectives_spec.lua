-- How threads meet. Each body runs on the GPU, checked and unchecked. It also runs in the
-- simulator, where its kernel is compiled too, so that a mistake shows without a GPU.
local cuda = require "cuda"
local gpu = cuda.gpu

local function simulate(main, config, ...)
  cuda.kernel(main, { arch = "sm_90" }):compile(config, ...)
  cuda.kernel(main):simulate(config, ...)
end

local function everywhere(title, body)
  it(title .. ", in the simulator", function()
    body(simulate, cuda.host_array)
  end)
  for _, checked in ipairs { true, false } do
    it(title .. (checked and ", checked #gpu" or ", unchecked #gpu"), function()
      body(function(main, ...)
        cuda.kernel(main, { checked = checked })(...)
      end, cuda.device_array)
    end)
  end
end

-- 0, 1, 2 and so on, for what is expected.
local function offsets(count)
  return cuda.range(0, count - 1, { dtype = "int64", kind = "host" })
end

local add = require("spec.support.simulation").add

-- Associative but not commutative: it joins two runs of numbers only if they touch, in order.
local function join(a, b)
  if a < 0 or b < 0 or (a & 0xffff) + 1 ~= b >> 16 then
    return -1
  end
  return a & ~0xffff | b & 0xffff
end

describe("a kernel in Lua", function()
  for _, shape in ipairs { { 1, 1 }, { 3, 5 }, { 2, 33 }, { 8, 96 }, { 2, 1024 } } do
    local blocks, threads = table.unpack(shape)
    everywhere(("reduces %d blocks of %d in order"):format(blocks, threads), function(run, array)
      local count = 2 * blocks * threads
      local runs = array("int64", count, 4)
      run(function(out)
        local i = gpu.index()
        local own = i << 16 | i
        out:set(i, 1, gpu.warp_reduce(own, join))
        out:set(i, 2, gpu.block_reduce(own, join))
        out:set(i, 3, gpu.cluster_reduce(own, join))
        local total = 0
        for round = 1, 3 do
          total = total + gpu.cluster_reduce(round, add) + gpu.block_reduce(round, add)
        end
        out:set(i, 4, total)
      end, { grid = 2, cluster = blocks, block = threads }, runs)
      local at = offsets(count)
      local function around(size)
        local before = at - at % size
        return before + 1 << 16 | before + size
      end
      local before_warp = at - at % threads % 32
      local warp = before_warp + 1 << 16 | (before_warp + 32):minimum(at - at % threads + threads)
      local total = cuda.host_array("int64", count):fill(6 * threads * (blocks + 1))
      local expected = cuda.stack({ warp, around(threads), around(blocks * threads), total }, 2)
      assert.same(expected:to_table(), runs:to_table())
    end)
  end

  everywhere("reduces floats and booleans, in a block of three axes", function(run, array)
    local results = array("float64", 3)
    run(function(out)
      local rank = gpu.thread(1) + 5 * (gpu.thread(2) - 1) + 15 * (gpu.thread(3) - 1)
      local sum = gpu.cluster_reduce(gpu.float32(rank) / 2, add)
      local top = gpu.cluster_reduce(rank + gpu.cluster_rank() / 8, math.max)
      local has_last = gpu.block_reduce(rank == 45, function(a, b)
        return a or b
      end)
      if rank == 1 and gpu.cluster_rank() == 4 then
        out[1], out[2], out[3] = sum, top, has_last and 1 or 0
      end
    end, { grid = 1, cluster = { 2, 2 }, block = { 5, 3, 3 } }, results)
    assert.same({ 45 * 46, 45.5, 1 }, results:to_table())
  end)

  everywhere("shuffles in a whole warp and in a short one", function(run, array)
    local taken = array("float64", 40)
    run(function(out)
      local i = gpu.index()
      out[i] = gpu.shuffle(i + 0.5, gpu.lane() % 8 + 1)
    end, { grid = 1, block = 40 }, taken)
    local at = offsets(40)
    assert.same((at // 32 * 32 + (at + 1) % 8 + 1.5):to_table(), taken:to_table())
  end)

  everywhere("keeps a block alive for a peer that reads it late", function(run, array)
    local seen = array("int32", 3 * 4 * 8)
    run(function(out, delay)
      local own, rank = gpu.shared("int32", 8), gpu.cluster_rank()
      own[gpu.thread()] = gpu.index()
      gpu.cluster_sync()
      local bits = 1
      for _ = 1, rank == 2 and delay or 0 do
        bits = bits * 3 | 1
      end
      out[gpu.index()] = gpu.peer(own, rank % 4 + 1)[gpu.thread()] * (bits & 1)
    end, { grid = 3, cluster = 4, block = 8 }, seen, 20000)
    local at = offsets(#seen)
    assert.same((at // 32 * 32 + (at + 8) % 32 + 1):to_table(), seen:to_table())
  end)

  everywhere("writes to peers, with a barrier in two halves", function(run, array)
    local sums = array("int32", 2 * 3)
    run(function(out)
      local sum = gpu.shared("int32", 1)
      if gpu.thread() == 1 then
        sum[1] = 0
      end
      gpu.cluster_sync()
      for rank = 1, gpu.cluster_size() do
        gpu.atomic_add(gpu.peer(sum, rank), 1, rank)
      end
      gpu.cluster_arrive()
      local block = gpu.block()
      gpu.cluster_wait()
      if gpu.thread() == 1 then
        out[block] = sum[1]
      end
    end, { grid = 2, cluster = 3, block = 50 }, sums)
    assert.same({ 150, 300, 450, 150, 300, 450 }, sums:to_table())
  end)

  everywhere("lets one block go on to its own barriers after the others end", function(run, array)
    local totals = array("int32", 4)
    run(function(out)
      local own = gpu.shared("int32", 1)
      if gpu.thread() == 1 then
        own[1] = gpu.cluster_rank()
      end
      gpu.cluster_sync()
      if gpu.cluster_rank() ~= 2 then
        return
      end
      for rank = 1, 4 do
        local total = gpu.block_reduce(gpu.peer(own, rank)[1], add)
        if gpu.thread() == 1 then
          out[rank] = total
        end
      end
    end, { grid = 1, cluster = 4, block = 70 }, totals)
    assert.same({ 70, 140, 210, 280 }, totals:to_table())
  end)

  everywhere("gives each tile of a queue to one cluster", function(run, array)
    local visits, tiles_taken = array("int32", 20, 30), array("int32", 1)
    run(function(queue, out, taken)
      local count = 0
      gpu.for_each_cluster(queue, function(x, y)
        local threads = gpu.cluster_reduce(1, add)
        count = count + 1
        if gpu.thread() == 1 and gpu.cluster_rank() == 1 then
          gpu.atomic_add(out, (y - 1) * 30 + x, threads)
        end
      end)
      gpu.atomic_add(taken, 1, count)
    end, { grid = { 30, 20 }, cluster = 2, block = 4 }, cuda.WorkQueue(), visits, tiles_taken)
    assert.is_true(cuda.host_array(visits):eq(8):all())
    assert.equal(600 * 8, tiles_taken[1])
  end)

  for _, dtype in ipairs { "int32", "uint32", "int64", "float32", "float64" } do
    everywhere("adds, subtracts and compares " .. dtype .. " atomically", function(run, array)
      local cells = array(dtype, { 0, 5050, 1000, 0, 7, 0 })
      run(function(out)
        local i = gpu.index()
        gpu.atomic_add(out, 1, i)
        gpu.atomic_sub(out, 2, i)
        gpu.atomic_min(out, 3, i + 2)
        gpu.atomic_max(out, 4, i)
        gpu.atomic_add(out, 6, gpu.atomic_exchange(out, 5, 1))
      end, { grid = 2, block = 50 }, cells)
      assert.same({ 5050, 0, 3, 100, 1, 106 }, cells:to_table())
    end)
  end

  everywhere("sets bits and swaps atomically", function(run, array)
    local cells = array("int64", { -1, 0, 1, 0, 0 })
    run(function(out)
      local bit = 1 << gpu.index()
      gpu.atomic_and(out, 1, ~bit)
      gpu.atomic_or(out, 2, bit)
      gpu.atomic_xor(out, 3, bit)
      if gpu.atomic_compare_exchange(out, 4, 0, 9) == 0 then
        gpu.atomic_add(out, 5, 1)
      end
    end, { grid = 1, block = 63 }, cells)
    assert.same({ 1, -2, -1, 9, 1 }, cells:to_table())
  end)

  for _, dtype in ipairs { "float16", "bfloat16", "float8_e4m3", "float8_e5m2" } do
    everywhere("rounds to " .. dtype .. " as the host does", function(run, array)
      local values = { 0.1, -1 / 3, 3.3, 100.5, 1e-3, 0 }
      local stored, loaded = array(dtype, #values), array("float32", #values)
      run(function(from, to, back)
        local i, passing = gpu.index(), gpu.shared(dtype, 6)
        passing[i] = from[i]
        to[i], back[i] = passing[i], passing[i]
      end, { grid = 1, block = 6 }, array("float32", values), stored, loaded)
      local expected = cuda.host_array(dtype, values):to_table()
      assert.same({ expected, expected }, { stored:to_table(), loaded:to_table() })
    end)
  end
end)
