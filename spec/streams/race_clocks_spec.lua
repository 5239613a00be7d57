-- The order that the check for races works out among many streams, and what that costs.
local cuda = require "cuda"
local support = require "spec.support"
local check_races = require("cuda.testing").check_races

describe("#fake the check for races", function()
  -- The model gives each stream, and the host, the set of all steps that it follows.
  local function play(seed)
    math.randomseed(seed)
    local streams, follows, host, arrays, uses, outcomes = {}, {}, {}, {}, {}, {}
    local sink = support.ints("device", { 0 }):unsynchronized()
    local function join(set, other)
      for step in pairs(other) do
        set[step] = true
      end
    end
    for i = 1, 6 do
      streams[i], follows[i] = cuda.Stream(), {}
      arrays[i], uses[i] = support.ints("device", { 0 }), {}
    end
    for step = 1, 600 do
      local own, other, action = math.random(#streams), math.random(#streams), math.random(20)
      if action <= 8 then
        streams[own]:wait(streams[other])
        join(follows[own], follows[other])
      elseif action == 9 then
        streams[own]:sync()
        join(host, follows[own])
      elseif action <= 11 then
        streams[own]:close()
        streams[own], follows[own] = cuda.Stream(), {}
      else
        local array, writes, is_ordered = arrays[other], action <= 14, true
        for earlier, wrote in pairs(uses[other]) do
          if (writes or wrote) and not (follows[own][earlier] or host[earlier]) then
            is_ordered = false
          end
        end
        local ok = pcall(function()
          return writes and array:fill(step, streams[own]) or sink:copy_from(array, streams[own])
        end)
        assert.equal(is_ordered, ok, ("seed %d, step %d"):format(seed, step))
        outcomes[ok] = true
        if ok then
          uses[other][step], follows[own][step] = writes, true
        elseif math.random(3) == 1 then -- or an array whose user is gone would race for good
          arrays[other], uses[other] = support.ints("device", { 0 }), {}
        end
      end
    end
    return outcomes
  end

  it("agrees with a model, as streams wait, end and are replaced at random", function()
    for seed = 1, 10 do
      assert.same({ [true] = true, [false] = true }, check_races(play, seed))
    end
  end)

  it("remembers each of many readers, however far back", function()
    check_races(function()
      local source, sink = support.ints("device", { 0 }), support.ints("device", { 0 })
      local forgotten, writer = cuda.Stream(), cuda.Stream()
      sink:unsynchronized():copy_from(source, forgotten)
      for _ = 1, 100 do
        local side <close> = cuda.Stream()
        sink:unsynchronized():copy_from(source, side)
        writer:wait(side)
      end
      support.refuses("a race between streams", source.fill, source, 1, writer)
      writer:wait(forgotten)
      source:fill(1, writer)
    end)
  end)

  for name, round in pairs {
    ["the host waits for each"] = function(side, _, shared)
      shared:fill(1, side)
      side:sync()
    end,
    ["each takes its turn at one array"] = function(side, main, shared)
      side:wait(main)
      shared:fill(1, side)
      main:wait(side)
    end,
    ["all read one array side by side"] = function(side, main, shared, own)
      own:copy_from(shared, side)
      main:wait(side)
    end,
    ["one stream gathers their results"] = function(side, main, shared, own)
      own:fill(1, side)
      main:wait(side)
      shared:copy_from(own, main)
    end,
  } do
    it("costs as much for each of many short-lived streams as of few, if " .. name, function()
      local function seconds_for_each(count)
        local main, shared, arrays = cuda.Stream(), support.ints("device", { 0 }), {}
        for i = 1, count do
          arrays[i] = support.ints("device", { 0 })
        end
        local start = os.clock()
        for _, own in ipairs(arrays) do
          local side <close> = cuda.Stream()
          round(side, main, shared, own)
        end
        cuda.Device():sync()
        return (os.clock() - start) / count
      end
      local few, many = check_races(seconds_for_each, 500), check_races(seconds_for_each, 12000)
      assert.is_true(many < 4 * few, many .. " against " .. few)
    end)
  end
end)
