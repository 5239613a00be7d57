local cuda = require "cuda"
local support = require "spec.support"
local ints, refuses, slow_copy = support.ints, support.refuses, support.slow_copy

describe("#device a graph", function()
  it("runs nothing until launched, then replays with the values of the day", function()
    local input, middle, output = ints("pinned", { 1 }), ints("device", 1), ints("pinned", 1)
    local graph = cuda.Stream():capture(function()
      slow_copy(middle, input)
      output:copy_from(middle)
    end)
    assert.same({ 0, 0, 2 }, { middle[1], output[1], graph.operations })
    for value = 5, 7 do
      input[1] = value
      graph:launch(value == 6 and cuda.Stream() or nil)
      input[1] = -1
      assert.equal(value, output[1])
    end
  end)

  it("keeps its arrays and its program after they are collected", function()
    local output = ints("pinned", 2)
    local graph
    do
      local source, kernel =
        ints("device", { 3, 4 }), cuda.kernel "__global__ void short_lived(int *) {}"
      graph = cuda.Stream():capture(function()
        kernel(support.ONE, source)
        slow_copy(output, source)
      end)
    end
    support.settle()
    ints("device", { -1, -1 })
    graph:launch()
    graph:close()
    support.settle()
    assert.same({ 3, 4 }, output:to_table())
    refuses("closed", graph.launch, graph)
  end)

  it("sees a new array as zeros, even if it would overwrite it", function()
    ints("device", 8):fill(-1):close()
    local fresh, output = ints("device", 8), ints("pinned", 8):fill(1)
    local stream = cuda.Stream()
    stream:capture(function()
      fresh:fill(9)
    end)
    stream
      :capture(function()
        output:copy_from(fresh)
      end)
      :launch()
    assert.equal(0, output[8])
  end)

  it("takes in a stream that joins by wait, with or without a way back", function()
    for _, rejoins in ipairs { true, false } do
      local main, side, left, right =
        cuda.Stream(), cuda.Stream(), ints("pinned", 1), cuda.device_array("int64", 5)
      local graph = main:capture(function(given)
        assert.equal(main, given)
        side:wait(main:record())
        right:fill(1 << 40, side)
        left:fill(1)
        if rejoins then
          main:wait(side)
        end
      end)
      assert.is_true(side:sync())
      graph:launch()
      assert.same({ 1, 1 << 40 }, { left[1], right[5] })
    end
  end)

  it("survives the collector, and closing, in the middle of its capture", function()
    local stream, output, source = cuda.Stream(), ints("pinned", 1), ints("device", { 6 })
    local garbage = {
      ints("managed", 1),
      cuda.Stream(),
      cuda.Event(),
      cuda.kernel "__global__ void garbage() {}",
    }
    garbage[4](support.ONE)
    slow_copy(garbage[1], source, stream)
    local graph = stream:capture(function()
      table.move({}, 1, 4, 1, garbage)
      support.collect()
      slow_copy(output, source)
      source:close()
      stream:close()
      support.collect()
    end)
    graph:launch()
    assert.equal(6, output[1])
  end)

  it("refuses what cannot be captured, and ends the capture cleanly", function()
    local stream, other, pinned, device =
      cuda.Stream(), cuda.Stream(), ints("pinned", 1), ints("device", { 0 })
    local outside, ready = other:record(), stream:capture(function() end)
    for _, case in ipairs {
      {
        "allocate",
        function()
          ints("pinned", 1)
        end,
      },
      {
        "wait for the GPU",
        function()
          stream:sync()
        end,
      },
      {
        "wait for the GPU",
        function()
          other:done()
        end,
      },
      {
        "wait for the GPU",
        function()
          outside:sync()
        end,
      },
      {
        "wait for the GPU",
        function()
          cuda.Device():sync()
        end,
      },
      {
        "free memory",
        function()
          cuda.Device():trim()
        end,
      },
      {
        "device array",
        function()
          return device[1]
        end,
      },
      {
        "captured work uses",
        function()
          return pinned[1]
        end,
      },
      {
        "copy a table",
        function()
          device:copy_from { 1 }
        end,
      },
      {
        "another capture",
        function()
          other:capture(print)
        end,
      },
      {
        "another stream",
        function()
          device:fill(1, other)
        end,
      },
      {
        "another stream",
        function()
          stream:wait(other)
        end,
      },
      {
        "outside the graph",
        function()
          stream:wait(outside)
        end,
      },
      {
        "another capture",
        function()
          ready:update(print)
        end,
      },
      { "yield", coroutine.yield },
      {
        "at most 16",
        function()
          support.delayed_copy()({ grid = 1, cluster = 32, block = 1 }, pinned, pinned, 0, 0)
        end,
      },
    } do
      refuses(case[1], stream.capture, stream, function()
        pinned:fill(9)
        case[2]()
      end)
      assert.is_true(stream:sync())
    end
    assert.same({ 0, 2 }, { pinned[1], device:fill(2, stream)[1] })
  end)

  it("passes on the function's own error, and frees the streams that had joined", function()
    local stream, side, problem, inside = cuda.Stream(), cuda.Stream(), {}, nil
    local array = ints("device", 1)
    local ok, raised = pcall(stream.capture, stream, function()
      inside = stream:record()
      side:wait(inside)
      array:fill(1, side)
      error(problem)
    end)
    assert.is_true(not ok and raised == problem)
    refuses("recorded in a graph capture", inside.sync, inside)
    refuses("recorded in a graph capture", side.wait, side, inside)
    assert.equal(3, array:fill(3, side)[1])
  end)

  it("cannot be left by a coroutine's yield", function()
    local stream = cuda.Stream()
    local ok, message = coroutine.resume(coroutine.create(stream.capture), stream, coroutine.yield)
    assert.is_false(ok)
    support.contains(message, "cannot yield")
    assert.is_true(stream:sync())
  end)
end)
