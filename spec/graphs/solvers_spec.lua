-- Real work in the bodies of loops and branches. Every loop has a small limit.
local cuda = require "cuda"
local graphs = require "spec.support.graphs"
local support = require "spec.support"
local capture, gpu, ints = graphs.capture, cuda.gpu, support.ints

local WHOLE = { keepdims = true }

-- Captures and replays `rounds` rounds of a body, and checks that the loop counted them.
local function repeat_on_gpu(rounds, body)
  local always, counted = ints("device", { 1 }), nil
  capture(function()
    counted = cuda.loop_while(always, body, { max_rounds = rounds, on_limit = "stop" })
  end):launch()
  assert.equal(rounds, counted[1])
end

describe("#gpu a loop on the GPU", function()
  it("follows Collatz's rule in array math, from each replay's start", function()
    local n, peak, rounds = cuda.device_array("int64", 1), cuda.device_array("int64", 1), nil
    local graph = capture(function()
      peak[{}] = n
      rounds = cuda.loop_while(function()
        return n:ne(1)
      end, function()
        cuda.run_if(n % 2, function()
          n[{}] = 3 * n + 1
        end, function()
          n[{}] = n // 2
        end)
        peak[{}] = peak:maximum(n)
      end, { max_rounds = 500 })
    end)
    for _, case in ipairs { { 27, 111, 9232 }, { 1, 0, 1 }, { 6, 8, 16 } } do
      n[1] = case[1]
      graph:launch()
      assert.same(case, { case[1], rounds[1], peak[1] })
    end
  end)

  it("fails at its limit on NaN, and converges afterwards", function()
    local x, rounds = cuda.device_array("float32", { 1, 0 / 0 }), nil
    local graph = capture(function()
      rounds = cuda.loop_while(function()
        return ~x:max(WHOLE):le(1)
      end, function()
        x[{}] = x / 2
      end, { max_rounds = 30 })
    end)
    graph:launch()
    support.refuses("the condition still holds at max_rounds = 30", x.to_table, x)
    x:copy_from { 64, 1024 }
    graph:launch()
    assert.same({ 10, { 1 / 16, 1 } }, { rounds[1], x:to_table() })
  end)

  it("ends at a bad index of a kernel in Lua, which is raised", function()
    local advance = cuda.kernel(function(position, marks)
      position[1] = position[1] + 1
      marks[position[1]] = 1
    end)
    local position, marks, always = ints("pinned", 2), ints("device", 4), ints("device", { 1 })
    local stream = cuda.Stream()
    local graph = stream:capture(function()
      cuda.loop_while(always, function()
        advance(support.ONE, position, marks)
      end, { max_rounds = 1000 })
    end)
    graph:launch(stream)
    support.refuses({ "solvers_spec.lua", "5" }, stream.sync, stream)
    position[2] = 0 -- a write to a part removes the poison
    assert.equal(5, position[1])
  end)

  it("holds fused functions, scans and sorts, whose temporaries share memory", function()
    local rotate = cuda.fuse(function(values, sums)
      return (values * 7 + sums) % 1009
    end)
    local function step(values)
      values[{}] = rotate(values, values:sort():cumsum(1))
    end
    local looped = cuda.range(1, 6000, 1, { dtype = "int64" })
    local direct = looped:clone()
    for _ = 1, 4 do
      step(direct)
    end
    repeat_on_gpu(4, function()
      step(looped)
    end)
    assert.same(direct:to_table(), looped:to_table())
  end)

  it("holds a matrix product", function()
    support.needs "blas"
    local fibonacci = cuda.device_array("float32", { 1, 1, 1, 0 }):reshape(2, 2)
    local power = fibonacci:clone()
    repeat_on_gpu(9, function()
      power[{}] = power:matmul(fibonacci)
    end)
    assert.same({ 89, 55, 55, 34 }, power:reshape(4):to_table())
  end)

  it("holds clusters that draw from a work queue", function()
    local visit = cuda.kernel(function(queue, visits)
      gpu.for_each_cluster(queue, function(tile)
        gpu.atomic_add(visits, tile, 1)
      end)
    end)
    local queue, visits = cuda.WorkQueue(), ints("device", 5000)
    repeat_on_gpu(3, function()
      visit({ grid = #visits, cluster = 2, block = 32 }, queue, visits)
    end)
    assert.same({ 3 * 64, 3 * 64 }, { visits:min(), visits:max() })
  end)

  for _, option in ipairs { "is_cooperative", "programmatic_stream_serialization" } do
    it("holds launches with " .. option, function()
      local add = cuda.kernel [[
      __global__ void add(int *total) {
        asm volatile("griddepcontrol.wait;" ::: "memory");
        atomicAdd(total, 1);
      }]]
      local total, config = ints("device", 1), { grid = 2, block = 4, [option] = true }
      repeat_on_gpu(3, function()
        add(config, total)
        add(config, total)
      end)
      assert.equal(48, total[1])
    end)
  end

  it("is stopped by the host, through a pinned flag", function()
    local stream, flag, rounds = cuda.Stream(), ints("pinned", { 1 }), nil
    local delay, source = ints("device", 1), ints("device", 1)
    local graph = stream:capture(function()
      rounds = cuda.loop_while(flag, function()
        support.slow_copy(delay, source, nil, 2)
      end, { max_rounds = 1000, on_limit = "stop" })
    end)
    graph:launch(stream)
    assert.is_false(stream:sync(0.02))
    flag:unsynchronized()[1] = 0
    assert.is_true(rounds[1] < 1000)
  end)
end)
