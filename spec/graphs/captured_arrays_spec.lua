local cuda = require "cuda"
local support = require "spec.support"
local ints, slow_copy = support.ints, support.slow_copy

local function leave_stale_block()
  support.settle()
  ints("device", { 12345 }):close()
end

describe("#device an array made in a capture", function()
  it("is zeroed on every replay, and holds the latest while it is open", function()
    leave_stale_block()
    local input, seen, made = ints("pinned", 1), ints("pinned", 1), nil
    local graph = cuda.Stream():capture(function()
      made = ints("device", 1)
      seen:copy_from(made)
      slow_copy(made, input)
    end)
    assert.equal(0, made[1])
    for value = 5, 7 do
      input[1], seen[1] = value, -1
      graph:launch(cuda.Stream())
      assert.same({ value, 0 }, { made[1], seen[1] })
    end
  end)

  it("is zeroed on every replay even if the graph never uses it", function()
    local made
    local graph = cuda.Stream():capture(function()
      made = ints("device", 1)
    end)
    made[1] = 4
    graph:launch()
    assert.equal(0, made[1])
  end)

  it("can be a copy of another", function()
    local source, copy = ints("device", { 1 }), nil
    local graph = cuda.Stream():capture(function()
      copy = cuda.device_array(source)
    end)
    source[1] = 2
    graph:launch()
    assert.equal(2, copy[1])
  end)

  it("is reused within the graph once closed, and by nothing outside it", function()
    local results, addresses = ints("pinned", 20), {}
    local graph = cuda.Stream():capture(function()
      for i = 1, 20 do
        local array <close> = cuda.device_array("int32", { shape = 1, zeroed = false })
        results:slice(i, i):copy_from(array:fill(i))
        addresses[array.address] = true
      end
    end)
    assert.is_nil(next(addresses, (next(addresses))))
    local outside = ints("device", { -1 })
    graph:launch()
    assert.same({ 1, 20, -1 }, { results[1], results[20], outside[1] })
  end)

  it("is ready for a stream that has joined, and not reused while that one may need it", function()
    leave_stale_block()
    local side, seen = cuda.Stream(), ints("pinned", 2)
    local graph = cuda.Stream():capture(function(main)
      side:wait(main)
      local first = ints("device", 1)
      slow_copy(seen:slice(1, 1), first, side)
      first:fill(8, side):close()
      slow_copy(seen:slice(2, 2), ints("device", 1):fill(9), main, 60)
    end)
    for _ = 1, 3 do
      seen:fill(-1)
      graph:launch()
      assert.same({ 0, 9 }, seen:to_table())
    end
  end)

  it("is an ordinary array of zeros if the capture fails", function()
    leave_stale_block()
    local stream, made = cuda.Stream(), nil
    assert.is_false(pcall(stream.capture, stream, function()
      made = ints("device", 1):fill(3)
      error "stop"
    end))
    assert.equal(0, made[1])
  end)

  it("lets a graph shift an array onto itself", function()
    local array = ints("device", { 1, 2, 3 })
    local graph = cuda.Stream():capture(function()
      array:slice(2):copy_from(array:slice(1, -2))
    end)
    graph:launch()
    assert.same({ 1, 1, 2 }, array:to_table())
  end)
end)

describe("#fake a graph's own arrays", function()
  it("are not reused for a kernel that may start early", function()
    local early = { grid = 1, block = 1, programmatic_stream_serialization = true }
    local addresses = {}
    cuda.Stream():capture(function()
      for i, config in ipairs { support.ONE, support.ONE, early } do
        local array <close> = cuda.device_array("int32", { shape = 1, zeroed = false })
        support.delayed_copy()(config, array, cuda.null, 0, 0)
        addresses[i] = array.address
      end
    end)
    assert.same({ true, false }, { addresses[2] == addresses[1], addresses[3] == addresses[1] })
  end)

  it("are freed with it", function()
    local stream = cuda.Stream()
    ints("device", 1):fill(1)
    local before = support.settle().bytes
    local graph = stream:capture(function()
      ints("device", 1 << 20):fill(1):close()
    end)
    graph:launch()
    assert.equal(4 << 20, support.settle().bytes - before)
    graph:close()
    assert.equal(before, support.settle().bytes)
  end)
end)
