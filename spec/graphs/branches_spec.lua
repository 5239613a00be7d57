local checked = require "spec.support.checked"
local cuda = require "cuda"
local graphs = require "spec.support.graphs"
local support = require "spec.support"
local capture, int, ints = graphs.capture, checked.int, support.ints
local nothing = support.nothing

describe("#device a branch in a graph", function()
  it("takes one side, even if that changes the condition", function()
    local flag, taken = int(), ints("device", 2)
    local graph = capture(function()
      taken:fill(0)
      cuda.run_if(flag, function()
        flag:fill(0)
        taken:slice(1, 1):fill(1)
      end, function()
        flag:fill(1)
        taken:slice(2, 2):fill(1)
      end)
    end)
    for _, expected in ipairs { { 0, 1 }, { 1, 0 }, { 0, 1 } } do
      graph:launch()
      assert.same(expected, taken:to_table())
    end
  end)

  it("reads every byte of its condition, and no other", function()
    for _, case in ipairs {
      { "bool", false, true },
      { "int8", 0, -128 },
      { "uint16", 0, 1 << 8 },
      { "int32", 0, 1 << 24 },
      { "int64", 0, 1 << 56 },
    } do
      local dtype, no, yes = table.unpack(case)
      local flags, taken = cuda.pinned_array(dtype, { no, yes }), ints("device", 2)
      capture(function()
        for i = 1, 2 do
          cuda.run_if(flags:slice(i, i), function()
            taken:slice(i, i):fill(1)
          end)
        end
      end):launch()
      assert.same({ dtype, { 0, 1 } }, { dtype, taken:to_table() })
    end
  end)

  it("may have empty bodies", function()
    local flag, after, empty = int(1), int(), capture(nothing)
    capture(function()
      cuda.run_if(flag, nothing, nothing)
      cuda.run_if(flag, function()
        empty:launch()
      end)
      after:fill(2)
    end):launch()
    assert.equal(2, after[1])
  end)

  it("takes neither side after a failed check", function()
    local stream, flag, source, taken = cuda.Stream(), int(), int(-1), ints("pinned", 2)
    local function take()
      taken:slice(1, 1):fill(1)
    end
    stream
      :capture(function()
        checked.store(nil, flag, source)
        cuda.run_if(flag, take, take)
      end)
      :launch(stream)
    checked.sync_raises(stream)
    taken[2] = 0 -- a write to a part removes the poison
    assert.equal(0, taken[1])
  end)
end)
