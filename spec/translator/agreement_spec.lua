-- Where the interpreter is more lenient than a GPU can be, the simulator and the kernel still agree.
local cuda = require "cuda"
local host = require "spec.support.oracle.host"
local support = require "spec.support"

-- What `compute` gives for each key, or its failure: in the simulator, then in the generated code.
local function outcomes(compute, keys)
  local function main(out, key)
    out[1] = compute(key)
  end
  local kernel, simulated, launches, built = cuda.kernel(main), {}, {}, {}
  for i, key in ipairs(keys) do
    local out = cuda.host_array("float64", 1)
    local ok, message = pcall(kernel.simulate, kernel, support.ONE, out, key)
    simulated[i], launches[i] = ok and out[1] or message, { cuda.host_array("float64", 1), key }
  end
  host.run { { main = main, launches = launches } }
  for i, launch in ipairs(launches) do
    built[i] = launch.failure or launch[1][1]
  end
  kernel = cuda.kernel(main, support.SM_90)
  support.contains(kernel:compile(support.ONE, table.unpack(launches[1])).ptx, ".entry")
  return simulated, built
end

local function both_give(expected, compute, keys)
  local simulated, built = outcomes(compute, keys)
  assert.same(expected, simulated)
  assert.same(expected, built)
end

describe("a constant table that is indexed as the kernel runs", function()
  it("may have keys below 1, and gives nil for a missing one", function()
    local weights = { [-1] = 0.25, [0] = 0.5, 3 }
    both_give({ 9, 9, 0.25, 0.5, 3, 9 }, function(key)
      return weights[key] or 9
    end, { math.mininteger, -2, -1, 0, 1, 2 })
  end)

  it("may be a set", function()
    local survives = { [2] = true, [3] = true, [6] = true }
    both_give({ 0, 1, 0, 1, 0 }, function(key)
      return survives[key] and 1 or 0
    end, { 1, 2, 4, 6, 7 })
  end)

  it("takes a float for a key only if it is whole", function()
    local list = { 10, 20 }
    both_give({ 20, 9, 9, 9 }, function(key)
      return list[key] or 9
    end, { 2.0, 1.5, 0 / 0, math.huge })
  end)

  it("may have rows that start at 0", function()
    local rows = { [0] = { [0] = 1, 2 }, { [0] = 3, 4 } }
    both_give({ 1, 2, 3, 4 }, function(key)
      return rows[key // 2][key % 2]
    end, { 0, 1, 2, 3 })
  end)

  it("names the key when a missing item is used", function()
    local list, rows = { 10, 20 }, { [0] = { 1 }, { 2 } }
    local simulated, built = outcomes(function(key)
      return list[key] * 2 + rows[key][1]
    end, { 3, 2 })
    support.contains(simulated[1], "attempt to perform arithmetic on a nil value")
    support.contains(built[1], "nil value: a table, whose length is 2, has nothing at index 3")
    support.contains(simulated[2], "attempt to index a nil value")
    support.contains(built[2], "index 2 is out of range for a table, whose keys are from 0 to 1")
  end)

  it("costs no check where the key is proven, or the kernel is unchecked", function()
    local weights = { [-1] = 1, [0] = 2, 1 }
    local function is_checked(main, checked)
      local kernel = cuda.kernel(main, { arch = "sm_90", checked = checked })
      return kernel:compile(support.ONE, 1).source:find "thread.report" ~= nil
    end
    local function proven()
      for key = -1, 1 do
        print(weights[key] * 2)
      end
    end
    local function unproven(key)
      print(weights[key] * 2)
    end
    assert.is_true(is_checked(unproven, true))
    assert.is_false(is_checked(unproven, false))
    assert.is_false(is_checked(function(_)
      proven()
    end, true))
  end)

  for reason, keys in pairs {
    ["has the key 0.5"] = { [0.5] = 1, 2 },
    ["from 1 to 5000, are too far apart"] = { [5000] = 1, 2 },
    ["too far apart"] = { [math.mininteger] = 1, [math.maxinteger] = 2 },
  } do
    it("is refused with " .. reason, function()
      support.refuses(reason, outcomes, function(key)
        return keys[key]
      end, { 1 })
    end)
  end
end)

describe("a constant table", function()
  it("may be keyed by a dtype or by math.type, whose names the function never spells", function()
    local sizes, kinds = { float64 = 8 }, { integer = 1, float = 2 }
    local function main(out, key)
      out[1] = 10 * (sizes[out.dtype] or 0) + (kinds[math.type(key)] or 0)
    end
    for key, expected in pairs { [1] = 81, [0.5] = 82 } do
      local simulated, launch =
        cuda.host_array("float64", 1), { cuda.host_array("float64", 1), key }
      cuda.kernel(main):simulate(support.ONE, simulated, key)
      host.run { { main = main, launches = { launch } } }
      assert.same({ expected, expected }, { simulated[1], launch[1][1] })
    end
  end)

  it("has the length that Lua gives it, with inherited items or holes", function()
    local heir, holed = setmetatable({ 1 }, { __index = { 5, 6, 7 } }), { 1, nil, 3, 4 }
    both_give({ 170 + #holed }, function(key)
      return 100 * #heir + 10 * heir[key] + #holed
    end, { 3 })
  end)

  it("may be keyed by functions", function()
    local function own() end
    local costs = { [own] = 100, [math.floor] = 20, [math.sin] = 3 }
    both_give({ 123 }, function()
      return (costs[own] or 0) + (costs[math.floor] or 0) + (costs[math.sin] or 0)
    end, { 0 })
  end)
end)

describe("the simulator", function()
  for _, name in ipairs { "floor", "ceil" } do
    it(("fails where math.%s gives no integer, as the kernel does"):format(name), function()
      local round = math[name]
      local simulated, built = outcomes(function(x)
        return round(x)
      end, { 2.5, math.huge, -1e100 })
      assert.same({ round(2.5), round(2.5) }, { simulated[1], built[1] })
      for i = 2, 3 do
        support.contains(built[i], "has no integer representation: for math." .. name)
        support.contains(simulated[i], built[i]:match "agreement_spec.*")
      end
    end)
  end

  it("names only the kernel's line for an error with a level", function()
    local kernel = cuda.kernel(load("return function() error('bad', 2) end", "=blur")())
    local message = support.refuses("bad", kernel.simulate, kernel, support.ONE)
    support.contains(message, "blur:1: bad (thread 1")
  end)
end)

describe("a chunk whose name ends in a slash", function()
  it("compiles", function()
    local kernel = cuda.kernel(load("return function(x) x[1] = 1 end", "=a/")(), support.SM_90)
    support.contains(kernel:compile(support.ONE, cuda.host_array("int32", 1)).source, '"a_"')
  end)
end)
