local cuda = require "cuda"
local summary = require "cuda.tuning.summary"
local support = require "spec.support"
local refuses, fake, idle = support.refuses, support.fake, support.idle

local function launch(count)
  for _ = 1, math.type(count) and count or 1 do
    idle()(support.ONE)
  end
end

describe("a timing", function()
  it("has the quartiles' spread, the rates, and the samples in order", function()
    local subject = { samples = { 5, 1, 2, 100, 4 }, stalled = 1, empty = 0 }
    local timing = summary.of(subject, { bytes = 8e9, flops = 2e12 })
    assert.same({
      median = 4,
      min = 1,
      max = 100,
      runs = 5,
      samples = { 5, 1, 2, 100, 4 },
      noise = 0.75,
      stalled = 1,
      empty = 0,
      gb_per_s = 2000,
      flop_per_s = 5e14,
    }, timing)
    assert.equal(
      "4 ms (median of 5; 1 to 100), noise 75.0%, 2000 GB/s, 500 TFLOP/s, "
        .. "1 of 5 runs may include host time",
      tostring(timing)
    )
    assert.equal(1.5, summary.median { 2, 1 })
  end)

  it("refuses amounts that give no rate", function()
    for _, amount in ipairs { 0, -1, 0 / 0, math.huge, "1" } do
      refuses("flops: expected a finite number above 0", cuda.bench, launch, { flops = amount })
    end
  end)
end)

describe("#device cuda.bench", function()
  it("reports a function that queues nothing, which only a sweep with a setup refuses", function()
    local options = { stream = cuda.Stream(), runs = 2 }
    local function nothing() end
    support.contains(tostring(cuda.bench(nothing, options)), "2 of 2 runs queued no work")
    assert.equal(2, select(2, cuda.tune({ 1 }, nothing, options))[1].empty)
    assert.equal(0, cuda.bench(launch, options).empty)
    options.space, options.setup = { n = { 1 } }, function()
      return nothing
    end
    refuses("queued no work on the GPU", cuda.tune, options)
  end)

  it("trusts a stream whose handle other code may use", function()
    local timing = cuda.bench(function(stream)
      return stream.handle
    end, { stream = cuda.Stream(), runs = 2 })
    assert.equal(0, timing.empty)
  end)

  it("waits for work on other streams, even one that is new and closed", function()
    local source, target = support.ints("pinned", { 7 }), support.ints("pinned", 1)
    local done
    cuda.bench(function()
      local other <close> = cuda.Stream()
      support.slow_copy(target, source, other, 2)
      done = other:record()
    end, { warmup = 0, runs = 1 })
    local _ <close> = support.hold()
    assert.is_true(done:done())
  end)

  it("counts the runs in which the function waited", function()
    local x = support.ints("device", 1)
    local timing = cuda.bench(function(stream)
      assert.equal(3, x:fill(3, stream)[1])
    end, { runs = 4 })
    assert.equal(4, timing.stalled)
  end)

  it("passes on the function's error, and works afterwards", function()
    local problem = {}
    local ok, raised = pcall(cuda.bench, function()
      launch()
      error(problem)
    end, { warmup = 0 })
    assert.is_true(not ok and rawequal(problem, raised))
    assert.equal(2, cuda.bench(launch, { runs = 2 }).runs)
  end)

  it("lets a run tune, and counts a timed one that does as stalled", function()
    local function tunes_once()
      local best
      return function()
        best = best or cuda.tune({ 1, 2 }, launch, { runs = 1 })
        launch(best)
      end
    end
    assert.equal(2, cuda.bench(tunes_once(), { runs = 2 }).runs)
    assert.equal(1, cuda.bench(tunes_once(), { warmup = 0, runs = 1 }).stalled)
  end)

  it("serves two coroutines that take turns", function()
    local function yields()
      launch()
      coroutine.yield()
    end
    local first, second = coroutine.wrap(cuda.bench), coroutine.wrap(cuda.bench)
    first(yields, { warmup = 0, runs = 1 })
    second(yields, { warmup = 0, runs = 1 })
    assert.same({ 1, 1 }, { first().stalled, second().runs })
  end)

  it("outlives a run that a coroutine never finishes", function()
    coroutine.wrap(cuda.bench)(function()
      coroutine.yield()
    end, { warmup = 0 })
    assert.equal(1, cuda.bench(launch, { runs = 1 }).runs)
  end)

  it("is refused in a capture", function()
    local stream = cuda.Stream()
    refuses("during a graph capture", stream.capture, stream, function()
      cuda.bench(launch)
    end)
  end)
end)

-- Each operation takes a millisecond there.
describe("#fake cuda.bench", function()
  it("times neither its gate nor the flush", function()
    local timing = cuda.bench(launch, { runs = 3, flush_l2 = true })
    assert.same({ { 1, 1, 1 }, 0 }, { timing.samples, timing.stalled })
  end)

  it("keeps nothing", function()
    cuda.bench(launch, { runs = 1 })
    local before = support.settle()
    cuda.bench(launch, { runs = 1, flush_l2 = true })
    assert.is_false((pcall(cuda.bench, error, { warmup = 0 })))
    assert.same(before, support.settle())
    assert.equal(0, fake.queued())
  end)
end)
