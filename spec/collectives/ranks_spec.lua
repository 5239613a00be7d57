-- Several processes under mpirun, which share one card and talk over loopback.
local ranks = require "spec.support.ranks"
local support = require "spec.support"
local contains = support.contains

local function run(count, scenario)
  support.needs "nccl"
  local output = ranks.under_mpirun(count, { "spec/support/ranks/scenarios.lua", scenario })
  for rank = 0, count - 1 do
    contains(output, ("rank %d of %d made 0 mistakes"):format(rank, count))
  end
end

describe("#gpu ranks under mpirun", function()
  for count = 2, 3 do
    it(("get the right values when there are %d"):format(count), function()
      run(count, "values")
    end)
  end

  it("replay captured collectives between others", function()
    run(2, "graphs")
  end)

  it("replay them around a branch, in an inner graph, and after an update", function()
    run(2, "composed_graphs")
  end)

  it("make and close more communicators", function()
    run(2, "several_worlds")
  end)

  it("deliver a message that is sent as the script ends", function()
    run(2, "last_message")
  end)

  for count = 1, 3 do
    it(("spread heat as one rank does when there are %d"):format(count), function()
      support.needs "nccl"
      local sample = { "sample", "heat_ranks", "--size=50", "--steps=20", "--timeout=60" }
      local output = ranks.under_mpirun(count, { "lua/lua-cuda.lua", table.unpack(sample) })
      contains(output, "in a world of " .. count, "equals that of one rank alone", "Done")
    end)
  end
end)

describe("#gpu #alone a rank gets an error in time when another", function()
  it("never comes", function()
    support.needs "nccl"
    local source = [[
      local id = cuda.Communicator.unique_id()
      print(pcall(cuda.Communicator, { rank = 0, size = 2, id = id, timeout_seconds = 2 }))
      print(cuda.Communicator():all_reduce(cuda.device_array("int32", { 42 }))[1])]]
    local output = ranks.together(source, { ranks.ON_LOOPBACK })[1]
    contains(output, "rank 0 of 2 waited 2 s for the other ranks to come", "\n42\n")
  end)

  for title, scenario in pairs {
    ["is late for the first collective"] = "late_to_connect",
    ["is late for a later one"] = "late_to_work",
    ["is late for a graph's"] = "late_to_replay",
    ["is late while this one is in the driver"] = "late_while_in_driver",
  } do
    it(title, function()
      run(2, scenario)
    end)
  end
end)

describe("#fake ranks under mpirun", function()
  it("take their places and devices, and agree on an id, with nothing set", function()
    local source = [[
      local world = require("cuda").Communicator { timeout_seconds = 60 }
      local id = require("spec.support").hex(require("spec.support.fake_nccl").last_id())
      print(("%d of %d on %d: %s"):format(world.rank, world.size, world.device.ordinal, id))]]
    local output = ranks.under_mpirun(2, { "-e", source })
    local id = output:match "0 of 2 on 0: (%x+)"
    contains(output, "1 of 2 on 1: " .. tostring(id))
  end)
end)
