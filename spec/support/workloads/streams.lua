-- Workloads for order: streams, their confinement, graphs, event loops and collectives.
local cuda = require "cuda"
local graphs = require "spec.support.graphs"
local loops = require "spec.support.loops"
local support = require "spec.support"

local streams = {}

function streams.events(case)
  local first <close>, second = cuda.Stream { priority = -1 }, cuda.Stream()
  local source, middle = case:numbers("pinned", "int32"), cuda.device_array("int32", 4, case.width)
  local start, finish = first:record(), cuda.Event { timing = true }
  middle:copy_from(source, first)
  second:wait(first)
  local target = second:run(middle.clone, middle)
  second:record(finish)
  case:expect(true, finish:sync(60) and finish:done() and finish - start >= 0)
  case:expect(true, second:sync() and second:done())
  case:expect(source, target)
  start:close()
end

function streams.confined(case)
  local small <close> = cuda.Stream { multiprocessors = 8 }
  local first, rest = cuda.Stream.split({ 16, "rest" }, { priority = -1 })
  local source = case:numbers("device", "int32")
  for _, stream in ipairs { small, first, rest } do
    case:expect(source, stream:run(source.astype, source, "float32"))
  end
  if not case.is_disturbed then -- nothing could save a bare handle whose stream is closed
    local borrowed <close> = cuda.Stream.from_handle(small.handle)
    borrowed:sync()
  end
end

function streams.graph_updates(case)
  local stream <close> = cuda.Stream()
  local source, target = case:numbers("device", "int32", 4), cuda.device_array("int64", 4)
  local function copying(from)
    return function()
      target[{}] = cuda.device_array(from)
    end
  end
  local graph <close> = stream:capture(copying(source))
  graph:launch(stream)
  case:expect(source, target)
  graph:update(copying(support.ints("device", { 1, 2, 3, case.round })))
  local outer <close> = stream:capture(function()
    graph:launch()
  end)
  outer:launch()
  case:expect({ 1, 2, 3, case.round }, target)
  case:expect(true, graph:to_dot({ verbose = true }):find "digraph" ~= nil)
end

-- Explaining the refusal takes calls of its own to the driver.
function streams.refused_update(case)
  local source, target = case:numbers("device", "int32", 4), cuda.device_array("int32", 4)
  local graph <close> = graphs.capture(function()
    target:copy_from(source)
  end)
  local updated, problem = pcall(graph.update, graph, function()
    target:slice(1, 2):copy_from(source[{ { 1, -1, 2 } }])
  end)
  if not updated and not tostring(problem):find "capture a new graph" then
    error(problem, 0)
  end
  graph:launch()
  case:expect(updated and source[3] or source[2], target[2])
end

function streams.graph_loops(case)
  local steps = case.round % 4
  local flag, step = graphs.countdown(steps)
  local branch, side, rounds = support.ints("device", 1), cuda.Stream(), nil
  local graph <close> = graphs.capture(function(stream)
    side:wait(stream)
    cuda.run_if(flag, function()
      branch:fill(1, side)
    end, function()
      branch:fill(2)
    end)
    rounds = cuda.loop_while(flag, function()
      step()
    end, { max_rounds = 5, on_limit = "stop" })
  end)
  graph:launch()
  case:expect(steps, rounds[1])
  case:expect(steps > 0 and 1 or 2, branch[1])
end

local function serve_two(case, loop, await)
  local source = case:numbers("device", "int32")
  local function request()
    local stream <close> = cuda.Stream()
    local reply = cuda.pinned_array("int32", 4, case.width):copy_from(source, stream)
    await(reply)
    case:expect(source, reply)
  end
  loop.run(request, request)
end

function streams.luv(case)
  if case:has "luv" then
    serve_two(case, loops.luv(), require("cuda.luv").await)
  end
end

function streams.cqueues(case)
  if case:has "cqueues" then
    serve_two(case, loops.cqueues(), function(reply)
      local ready <close> = reply:ready()
      require("cqueues").poll(ready)
    end)
  end
end

function streams.descriptors(case)
  local ready <close> = cuda.device_array("int32", 4):fill(1, cuda.Stream()):ready()
  case:expect(true, ready:pollfd() > 2 and ready:events() == "r" and ready:timeout() == nil)
end

local function exchange(case, world)
  local a = case:numbers("host", "int32", 2, 4)
  local device, received = cuda.device_array(a), cuda.device_array("int32", 2, 4)
  case:expect(a, world:all_reduce(device, { op = "max" }))
  case:expect(a:transpose(), world:reduce(device:transpose(), { root = 0 }))
  case:expect(a, world:reduce_scatter(world:all_gather(world:broadcast(device))))
  world:group(function()
    world:send(device, 0)
    world:recv(received, 0)
  end)
  case:expect(a, received)
  world:barrier()
end

function streams.collectives(case)
  if case:has "nccl" then
    if not case.world or case.world.closed or case.world.failure then
      case.world = cuda.Communicator.for_devices { 0 }[1]
    end
    exchange(case, case.world)
  end
end

function streams.communicators(case)
  if case:has "nccl" then
    cuda.Communicator.for_devices({ 0 })[1]:close()
    local id = cuda.Communicator.unique_id()
    local world <close> = cuda.Communicator { rank = 0, size = 1, id = id, device = 0 }
    world:set_timeout(60)
    local a = support.ints("device", { case.round })
    local graph <close> = graphs.capture(function()
      world:all_reduce(a)
    end)
    graph:launch()
    case:expect({ case.round }, a)
  end
end

return streams
