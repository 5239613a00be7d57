-- Each wait in a capture must become an edge of the graph. Without the edge, the fake driver runs
-- the later node first, and on a GPU it overtakes the slow copy.
local checked = require "spec.support.checked"
local cuda = require "cuda"
local support = require "spec.support"
local int, slow_copy = checked.int, support.slow_copy

-- Captures `work(first, second)` with both streams already in the capture, and replays it once.
local function replay(first_is_origin, work)
  local origin, side = cuda.Stream(), cuda.Stream()
  local graph = origin:capture(function()
    side:wait(origin)
    if first_is_origin then
      work(origin, side)
    else
      work(side, origin)
    end
  end)
  graph:launch()
end

for waiter, first_is_origin in pairs { ["a joined stream"] = true, ["the origin"] = false } do
  describe("#device in a graph, a wait by " .. waiter, function()
    it("puts a read after a write", function()
      local source, middle, result = int(7), int(1), int(2)
      replay(first_is_origin, function(first, second)
        slow_copy(middle, source, first)
        second:wait(first)
        slow_copy(result, middle, second, 0)
      end)
      assert.equal(7, result[1])
    end)

    it("puts a write after a read", function()
      local source, result = int(7), int(1)
      replay(first_is_origin, function(first, second)
        slow_copy(result, source, first)
        second:wait(first:record())
        source:fill(9, second)
      end)
      assert.same({ 7, 9 }, { result[1], source[1] })
    end)

    it("puts a write after a write, whatever else the streams hold", function()
      local source, result, other = int(7), int(1), int(2)
      replay(first_is_origin, function(first, second)
        slow_copy(result, source, first)
        second:wait(first)
        result:fill(9, second)
        other:fill(3, first)
      end)
      assert.same({ 9, 3 }, { result[1], other[1] })
    end)
  end)
end

describe("#fake in a graph", function()
  it("a node overtakes the work that follows the event it waited for", function()
    for _, first_is_origin in ipairs { true, false } do
      local source, middle, result = int(7), int(1), int(2)
      replay(first_is_origin, function(first, second)
        middle:fill(5, first)
        local filled = first:record()
        slow_copy(middle, source, first)
        second:wait(filled)
        slow_copy(result, middle, second)
      end)
      assert.same({ 5, 7 }, { result[1], middle[1] })
    end
  end)
end)
