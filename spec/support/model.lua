-- Random sequences of operations on several streams, checked against plain Lua tables.
local cuda = require "cuda"
local support = require "spec.support"

local KINDS = { "host", "pinned", "pinned", "device", "device", "managed" }

local function pick(list)
  return list[math.random(math.max(1, #list))]
end

local function take(list)
  return list[1] and table.remove(list, math.random(#list))
end

local function random_values(length)
  local values = {}
  for i = 1, length do
    values[i] = math.random(math.mininteger, math.maxinteger)
  end
  return values
end

-- A view is { array, memory, first, length }; a memory is { values, the event after its last work }.
local function modelled(view)
  return table.move(view.memory.values, view.first, view.first + view.length - 1, 1, {})
end

local function store(view, values)
  table.move(values, 1, view.length, view.first, view.memory.values)
end

local function part_of(view, length)
  local skip = math.random(0, view.length - length)
  return {
    array = view.array:slice(skip + 1, skip + length),
    memory = view.memory,
    first = view.first + skip,
    length = length,
  }
end

-- Order between streams is the user's job, and a closed stream's work can be followed only by event.
local function order(stream, ...)
  for _, view in ipairs { ... } do
    if view.memory.event then
      stream:wait(view.memory.event)
    end
  end
end

local function note(stream, ...)
  local event = stream:record()
  for _, view in ipairs { ... } do
    view.memory.event = event
  end
end

-- A transfer of a random kind between two views: what it does, and what that does to the model.
local function random_transfer(world, on_gpu_only)
  local target, source = pick(world.views), pick(world.views)
  local on_gpu = target and target.array.kind ~= "host" and source.array.kind ~= "host"
  if not target or on_gpu_only and (not on_gpu or target.memory == source.memory) then
    return nil
  end
  local length = math.random(2) == 1 and math.min(target.length, source.length)
    or math.random(0, math.min(target.length, source.length))
  target, source = part_of(target, length), part_of(source, length)
  -- The copying kernel, unlike copy_from, races with itself where its arguments overlap.
  local can_launch = on_gpu
    and (target.memory ~= source.memory or math.abs(target.first - source.first) >= length)
  local way, value = pick { "copy", "fill", can_launch and "launch" or "copy" }, math.random(0)
  return {
    views = { target, source },
    needs_stream = way == "launch",
    submit = function(stream)
      if way == "launch" then
        support.slow_copy(target.array, source.array, stream, 0.2)
      elseif way == "copy" then
        target.array:copy_from(source.array, stream)
      else
        target.array:fill(value, stream)
      end
    end,
    apply = function()
      local values = modelled(source)
      for i = 1, way == "fill" and length or 0 do
        values[i] = value
      end
      store(target, values)
    end,
  }
end

local STEPS = {}

function STEPS.allocate(world)
  local length, new = math.random(1, 70), cuda[pick(KINDS) .. "_array"]
  local values, zeroed = random_values(length), math.random(2) == 1
  local array = new("int64", zeroed and length or values)
  for i = 1, zeroed and length or 0 do
    values[i] = 0
  end
  table.insert(
    world.views,
    { array = array, memory = { values = values }, first = 1, length = length }
  )
end

local function adopt(world, array, values)
  local view = { array = array, memory = { values = values }, first = 1, length = #values }
  table.insert(world.views, view)
  return view
end

local function repeated(value, length)
  local values = {}
  for i = 1, length do
    values[i] = value
  end
  return values
end

local function pick_on_gpu(world)
  local view = pick(world.views)
  return view and view.array.kind ~= "host" and view or nil
end

-- Passes `source` through temporaries on the current stream. Returns a new array: the source's
-- first `length` values, then zeros.
local function through_temporaries(source, length)
  local latest = source.array
  for _ = 1, math.random(3) do
    local copy = cuda.device_array("int64", { shape = source.length, zeroed = math.random(3) == 1 })
    support.slow_copy(copy, latest, nil, 0.2)
    if latest ~= source.array and math.random(2) == 1 then
      latest:close()
    end
    latest = copy
  end
  local result = cuda.device_array("int64", source.length + 1)
  support.slow_copy(result:slice(1, length), latest:slice(1, length), nil, 0.2)
  return result
end

local function padded(source, length)
  return table.move(modelled(source), 1, length, 1, repeated(0, source.length + 1))
end

function STEPS.compute(world)
  local source, stream = pick_on_gpu(world), pick(world.streams)
  if source then
    local length = math.random(0, source.length)
    order(stream, source)
    local result = stream:run(cuda.scope, through_temporaries, source, length)
    note(stream, source, adopt(world, result, padded(source, length)))
  end
end

-- With no event between them, two streams each write their own part of a new array.
function STEPS.share_new_array(world)
  local length, zeroed = math.random(3, 70), math.random(2) == 1
  local view = adopt(
    world,
    cuda.device_array("int64", { shape = length, zeroed = zeroed }),
    repeated(0, length)
  )
  local first, second, value = pick(world.streams), pick(world.streams), math.random(0)
  view.array:slice(1, 1):fill(value, first)
  view.array:slice(2, zeroed and 2 or length):fill(0, second)
  view.memory.values[1] = value
  first:wait(second)
  note(first, view)
end

function STEPS.view(world)
  local view = pick(world.views)
  world.views[#world.views + 1] = view and part_of(view, math.random(0, view.length))
end

function STEPS.transfer(world)
  local transfer = random_transfer(world)
  local stream = transfer and (transfer.needs_stream or math.random(4) > 1) and pick(world.streams)
    or nil
  if stream then
    order(stream, table.unpack(transfer.views))
    transfer.submit(stream)
    note(stream, table.unpack(transfer.views))
  elseif transfer then
    transfer.submit(nil)
  end
  return transfer and transfer.apply()
end

function STEPS.write(world)
  local view = pick(world.views)
  local values, stream =
    view and random_values(view.length), math.random(2) == 1 and pick(world.streams) or nil
  if view and stream then
    order(stream, view)
    view.array:copy_from(values, stream)
    note(stream, view)
  elseif view then
    view.array:copy_from(values)
  end
  return view and store(view, values)
end

function STEPS.read(world)
  local view = pick(world.views)
  if view and table.concat(view.array:to_table(), " ") ~= table.concat(modelled(view), " ") then
    error(("expected %s, got %s"):format(table.concat(modelled(view), " "), view.array))
  end
  world.reads = world.reads + (view and 1 or 0)
end

function STEPS.capture(world)
  local transfers = {}
  for _ = 1, 6 do
    transfers[#transfers + 1] = random_transfer(world, true)
  end
  local graph = pick(world.streams):capture(function()
    for _, transfer in ipairs(transfers) do
      transfer.submit(nil)
      transfer.views[1].array:close()
      transfer.views[2].array = nil
      collectgarbage "step"
    end
  end)
  table.insert(world.graphs, { graph = graph, transfers = transfers })
end

function STEPS.capture_computation(world)
  local source, origin, side = pick_on_gpu(world), pick(world.streams), pick(world.streams)
  if not source then
    return
  end
  local length, result = math.random(0, source.length), nil
  local graph = origin:capture(function()
    cuda.scope(through_temporaries, source, length):close()
    side:wait(origin)
    result = side:run(cuda.scope, through_temporaries, source, length)
  end)
  local target = adopt(world, result, repeated(0, source.length + 1))
  local function apply()
    store(target, padded(source, length))
  end
  table.insert(
    world.graphs,
    { graph = graph, transfers = { { views = { target, source }, apply = apply } } }
  )
end

function STEPS.replay(world)
  local captured, stream = pick(world.graphs), pick(world.streams)
  for _, transfer in ipairs(captured and captured.transfers or {}) do
    order(stream, table.unpack(transfer.views))
  end
  if captured then
    captured.graph:launch(stream)
  end
  for _, transfer in ipairs(captured and captured.transfers or {}) do
    note(stream, table.unpack(transfer.views))
    transfer.apply()
  end
end

function STEPS.drop(world)
  local view = #world.views > 6 and take(world.views)
  local captured = #world.graphs > 2 and take(world.graphs)
  if math.random(2) == 1 then
    local _ <close> = view and view.array
    local _ <close> = captured and captured.graph
  end
end

function STEPS.replace_stream(world)
  local stream = take(world.streams)
  table.insert(world.streams, cuda.Stream())
  return math.random(2) == 1 and stream:close()
end

function STEPS.collect()
  collectgarbage()
end

local MIX = {
  "allocate",
  "allocate",
  "view",
  "transfer",
  "transfer",
  "transfer",
  "transfer",
  "write",
  "read",
  "read",
  "compute",
  "compute",
  "share_new_array",
  "capture",
  "capture_computation",
  "replay",
  "drop",
  "drop",
  "drop",
  "replay",
  "drop",
  "drop",
  "drop",
  "replace_stream",
}

local function new_world(seed)
  math.randomseed(seed)
  return {
    views = {},
    graphs = {},
    streams = { cuda.Stream(), cuda.Stream(), cuda.Stream() },
    reads = 0,
  }
end

local model = {}

-- Returns how many arrays were read back and found right.
function model.play(seed, count)
  local world = new_world(seed)
  for step = 1, count do
    STEPS[step % 97 == 0 and "collect" or pick(MIX)](world)
  end
  return world.reads
end

-- Makes what lasts as long as the state, and returns what the fake driver then holds.
function model.baseline()
  support.slow_copy(cuda.device_array("int8", 1), cuda.pinned_array("int8", 1))
  return support.settle()
end

return model
