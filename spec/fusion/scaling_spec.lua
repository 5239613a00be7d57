-- What a fused function costs the host as its work grows. It counts, as seconds would vary.
local cuda = require "cuda"
local support = require "spec.support"

--- A multiple of the operations that a kernel takes, so that both sizes compile the same kernels.
local USUAL = 96

local function list_of(count, make)
  local list = {}
  for i = 1, count do
    list[i] = make(i)
  end
  return list
end

local function sum_of(terms)
  local sum = terms[1]
  for i = 2, #terms do
    sum = sum + terms[i]
  end
  return sum
end

-- Each takes a list of arrays, and does a few operations for each.
local SHAPES = {
  ["a chain"] = function(inputs)
    local x = inputs[1]
    for _ = 1, #inputs do
      x = x + 1
    end
    return x
  end,
  ["a chain that uses each value twice"] = function(inputs)
    local x = inputs[1]
    for _ = 1, #inputs do
      x = x + x
    end
    return x
  end,
  ["a sum of terms that were all made first"] = function(inputs)
    return sum_of(list_of(#inputs, function(i)
      return inputs[1] + i
    end))
  end,
  ["many inputs and results"] = function(inputs)
    return list_of(#inputs, function(i)
      return inputs[i] + 1
    end)
  end,
  ["many updates in place"] = function(inputs)
    local updated = list_of(#inputs, function(i)
      return inputs[i] + 1
    end)
    for i, input in ipairs(inputs) do
      input[{}] = updated[i]
    end
  end,
}

local function cost_of(work, count)
  local inputs = list_of(count, function()
    return cuda.device_array("int32", 4)
  end)
  local fused, cost = cuda.fuse(work), { instructions = 0, launches = 0, source = 0 }
  fused(inputs) -- which compiles
  collectgarbage "stop"
  local before = collectgarbage "count"
  debug.sethook(function()
    cost.instructions = cost.instructions + 1
  end, "", 100)
  local ok, problem = pcall(fused, inputs)
  debug.sethook()
  cost.memory = collectgarbage "count" - before
  collectgarbage "restart"
  assert(ok, problem)
  for _, kernel in ipairs(cuda.explain(fused)) do
    cost.launches, cost.source = cost.launches + kernel.launches, cost.source + #kernel.source
  end
  return cost
end

describe("#fake a fused function ten times as long", function()
  for name, work in pairs(SHAPES) do
    it("costs about ten times as much, and no more source, for " .. name, function()
      local usual, long = cuda.scope(cost_of, work, USUAL), cuda.scope(cost_of, work, 10 * USUAL)
      for _, measure in ipairs { "instructions", "memory", "launches" } do
        local ratio = long[measure] / usual[measure]
        assert.is_true(ratio < 15, ("%s grew %.1f times"):format(measure, ratio))
      end
      assert.equal(usual.source, long.source)
    end)
  end
end)

describe("#device a fused function", function()
  it("reads the right one of very many views of an array", function()
    local rows = support.ints("device", list_of(7 * 48, math.abs)):reshape(-1, 1)
    local results = cuda.fuse(function()
      return list_of(2 * #rows, function(i)
        return rows[{ (i - 1) % #rows + 1 }] + 1
      end)
    end)()
    assert.equal(2 * #rows, #results)
    for i, result in ipairs(support.fake and {} or results) do
      assert.equal((i - 1) % #rows + 2, result[1])
    end
  end)
end)
