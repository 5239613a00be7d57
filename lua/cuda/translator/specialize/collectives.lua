--- The functions of `cuda.gpu` by which threads meet: barriers, reductions and work queues.
local arrays = require "cuda.translator.specialize.arrays"
local ir = require "cuda.translator.ir"
local merging = require "cuda.translator.specialize.merging"
local operators = require "cuda.translator.specialize.operators"
local specialize = require "cuda.translator.specialize"
local values = require "cuda.translator.specialize.values"

local constant, arithmetic = ir.constant, operators.arithmetic

---@type table<string, cuda.Builtin>
local GPU = {}

local WARP_SIZE = 32

--- Whose threads take part in each.
local GROUPS = {
  shuffle = "warp",
  warp_reduce = "warp",
  sync = "block",
  block_reduce = "block",
  cluster_sync = "cluster",
  cluster_arrive = "cluster",
  cluster_wait = "cluster",
  cluster_reduce = "cluster",
  for_each_cluster = "cluster",
}

local ABSENT = "some threads of the %s ended without reaching this gpu.%s"
local OUT_OF_TURN = "gpu.%s is out of turn: each gpu.cluster_arrive needs its gpu.cluster_wait, "
  .. "with no other barrier of the cluster between them"

--- Its `messages` are those that lua::thread's function of the same name takes.
---@param graph cuda.Ir
---@param name string
---@param ... cuda.Node
---@return cuda.Node
local function collective(graph, name, ...)
  if graph.first_writable_slot > 0 then
    graph:refuse("a function that combines values cannot call gpu.%s", name)
  end
  local group, messages = GROUPS[name], {}
  messages[1] = name ~= "cluster_arrive" and ABSENT:format(group, name) or nil
  messages[#messages + 1] = group == "cluster" and OUT_OF_TURN:format(name) or nil
  return graph:add { op = "collective", callee = name, group = group, messages = messages, ... }
end

for _, name in ipairs { "sync", "cluster_sync", "cluster_arrive", "cluster_wait" } do
  GPU[name] = function(graph)
    collective(graph, name)
  end
end

--- A lane or a rank. It is checked even in an unchecked kernel, as a bad one could fault the device.
---@param graph cuda.Ir
---@param value cuda.Value?
---@param limit cuda.Node
---@param what string
---@param whole string
---@return cuda.Node # from 0
local function member_of(graph, value, limit, what, whole)
  local node =
    operators.integer(graph, operators.number(graph, value, ("use as a %s"):format(what)))
  local is_inside = graph:compute("in_range", "boolean", node, constant(1), limit)
  graph:check(
    is_inside,
    { what .. " ", node, (" is out of range for a %s of "):format(whole), limit }
  )
  return arithmetic(graph, "-", node, constant(1))
end

function GPU.peer(graph, array, rank)
  array = arrays.check(graph, array, "gpu.peer")
  if array.space ~= "shared" then
    graph:refuse("gpu.peer: expected an array from gpu.shared, got %s", values.describe(array))
  end
  local block = member_of(graph, rank, constant(graph.blocks_in_cluster), "rank", "cluster")
  return arrays.moved(array, function(pointer)
    return graph:add { op = "peer", type = "pointer", dtype = array.dtype, pointer, block }
  end)
end

---@param graph cuda.Ir
---@param value cuda.Value?
---@param what string
---@return cuda.Node
local function scalar(graph, value, what)
  value = operators.use(graph, value, ("call gpu.%s with"):format(what))
  if value.kind ~= "scalar" then
    graph:refuse("gpu.%s: expected a number or a boolean, got %s", what, values.describe(value))
  end
  return value --[[@as cuda.Node]]
end

function GPU.lane(graph)
  local lane = graph:register("thread.lane()", 0, math.min(graph.threads_in_block, WARP_SIZE) - 1)
  return arithmetic(graph, "+", lane, constant(1))
end

function GPU.shuffle(graph, value, lane)
  local lanes = graph.threads_in_block % WARP_SIZE == 0 and constant(WARP_SIZE)
    or graph:register("thread.lanes()", 1, WARP_SIZE)
  local shared = scalar(graph, value, "shuffle")
  local node = collective(graph, "shuffle", shared, member_of(graph, lane, lanes, "lane", "warp"))
  node.type = shared.type
  return node
end

--- Makes `call` the current block's exit, and starts its region. Gives the edge that leads past it.
---@param graph cuda.Ir
---@param call cuda.Node
---@param types cuda.ScalarType[] of the region's parameters
---@return cuda.Edge
local function open_region(graph, call, types)
  table.remove(graph.block.nodes) -- the call, which was added last
  local exit = graph:leave("region", 2, call)
  graph.region, call.parameters = call, {}
  exit[1].to = graph:start_block()
  for i, as in ipairs(types) do
    call.parameters[i] = graph:add({ op = "parameter", type = as }, {})
  end
  return exit[2]
end

--- What is learned about a call's region outlasts the pass, as a loop's witnesses do.
---@param graph cuda.Ir
---@return table
local function notes_on_call(graph)
  local site, instruction = graph.frame.site, graph.frame.instruction
  site[instruction] = site[instruction] or {}
  site[instruction].region = site[instruction].region or {}
  return site[instruction].region
end

for _, name in ipairs { "warp_reduce", "block_reduce", "cluster_reduce" } do
  GPU[name] = function(graph, value, combine)
    local own, notes = scalar(graph, value, name), notes_on_call(graph)
    combine = operators.use(graph, combine, "call")
    if combine.kind ~= "closure" and type(combine.value) ~= "function" then
      graph:refuse(
        "gpu.%s takes one value and a function that combines two, such as math.max, got %s",
        name,
        values.describe(combine)
      )
    end
    local as = values.common_type(notes.type or own.type, own.type) or own.type
    local call = collective(graph, name, operators.convert(graph, own, as))
    local outer, registers = graph.region, graph.registers
    local past = open_region(graph, call, { as, as })
    graph.registers, graph.first_writable_slot =
      merging.copy(registers), specialize.past_frame(graph)
    local result = specialize.call(graph, combine, call.parameters)[1]
    if graph.block then
      result = scalar(graph, result, name .. "'s function's result")
      notes.type = values.common_type(as, result.type)
        or graph:refuse(
          "gpu.%s: the function gives %s for two of %s",
          name,
          values.describe(result),
          values.describe(own)
        )
      graph.must_repeat = graph.must_repeat or notes.type ~= as
      graph:leave("result", 0, notes.type == as and operators.convert(graph, result, as) or result)
    end
    graph.region, graph.registers, graph.first_writable_slot = outer, registers, 0
    past.to, call.type = graph:start_block(), as
    return call
  end
end

--- A loop whose head is outside the region, so that the body can assign to the kernel's locals.
function GPU.for_each_cluster(graph, queue, body)
  if not queue or queue.kind ~= "queue" then
    graph:refuse(
      "gpu.for_each_cluster: expected a cuda.WorkQueue argument, got %s",
      values.describe(queue or values.NIL)
    )
  elseif graph.takes_tiles or not specialize.is_unconditional(graph) then
    graph:refuse "gpu.for_each_cluster can be called once, and not in a loop or a condition"
  end
  local witnesses, arrival =
    notes_on_call(graph), { edge = graph:leave("jump", 1)[1], registers = graph.registers }
  local registers = merging.start(graph, { arrival }, witnesses)
  local head = { block = graph.block, registers = registers, witnesses = witnesses }
  local call = collective(graph, "for_each_cluster")
  local past = open_region(graph, call, { "integer", "integer", "integer" })
  for _, parameter in ipairs(call.parameters) do
    parameter.low, parameter.high = 1, 0x7fffffff
  end
  call.queue, graph.takes_tiles, graph.registers = queue.name, true, merging.copy(registers)
  specialize.call(graph, body, call.parameters)
  if graph.block then
    local edge = graph:leave("jump", 1)[1]
    edge.ends_region = true
    merging.close_loop(graph, head, { edge = edge, registers = graph.registers })
  end
  graph.region, graph.registers = nil, merging.copy(registers)
  past.to = graph:start_block()
end

return GPU
