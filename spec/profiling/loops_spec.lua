-- Profiles and timings of graphs that have loops.
local cuda = require "cuda"
local graphs = require "spec.support.graphs"
local profiling = require "spec.support.profiling"
local support = require "spec.support"
local capture = graphs.capture

local ROUNDS = 5

-- Gives a function to capture, which loops over `body`.
local function looping(body)
  local always = support.ints("device", { 1 })
  return function()
    cuda.loop_while(always, body, { max_rounds = ROUNDS, on_limit = "stop" })
  end
end

local function idle()
  profiling.idle()(support.ONE)
end

describe("#device a profile of a loop", function()
  local it = profiling.needing_profiler(it)

  it("says that it misses rounds, unless the graph was captured or updated in it", function()
    local work, flag, graph = looping(idle), support.ints("device", 1), nil
    local branching = capture(function()
      cuda.run_if(flag, idle)
    end)
    local fresh = cuda.profile(function()
      graph = capture(work)
      graph:launch()
      branching:launch()
    end)
    local late = cuda.profile(function()
      graph:launch()
    end)
    local updated = cuda.profile(function()
      graph:update(work):launch()
    end)
    assert.same({ false, true, false }, profiling.column({ fresh, late, updated }, "misses_rounds"))
    support.contains(late, "INCOMPLETE", "capture the graph inside the profile")
  end)
end)

describe("#gpu a profile of a loop", function()
  local it = profiling.needing_profiler(it)

  it("has every round of a graph that was captured in it", function()
    local work = looping(idle)
    local profile = cuda.profile(function()
      capture(work):launch()
    end)
    local count = 0
    for _, record in ipairs(profile.records) do
      count = count + (record.name == "idle" and 1 or 0)
    end
    assert.equal(ROUNDS, count, tostring(profile))
  end)

  it("gives the work of a body the line that replayed its graph", function()
    local work, lines = looping(idle), {}
    local profile = cuda.profile(function()
      local first, second = capture(work), capture(work)
      first:launch(cuda.Stream())
      second:launch(cuda.Stream())
    end)
    for _, record in ipairs(profile.records) do
      if record.name == "idle" then
        assert.is_true(record.in_graph)
        lines[record.line] = (lines[record.line] or 0) + 1
      end
    end
    local first_line, count = next(lines)
    assert.same({ ROUNDS, ROUNDS }, { count, select(2, next(lines, first_line)) })
  end)
end)

describe("#gpu timing a loop", function()
  it("counts every round", function()
    local target, source = support.ints("device", 1), support.ints("device", 1)
    local graph = capture(looping(function()
      support.slow_copy(target, source, nil, 2)
    end))
    local timing = cuda.bench(function()
      graph:launch()
    end, { runs = 3 })
    assert.is_true(timing.min > 2 * (ROUNDS - 1), tostring(timing))
  end)
end)
