--- The record of one call of a fused function.
---
--- Only its arrays and the nodes that read it keep a node alive, so the collector takes what a long
--- loop leaves behind, and the inputs with it.
local compute = require "cuda.math.fusion.compute"
local core = require "cuda.core"
local inputs = require "cuda.math.fusion.inputs"

---@class cuda.fusion.Tape
---@field first_number integer no node of its own has a lower one
---@field launches cuda.fusion.Launches
---@field device cuda.Device? that of its first operation
---@field stream cuda.Stream? likewise

--- A step on some operands: nodes, inputs and numbers. Once it is computed, it is itself an input.
---@class cuda.fusion.Node: cuda.fusion.Input
---@field step cuda.fusion.Step?
---@field number integer
---@field size integer at least that of all the pending work behind it
---@field own cuda.Array? the array that its operation gave
---@field views table<cuda.Array, true>? set by the core
---@field is_read boolean by another node
---@field was_computed boolean? on the way to another, and not stored
---@field [integer] any

local tape = {}

local node_of, fits, hold = core.node_of, core.fits, inputs.hold

local nodes, last_number = compute.nodes, 0

---@param node cuda.fusion.Node
---@param seen table<cuda.fusion.Node, true>
---@return integer
local function exact_size(node, seen)
  local step = assert(node.step)
  local size = step.size
  for i, operand in ipairs(step.operands) do
    local source = operand.strides and node[i]
    if source and source.step and not seen[source] then
      seen[source] = true
      size = size + exact_size(source, seen)
    end
  end
  return size
end

local TOO_LONG = ("a kernel takes at most %d operations"):format(compute.MOST_OPERATIONS)

--- Computes the node's operands if it would make too large a kernel.
---@param node cuda.fusion.Node
local function limit_size(node)
  local step, pending = assert(node.step), {}
  node.size = exact_size(node, {})
  for i, operand in ipairs(node.size > compute.MOST_OPERATIONS and step.operands or {}) do
    pending[#pending + 1] = operand.strides and node[i].step and node[i] or nil
  end
  if pending[1] then
    compute.midway(pending, TOO_LONG)
    node.size = step.size
  end
end

---@param own cuda.fusion.Tape
---@param array cuda.Array
---@param operand cuda.fusion.Operand
---@return cuda.fusion.Input
local function source_of(own, array, operand)
  local node = node_of(array)
  if node and node.tape == own and node.step and node.step.key == operand.key then
    node.is_read = true
    return node
  elseif node then
    local is_own = node.tape == own
    compute.midway(
      { node },
      is_own and "a view of a result is read" or "another call reads a result"
    )
  end
  return hold(own, array)
end

---@param step cuda.fusion.Step
---@param device cuda.Device
---@param ... any the operands
---@return cuda.Array? # nil if the operation must run now
function tape.record(step, device, ...)
  local own = core.tape() --[[@as cuda.fusion.Tape]]
  if not own.device then
    own.device, own.stream = device, core.current_stream()
  elseif own.device ~= device then
    return nil
  end
  local operands, size = step.operands, step.size
  local node = { step = step, tape = own, number = 0, size = 0, own = false, is_read = false, ... }
  for i = 1, #operands do
    local operand, value = operands[i], node[i]
    if operand.strides then
      node[i] = source_of(own, value, operand)
      size = size + node[i].size
    elseif not fits(operand.dtype, value) then
      return nil
    elseif type(value) == "table" then -- a complex number, which the caller may change
      node[i] = { re = value.re, im = value.im }
    end
  end
  node.size = size
  if size > compute.MOST_OPERATIONS then
    limit_size(node)
  end
  local number = last_number + 1
  last_number, node.number, nodes[number] = number, number, node
  local array = step.make(node, number)
  node.own = array
  return array
end

local Release = {
  --- A node that is left can never be computed.
  ---@param self { [1]: cuda.fusion.Tape }
  __close = function(self)
    local own = self[1]
    for number = own.first_number, last_number do
      local node = nodes[number]
      if node and node.tape == own then
        nodes[number], node.step = nil, nil
      end
    end
    inputs.release("tape", own)
  end,
}

local Tape = {
  --- The scope has ended, so the arrays that are still open are the function's results.
  ---@param own cuda.fusion.Tape
  __close = function(own)
    core.swap_tape(nil)
    local _ <close> = setmetatable({ own }, Release)
    local results = {}
    for number = own.first_number, last_number do
      local node = nodes[number]
      if node and node.tape == own and compute.open_array(node) then
        results[#results + 1] = node
      end
    end
    if results[1] then
      compute.finally(results)
    end
  end,
}

--- Makes it the running coroutine's, until it is closed.
---@return cuda.fusion.Tape
function tape.open()
  local own = { first_number = last_number + 1, launches = {}, device = false, stream = false }
  core.swap_tape(setmetatable(own, Tape))
  return own
end

return tape
