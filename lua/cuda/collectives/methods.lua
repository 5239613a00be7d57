--- The methods of a Communicator. The core checks the arrays, and queues the usual case by itself.
local Batch = require "cuda.collectives.batch"
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"

local running, try_collective = coroutine.running, core.try_collective

local methods = {}

local check_array = check.object "Array"

--- The group that each coroutine is in.
---@type table<thread, cuda.collectives.Batch>
local groups = setmetatable({}, { __mode = "k" })

---@type cuda.Check
local function checked_by_core(value)
  return value
end

local OPERATORS = { sum = true, prod = true, min = true, max = true, mean = true }
local check_op = check.name(OPERATORS)

local OPTIONS = {
  all_reduce = { op = check_op, out = check_array },
  reduce = { op = check_op, out = check_array, root = checked_by_core },
  reduce_scatter = { op = check_op, out = check_array },
  broadcast = { root = checked_by_core },
  all_gather = { out = check_array },
}
local NO_OPTIONS = {}

--- As check.options, but in the usual case it makes no table and no string.
---@param name string
---@param options any
---@return table
local function options_of(name, options)
  if options == nil then
    return NO_OPTIONS
  end
  local schema = OPTIONS[name]
  if type(options) ~= "table" or getmetatable(options) then
    return check.options(options, name, schema)
  end
  for key, value in next, options do
    local is_wrong = key == "op" and not OPERATORS[value]
      or key == "out" and getmetatable(value) ~= "cuda.Array"
    if is_wrong or not (schema[key] and value) then
      return check.options(options, name, schema)
    end
  end
  return options
end

---@param world cuda.Communicator
---@param name string
---@param source cuda.Array
---@param target cuda.Array
---@param op string?
---@param peer integer?
---@return cuda.Array target
local function submit(world, name, source, target, op, peer)
  local group = groups[running()]
  if group then
    group:add(world, name, source, target, op, peer)
  elseif not try_collective(world, name, source, target, op, peer) then
    local batch <close> = Batch.new()
    batch:add(world, name, source, target, op, peer)
    batch:run(name)
  end
  return target
end

--- The result of gathering or scattering, which joins or splits the first axis.
---@param world cuda.Communicator
---@param name string
---@param array cuda.Array
---@return cuda.Array
local function new_result(world, name, array)
  local size, shape = world.size, { table.unpack(check_array(array, name).shape) }
  local rows = shape[1] or 1
  if groups[running()] then
    errors.raise("%s: give `out` in a group, where a result has no values until the end", name)
  elseif name == "reduce_scatter" and rows % size ~= 0 then
    errors.raise("%s: a first axis of %d cannot be split among %d ranks", name, rows, size)
  elseif name == "all_gather" and rows > math.maxinteger // size then
    errors.raise("%s: a first axis of %d x %d is too long", name, size, rows)
  end
  shape[1] = name == "all_gather" and rows * size or rows // size
  local options = { shape = shape, zeroed = false }
  if core.Device() == world.device then
    return core.device_array(array.dtype, options)
  end
  return Batch.stream_for(world):run(core.device_array, array.dtype, options)
end

function methods.all_reduce(world, array, given)
  local options = options_of("all_reduce", given)
  return submit(world, "all_reduce", array, options.out or array, options.op)
end

function methods.reduce(world, array, given)
  local options = options_of("reduce", given)
  local root = options.root == nil and 0 or options.root
  local result = submit(world, "reduce", array, options.out or array, options.op, root)
  return world.rank == root and result or nil
end

function methods.broadcast(world, array, given)
  local root = options_of("broadcast", given).root
  return submit(world, "broadcast", array, array, nil, root == nil and 0 or root)
end

for _, name in ipairs { "all_gather", "reduce_scatter" } do
  methods[name] = function(world, array, given)
    local options = options_of(name, given)
    return submit(world, name, array, options.out or new_result(world, name, array), options.op)
  end
end

function methods.send(world, array, rank)
  submit(world, "send", array, array, nil, rank)
end

function methods.recv(world, array, rank)
  return submit(world, "recv", array, array, nil, rank)
end

-- Closing, unlike pcall, leaves an error's traceback whole.
local Level = {
  __close = function(level)
    groups[level.coroutine] = level.outer
    local calls = level.batch.calls
    for i = #calls, level.kept + 1, -1 do
      calls[i] = nil
    end
  end,
}

--- Only once the body has returned do its calls count. Those of an inner group join the outer's.
---@param level table
---@param ... any the body's results
---@return any ...
local function end_group(level, ...)
  level.kept = #level.batch.calls
  if not level.outer then
    groups[level.coroutine] = nil
    level.batch:run "group"
  end
  return ...
end

function methods.group(world, body, ...)
  if world.closed then
    errors.raise "this cuda.Communicator is closed"
  end
  check.callable(body, "group")
  local coroutine = running()
  local outer = groups[coroutine]
  local own <close> = not outer and Batch.new() or nil
  local batch = outer or own --[[@as cuda.collectives.Batch]]
  local level <close> = setmetatable(
    { coroutine = coroutine, outer = outer, batch = batch, kept = #batch.calls },
    Level
  )
  groups[coroutine] = batch
  return end_group(level, body(...))
end

--- A rank that aborts can end its peers' collectives with garbage. It never starts a second round
--- after that, so the second proves that all earlier work was sound on every rank.
local BARRIER_ROUNDS = 2

function methods.barrier(world)
  if groups[running()] or core.capture_number() ~= 0 then
    errors.raise "barrier: it waits, and so cannot be in a group or a graph capture"
  elseif core.ranks_in_process(world) > 1 then
    errors.raise "barrier: this process has all the ranks: wait for each with device:sync()"
  end
  local stream = Batch.stream_for(world)
  local token <close> = stream:run(core.device_array, "int32", 1)
  for _ = 1, BARRIER_ROUNDS do
    try_collective(world, "all_reduce", token, token)
    stream:sync()
  end
end

return methods
