-- What loop_while and run_if refuse, and what an error in a body does to the capture.
local checked = require "spec.support.checked"
local cuda = require "cuda"
local graphs = require "spec.support.graphs"
local support = require "spec.support"
local capture, int, ints = graphs.capture, checked.int, support.ints
local nothing, refuses = support.nothing, support.refuses

describe("#device a loop or a branch", function()
  it("refuses bad arguments, and leaves the capture sound", function()
    local flag, after, closed, real = int(), int(), int(), cuda.device_array("float32", 1)
    local several, host = ints("device", 3), ints("host", 1)
    closed:close()
    for _, name in ipairs { "loop_while", "run_if" } do
      local call = cuda[name]
      refuses({ name, "stream:capture" }, call, flag, nothing)
      capture(function()
        refuses("condition: expected an array or a function, got true", call, true, nothing)
        refuses("expected its function to return an array, got nil", call, nothing, nothing)
        refuses("has 3 elements", call, several, nothing)
        refuses("is float32", call, real, nothing)
        refuses("host array", call, host, nothing)
        refuses("closed", call, closed, nothing)
        refuses("body: expected a function", call, flag)
        refuses("expected a", call, flag, nothing, 5)
        refuses("unknown option 'limit'", cuda.loop_while, flag, nothing, { limit = 1 })
        refuses("at least 0", cuda.loop_while, flag, nothing, { max_rounds = -1 })
        refuses("unknown value 'go'", cuda.loop_while, flag, nothing, { on_limit = "go" })
        after:fill(#name)
      end):launch()
      assert.equal(#name, after[1])
    end
  end)

  it("refuses a body that gives a variable another array", function()
    local flag = int()
    for variable, source in pairs {
      new = "local old, new = ...; return function() old, new = new, old end",
      x = "x = ...; return function() x = x:clone() end",
      ["state.x"] = "local state = { x = ... }; return function() state.x = state.x:clone() end",
      ["two[1]"] = "local two = { ... }; return function() two[1], two[2] = two[2], two[1] end",
      ["a.b.x"] = "local a = { b = { x = ... } }; return function() a.b.x = a.b.x:clone() end",
      u = [[local u, v = ...
        local function swap() u, v = v, u end
        local function step() swap() end
        return function() step() end]],
      y = "y = ...; function step() y = y:clone() end; return function() step() end",
    } do
      local body = load(source, "=body", "t", {})(int(), int())
      local parts = { ("gives '%s' another array"):format(variable), variable .. "[{}] = " }
      refuses(parts, capture, function()
        cuda.loop_while(flag, body)
      end)
    end
  end)

  it(
    "refuses a loop's condition that does so, but not a variable that held no open array",
    function()
      local flag, closed, unset = int(), int(), nil
      refuses("gives 'flag' another array", capture, function()
        cuda.loop_while(function()
          flag = flag:clone()
          return flag
        end, nothing)
      end)
      closed:close()
      local cycle = { yes = int(1) }
      cycle.self = cycle
      capture(function()
        cuda.run_if(cycle.yes, function()
          closed, unset = cuda.keep(cycle.yes:clone()), cuda.keep(cycle.yes:clone())
        end)
      end):launch()
      assert.same({ 1, 1 }, { closed[1], unset[1] })
    end
  )

  it("passes on a body's own error from any depth, and frees the streams", function()
    local stream, side, flag, problem = cuda.Stream(), cuda.Stream(), int(), {}
    local ok, raised = pcall(stream.capture, stream, function()
      cuda.loop_while(flag, function()
        cuda.run_if(flag, nothing, function()
          side:wait(stream)
          flag:fill(1, side)
          error(problem)
        end)
      end)
    end)
    assert.is_true(not ok and raised == problem)
    support.settle()
    assert.same({ 0, 2, 3 }, { flag[1], flag:fill(2, side)[1], flag:fill(3, stream)[1] })
  end)

  it("fails the capture even if a body's error is caught", function()
    local flag = int()
    refuses({ "capture: ", "unfinished" }, capture, function()
      assert.is_false(pcall(cuda.run_if, flag, error))
      refuses("unfinished", flag.fill, flag, 1)
      refuses("unfinished", ints, "device", 1)
      refuses("unfinished", cuda.run_if, flag, nothing)
    end)
    refuses("unfinished", capture, function()
      cuda.loop_while(flag, function()
        pcall(cuda.run_if, flag, error)
      end)
    end)
    assert.equal(0, flag[1])
  end)

  it("cannot be left by a yield, even of a coroutine from inside the capture", function()
    local flag = int()
    refuses("unfinished", capture, function()
      local ok, message = coroutine.resume(coroutine.create(cuda.run_if), flag, coroutine.yield)
      assert.is_false(ok)
      support.contains(message, "run_if: cannot yield")
    end)
  end)
end)
