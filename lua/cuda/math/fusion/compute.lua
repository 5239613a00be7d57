--- Gives pending nodes their values. The kernels for that are found by the structure of the work,
--- which leaves out the arrays and the numbers.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local inputs = require "cuda.math.fusion.inputs"
local partition = require "cuda.math.fusion.partition"
local report = require "cuda.math.fusion.report"

--- A visit to the nodes and inputs behind some results, each after its operands.
---@class cuda.fusion.Walk
---@field [integer] cuda.fusion.Node by its slot
---@field slots table<cuda.fusion.Node, integer>
---@field stored table<integer, true>
---@field branch table where it has come to in the tree of structures
---@field is_midway boolean

local compute = { MOST_OPERATIONS = partition.MOST_OPERATIONS }

--- The pending ones, by number.
---@type table<integer, cuda.fusion.Node>
compute.nodes = setmetatable(core.pending_nodes, { __mode = "v" })

local MOST_BRANCHES = 1 << 16

--- A path spells a structure in postfix: `false` is an input, a step makes a node, an integer names
--- one by its slot, and `true` stores the last one named. Its end has the `kernels`.
local structures, branch_count = {}, 0

local node_of, nodes = core.node_of, compute.nodes

---@param walk cuda.fusion.Walk
---@param word any
local function spell(walk, word)
  local next_branch = walk.branch[word]
  if not next_branch then
    next_branch, branch_count = {}, branch_count + 1
    walk.branch[word] = next_branch
  end
  walk.branch = next_branch
end

---@param walk cuda.fusion.Walk
---@param node cuda.fusion.Node
---@param stores boolean?
local function visit(walk, node, stores)
  local slot, step = walk.slots[node], node.step
  if not slot then
    local operands = step and step.operands --[[@as cuda.fusion.Operand[] ]]
    for i = 1, step and #operands or 0 do
      if operands[i].strides then
        -- What is needed a second time is stored, or a loop would go ever further back for it.
        local source = node[i]
        visit(
          walk,
          source,
          walk.is_midway and source.step and source.was_computed and not node.was_computed
        )
      end
    end
    spell(walk, step or false)
    slot = #walk + 1
    walk[slot], walk.slots[node] = node, slot
  end
  spell(walk, slot)
  if stores then
    spell(walk, true)
    walk.stored[slot] = true
  end
end

--- One of the node's arrays that is open and pending.
---@param node cuda.fusion.Node
---@return cuda.Array?
function compute.open_array(node)
  if node.own and node_of(node.own) then
    return node.own
  end
  for view in next, node.views or {} do
    if node_of(view) then
      return view
    end
  end
  return nil
end

---@param node cuda.fusion.Node
---@param result cuda.Array
local function fulfil(node, result)
  local pending = compute.open_array(node)
  if pending then
    core.fulfil(pending, result)
  end
  if node.is_read then
    inputs.attach(node, result)
  end
  result:close()
  for i = #node, 1, -1 do
    node[i] = nil
  end
  nodes[node.number], node.step, node.own, node.views, node.size = nil, nil, nil, nil, 0
end

---@param merged cuda.fusion.Kernel
---@param walk cuda.fusion.Walk
local function launch(merged, walk)
  local arguments, makers, places = {}, merged.makers, merged.places
  for i = 1, #makers do
    arguments[i] = makers[i]()
  end
  for i = 1, #places do
    local place = places[i]
    arguments[#makers + i] = place.constant or walk[place.slot][place.field]
  end
  merged.kernel(merged.config, merged.layout, table.unpack(arguments, 1, #makers + #places))
  for i = 1, #makers do
    fulfil(walk[merged.slots[i]], arguments[i])
  end
end

---@param results cuda.fusion.Node[] of one tape
---@param reason string? none when the function has returned
---@param place string?
local function run(results, reason, place)
  if branch_count > MOST_BRANCHES then
    structures, branch_count = {}, 0
  end
  local own = results[1].tape
  local walk = { slots = {}, stored = {}, branch = structures, is_midway = reason ~= nil }
  for i = 1, #results do
    visit(walk, results[i], true)
  end
  local branch = walk.branch
  branch.kernels = branch.kernels or partition.kernels(walk, assert(own.device))
  for _, merged in ipairs(branch.kernels) do
    launch(merged, walk)
    report.note(own.launches, merged.account, reason, place)
  end
  for slot = 1, reason and #walk or 0 do
    walk[slot].was_computed = true
  end
end

---@param results cuda.fusion.Node[] of one tape, whose function has yet to return
---@param reason string
function compute.midway(results, reason)
  if not results[1].step then
    errors.raise "this cuda.Array has no values, as the fused function that made it failed"
  end
  assert(results[1].tape.stream):run(run, results, reason, core.caller(1))
end

--- When the function returns, in its own coroutine.
---@param results cuda.fusion.Node[]
function compute.finally(results)
  local stream = assert(results[1].tape.stream)
  if stream == core.current_stream() then
    return run(results)
  end
  stream:run(run, results)
end

return compute
