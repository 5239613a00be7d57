local core = require "cuda.core"
local cuda = require "cuda"
local support = require "spec.support"
local refuses, fake, idle, ONE = support.refuses, support.fake, support.idle, support.ONE

local function assert_current(stream)
  assert.equal(stream.handle, core.current_stream().handle)
end

local function assert_default()
  assert_current(cuda.Device().default_stream)
end

describe("#device Stream:run", function()
  it("passes arguments and results, nils included", function()
    local results = table.pack(cuda.Stream():run(function(...)
      return select("#", ...), ...
    end, nil, "a", nil))
    assert.same({ 3, nil, "a", nil, n = 4 }, results)
  end)

  it("nests, and restores the stream before", function()
    local outer, inner = cuda.Stream(), cuda.Stream()
    outer:run(function()
      assert_current(outer)
      inner:run(assert_current, inner)
      assert_current(outer)
    end)
    assert_default()
  end)

  it("restores it on an error, whose traceback reaches the place", function()
    local stream = cuda.Stream()
    local function culprit()
      error "failed"
    end
    local _, trace = xpcall(stream.run, debug.traceback, stream, function()
      culprit()
    end)
    support.contains(trace, "failed", "'culprit'")
    assert_default()
  end)

  it("belongs to its coroutine, which may yield", function()
    local stream = cuda.Stream()
    local step = coroutine.wrap(stream.run)
    step(stream, function()
      coroutine.wrap(assert_default)()
      coroutine.yield()
      assert_current(stream)
      return "done"
    end)
    assert_default()
    assert.equal("done", step())
  end)

  it("orders a launch that names no stream after that stream's work", function()
    local stream, source = cuda.Stream(), cuda.device_array("int32", { 5 })
    local relay, target = cuda.device_array("int32", 1), cuda.device_array("int32", 1)
    support.slow_copy(relay, source, stream, 50)
    stream:run(support.slow_copy, target, relay, nil, 1)
    assert.equal(5, target[1])
  end)

  it("refuses a closed stream, and what is no function", function()
    local stream = cuda.Stream()
    refuses("run: expected a function", stream.run, stream)
    refuses("run: expected a cuda.Stream", stream.run, print)
    stream:close()
    refuses("this cuda.Stream is closed", stream.run, stream, print)
    assert_default()
  end)
end)

describe("#fake a launch under Stream:run", function()
  it("goes to the current stream, unless it names another", function()
    local stream, other = cuda.Stream(), cuda.Stream()
    stream:run(function()
      idle()(ONE)
    end)
    assert.equal(stream.handle, fake.last_launch().stream)
    stream:run(cuda.launch, other, ONE, idle())
    assert.equal(other.handle, fake.last_launch().stream)
    idle()(ONE)
    assert.equal(cuda.Device().default_stream.handle, fake.last_launch().stream)
  end)
end)

describe("#device bench and tune", function()
  local function streams_used(options)
    local used = {}
    local function work(stream)
      used[stream.handle], used[core.current_stream().handle] = true, true
      idle()(ONE)
    end
    cuda.bench(work, options)
    cuda.tune({ 1 }, function(_, stream)
      work(stream)
    end, options)
    return used
  end

  it("make their stream current", function()
    local stream = cuda.Stream()
    assert.same({ [stream.handle] = true }, streams_used { stream = stream, runs = 2 })
    assert_default()
  end)

  it("default to the current stream", function()
    local stream = cuda.Stream()
    assert.same({ [stream.handle] = true }, stream:run(streams_used, { runs = 2 }))
  end)
end)
