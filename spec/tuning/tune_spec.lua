local cuda = require "cuda"
local support = require "spec.support"
local tables = require "cuda.support.tables"
local refuses, fake, idle = support.refuses, support.fake, support.idle

-- On the fake driver it takes `count` milliseconds.
local function launcher(count)
  return function()
    for _ = 1, count do
      idle()(support.ONE)
    end
  end
end

local function tune(fields)
  return cuda.tune(tables.merge({
    space = { n = { 3, 1, 2 } },
    runs = 2,
    setup = function(c)
      return launcher(c.n)
    end,
  }, fields))
end

local function column(results, read)
  return tables.map(results, function(result)
    return result[read] or result.candidate[read] or false
  end)
end

describe("a space", function()
  it("gives each combination that `where` keeps, in a fixed order", function()
    local function where(c)
      return c.a ~= 2 or c.b
    end
    assert.same(
      { { a = 1, b = false }, { a = 1, b = true }, { a = 2, b = true } },
      require("cuda.tuning.space").candidates({ b = { false, true }, a = { 1, 2 } }, where)
    )
  end)

  it("is refused when it is missing, empty or huge", function()
    local ten = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 }
    local huge = { a = ten, b = ten, c = ten, d = ten, e = ten, f = ten, g = ten }
    refuses("space is required", cuda.tune, { setup = print })
    refuses("setup is required", cuda.tune, { space = { n = { 1 } } })
    refuses("the table is empty", tune, { space = {} })
    refuses("space.n: the list is empty", tune, { space = { n = {} } })
    refuses("space.n: expected a list", tune, { space = { n = 1 } })
    refuses("10000000 combinations, and the limit is 1000000", tune, { space = huge })
    refuses("`where` is false for every", tune, { where = function() end })
    refuses("unknown option 'verfy'", tune, { verfy = print })
  end)
end)

describe("drift", function()
  it("is taken out of the medians, by those who ran in every round", function()
    local subjects = {
      { samples = { 10, 10, 10, 12, 12 } },
      { samples = { 10, 10, 10, 12, 12 } },
      { samples = { 10, 10, 12, 12, 12 } }, -- it ran after the card slowed in the third round
      { samples = { 20, 20, 20, 24, 24 } },
      { samples = { 90, 90, 90 } },
    }
    local medians = require("cuda.tuning.drift").steady_medians(subjects)
    for i, expected in ipairs { 10, 10, 10, 20, 90 } do
      assert.near(expected, medians[i], 1e-9)
    end
  end)
end)

