local cuda = require "cuda"
local ranks = require "spec.support.ranks"
local support = require "spec.support"
local refuses = support.refuses

local IN_BODY = "the body of a loop or a branch cannot hold a collective"

describe("#device a captured collective", function()
  local world, stream, source, out, flag

  local function reduce()
    world:all_reduce(source, { out = out })
  end

  local function branch()
    cuda.run_if(flag, function()
      source:fill(5)
    end)
  end

  -- Only a test itself can be skipped, so this is no before_each.
  local function start()
    world, stream = ranks.alone(), cuda.Stream()
    source, out = support.ints("device", { 3 }), support.ints("device", { 0 })
    flag = support.ints("device", { 1 })
  end

  after_each(function()
    world = world and world:close()
    ranks.reset()
  end)

  it("can be updated, to other work too", function()
    start()
    local graph <close> = stream:capture(reduce)
    local other = support.ints("device", { 0 })
    graph:update(function()
      reduce()
      world:all_reduce(out, { out = other })
    end)
    graph:launch()
    assert.equal(3, other[1])
  end)

  it("#fake has an update instantiate again, from an inner graph too", function()
    start()
    local inner <close> = stream:capture(reduce)
    local function launch_inner()
      inner:launch()
    end
    for _, work in ipairs { reduce, launch_inner } do
      local graph <close> = stream:capture(work)
      local updates = support.fake.calls "cuGraphExecUpdate"
      graph:update(work)
      assert.equal(updates, support.fake.calls "cuGraphExecUpdate")
    end
  end)

  it("is refused in a body, however it comes there", function()
    start()
    local inner <close> = stream:capture(reduce)
    local graph <close> = stream:capture(function()
      cuda.run_if(flag, function()
        refuses("all_reduce: " .. IN_BODY, reduce)
        refuses("group: " .. IN_BODY, world.group, world, reduce)
        refuses(IN_BODY, inner.launch, inner)
        source:fill(5)
      end)
      reduce()
    end)
    refuses(IN_BODY, stream.capture, stream, function()
      cuda.loop_while(flag, reduce)
    end)
    assert.is_nil(world.failure)
    graph:launch()
    assert.equal(source[1], out[1])
  end)

  it("is refused where NCCL would not order it after an earlier one", function()
    start()
    local inner <close> = stream:capture(reduce)
    local across <close> = stream:capture(function()
      reduce()
      branch()
      refuses("a collective that is before a loop or a branch", reduce)
      inner:launch()
    end)
    local nested <close> = stream:capture(function()
      reduce()
      reduce()
      inner:launch()
      refuses("a collective that is in an inner graph", reduce)
      inner:launch()
    end)
    nested:launch()
    assert.equal(3, out[1])
    across:launch()
    assert.equal(source[1], out[1])
  end)
end)