describe("#fake cuda.tune", function()
  it("ranks the candidates, with their rates", function()
    local best, results = tune { flops = 1e9 }
    assert.same({ n = 1 }, best)
    assert.same({ 1, 2, 3 }, column(results, "ratio"))
    assert.matches("^ +1.0000 ms  {n = 1}: 1.000x, noise 0.0%%, 1 TFLOP/s\n", tostring(results))
  end)

  it("gives each one turn in a round, never two in a row, and leaves math.random alone", function()
    local order = {}
    math.randomseed(1)
    local expected = math.random(1 << 30)
    math.randomseed(1)
    cuda.tune({ "a", "b", "c" }, function(name)
      order[#order + 1] = name
      launcher(1)()
    end, { warmup = 0, runs = 30 })
    assert.equal(expected, math.random(1 << 30))
    local firsts = {}
    for round = 0, 29 do
      local names = { table.unpack(order, 3 * round + 1, 3 * round + 3) }
      assert.not_equal(order[3 * round], names[1])
      firsts[names[1]] = true
      table.sort(names)
      assert.same({ "a", "b", "c" }, names)
    end
    assert.same({ a = true, b = true, c = true }, firsts)
  end)

  it("drops the hopeless early, but not one that was unlucky twice", function()
    local calls = 0
    local best, results = cuda.tune({ 5, 9, 4 }, function(n)
      calls = calls + (n == 4 and 1 or 0)
      launcher(n == 4 and calls <= 2 and 50 or n)()
    end, { warmup = 0, runs = 10 })
    assert.equal(4, best)
    assert.same(
      { 10, 10, 3 },
      tables.map(results, function(result)
        return result.runs
      end)
    )
    assert.matches("9: 2.250x, noise 0.0%%, dropped after 3 runs$", tostring(results))
  end)

  local function with_memory(fields)
    local alive, most = setmetatable({}, { __mode = "k" }), 0
    local _, results = tune(tables.merge({
      space = { n = { 5, 6, 7, 3, 8, 4, 9, 2, 10 } },
      setup = function(c)
        local memory, count = cuda.device_array("uint8", { shape = 16 << 20, zeroed = false }), 0
        alive[memory] = true
        for array in pairs(alive) do
          count = count + (array.closed and 0 or 1)
        end
        most = math.max(most, count)
        return function()
          launcher(memory and c.n)()
        end
      end,
    }, fields))
    assert.same({ 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5 }, column(results, "ratio"))
    return most
  end

  it("keeps the setups within max_bytes, and one more", function()
    assert.equal(3, with_memory { max_bytes = 40 << 20 })
  end)

  it("makes room when the others' setups have filled the device", function()
    support.settle()
    local free, total = cuda.Device():memory_info()
    fake.set_capacity(total - free + (40 << 20))
    finally(function()
      fake.set_capacity(total)
    end)
    assert.equal(2, with_memory { max_bytes = total })
  end)

  it("compares heats through the winner that runs in both", function()
    local slowdown = 1
    local best, results = tune {
      space = { n = { 3, 4, 2 } },
      max_bytes = 1,
      setup = function(c)
        local memory = cuda.device_array("uint8", 8 << 20)
        slowdown = c.n == 2 and 10 or 1
        return function()
          launcher(memory and c.n * slowdown)()
        end
      end,
    }
    assert.same({ n = 2 }, best)
    assert.same({ 20, 30, 4 }, column(results, "median"))
    assert.near(2, results[3].ratio, 1e-12)
  end)

  it("ends when the device is lost, even in verify", function()
    local output = support.run [[
      local x, calls = cuda.device_array("int32", 1), 0
      local _, problem = pcall(cuda.tune, {
        space = { n = { 1, 2 } },
        setup = function() return function(stream) x:fill(1, stream) end end,
        verify = function()
          calls = calls + 1
          fake.fault(support.RESULT.ILLEGAL_ADDRESS)
          assert(pcall(x.to_table, x))
        end,
      })
      print(cuda.error_kind(problem), calls)]]
    assert.equal("device_lost\t1\n", output)
  end)

  it("ends at Ctrl-C, wherever that falls", function()
    local function interrupt()
      debug.sethook(function()
        debug.sethook()
        error("interrupted!", 0)
      end, "", 1)
      return print
    end
    for _, fields in ipairs { { setup = interrupt }, { verify = interrupt } } do
      assert.same({ false, "interrupted!" }, { pcall(tune, fields) })
    end
  end)

  it("shows progress on a terminal, and nowhere else", function()
    local script = [[
      local cuda, now = require "cuda", require("cuda.core").system.monotonic
      local x = cuda.device_array("int32", 1)
      cuda.tune({ 1, 2 }, function(_, stream)
        local start = now()
        repeat until now() - start > 0.04
        x:fill(1, stream)
      end, { runs = 1, warmup = 1 })]]
    local environment = support.environment { TERM = "xterm" }
    assert.equal("", support.execute({ support.lua, "-e", script }, environment).output)
    if not support.has_program "script" then
      support.skip "needs the program script"
    end
    local command = support.command_line { support.lua, "-e", script }
    local shown = support.succeeds({ "script", "-qec", command, "/dev/null" }, environment)
    assert.matches("tune: timing 2 candidates, round 1 of 1\r\27%[K$", shown)
  end)
end)

describe("#device a sweep", function()
  local function second_does(action)
    return {
      space = { n = { 1, 2 } },
      setup = function(c)
        return c.n == 2 and action() or launcher(1)
      end,
    }
  end

  local function map(options)
    return function()
      cuda.TensorMap(cuda.device_array("float32", 64, 64), options)
    end
  end

  for cause, action in pairs {
    ["too many stages"] = function()
      cuda.kernel 'static_assert(false, "too many stages"); __global__ void f() {}'
    end,
    ["needs a multiple of 16"] = map { box = { 8, 3 } },
    ["from 1 to 256, got 512"] = map { box = { 512, 4 } },
    ["at most 1024"] = function()
      return function()
        idle() { grid = 1, block = 2048 }
      end
    end,
    ["memory"] = function()
      cuda.device_array("uint8", 1 << 42)
    end,
  } do
    it("passes over a candidate for: " .. cause, function()
      local best, results = tune(second_does(action))
      assert.same({ n = 1 }, best)
      support.contains(results[2].refused, cause)
      local kinds = { ["too many stages"] = "compile", memory = "out_of_memory" }
      assert.equal(kinds[cause] or "launch", results[2].error_kind)
      support.contains(tostring(results):match "refused  {n = 2}: [^\n]*$", cause)
    end)
  end

  it("ends at a bug in the user's Lua", function()
    local function index_nil(c)
      return (c or {}).missing.field
    end
    refuses("attempt to index", tune, second_does(index_nil))
    refuses("attempt to index", tune, { verify = index_nil })
    refuses("attempt to index", tune, { where = index_nil })
    refuses("unknown option 'boxes'", tune, second_does(map { boxes = 1 }))
    refuses("box: expected", tune, second_does(map { box = "wide" }))
    refuses("return the function to time, got nil", tune, { setup = function() end })
    refuses("verify returned an array", tune, {
      verify = function()
        return cuda.host_array("bool", { false })
      end,
    })
    refuses("float33", tune, {
      verify = function()
        cuda.host_array("float33", 1)
      end,
    })
  end)

  it("takes verify's verdict from false, error and assert", function()
    local best, results = tune {
      space = { n = { 1, 2, 3, 4, 5 } },
      verify = function(c)
        if c.n == 1 then
          return false
        elseif c.n == 2 then
          return nil, "off by one"
        elseif c.n == 3 then
          error "wrong"
        end
        assert.equal(5, c.n)
      end,
    }
    assert.same({ n = 5 }, best)
    assert.same(
      { false, "verify: it returned false", "verify: off by one", "verify: wrong" },
      { table.unpack(column(results, "refused"), 1, 4) }
    )
    assert.is_nil(results[2].error_kind)
  end)

  it("lets no partial result win on an earlier candidate's output", function()
    local out = cuda.device_array("int32", 4096)
    local best, results = tune {
      space = { share = { 1, 64 } },
      setup = function(c)
        out:fill(-1)
        return function(stream)
          out:slice(1, #out // c.share):fill(7, stream)
        end
      end,
      verify = function()
        return out[#out] == 7
      end,
    }
    assert.same({ { share = 1 }, "verify: it returned false" }, { best, results[2].refused })
  end)
end)

describe("#gpu a sweep", function()
  it("passes over a failed check, and blames no other candidate", function()
    local store = cuda.kernel(function(x, i)
      x[i] = 1
    end)
    local x = cuda.device_array("int32", 4)
    local _, results = cuda.tune({ 1, 5, 2 }, function(i)
      store(support.ONE, x, i)
    end, { runs = 2 })
    assert.is_nil(results[2].refused)
    assert.equal(5, results[3].candidate)
    assert.is_string(results[3].refused)
  end)
end)
