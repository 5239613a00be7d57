--- Finds the range of every integer, and drops the checks that those ranges prove. The emitter also
--- uses them to pick 32-bit arithmetic and plain division.
---
--- A condition tells something in the blocks that cannot be reached without passing it. So the walk
--- follows the tree of dominators, and forgets each fact on its way back up.
local core = require "cuda.core"
local dominators = require "cuda.translator.dominators"
local intervals = require "cuda.translator.intervals"
local ir = require "cuda.translator.ir"

local ANY, meet = intervals.ANY, intervals.meet

local ranges = {}

--- How often a loop may move a phi's bounds before they are given up.
local PATIENCE = 3

--- The first passes skip an edge that the ranges rule out. But the way out of `while i < 100` stays
--- ruled out for some passes, and a row of such loops would add those up. So later ones skip none.
local CAREFUL_PASSES = 16

--- How far a condition is followed into the `not`s and selects that it is made of. A long chain of
--- them, as from toggling a flag, would otherwise be walked again at every link.
local MOST_LINKS = 8

---@class cuda.RangeWalk
---@field facts table<cuda.Node, cuda.Range|boolean> what is known here, beyond a node's own range
---@field computed table<string, cuda.Node> the last node on the way here with each formula
---@field undo { map: table, key: any, value: any }[]
---@field children table<cuda.Block, cuda.Block[]>
---@field incoming table<cuda.Block, cuda.Edge[]>
---@field reached table<cuda.Block, true>
---@field extents table<cuda.Node, true> of the arguments
---@field changed boolean
---@field passes integer
local Walk = {}
Walk.__index = Walk

---@param node cuda.Node
---@return cuda.Range
function Walk:range(node)
  if node.type ~= "integer" then
    return ANY
  elseif node.op == "constant" then
    return { low = node.value, high = node.value }
  end
  return self.facts[node] --[[@as cuda.Range]] or node.range or ANY
end

--- Sets a key until the walk comes back up.
---@param map table
---@param key any
---@param value any
function Walk:set(map, key, value)
  self.undo[#self.undo + 1] = { map = map, key = key, value = map[key] }
  map[key] = value
end

---@param depth integer
function Walk:forget(depth)
  for i = #self.undo, depth + 1, -1 do
    local step = table.remove(self.undo, i)
    step.map[step.key] = step.value
  end
end

---@param node cuda.Node
---@param fact cuda.Range|boolean
function Walk:learn(node, fact)
  local is_empty = type(fact) == "table" and fact.low > fact.high -- in code that never runs
  if node.op ~= "constant" and not is_empty then
    self:set(self.facts, node, fact)
  end
end

--- Learns that a + gap <= b.
---@param a cuda.Node
---@param b cuda.Node
---@param gap integer 0 or 1
function Walk:learn_order(a, b, gap)
  local lower, upper = self:range(a), self:range(b)
  self:learn(a, meet(lower, intervals.up_to(upper, -gap)))
  self:learn(b, meet(upper, intervals.down_to(lower, gap)))
  if lower.low >= 0 and lower.low <= intervals.MOST_OFFSET then
    for extent, offset in pairs(upper.under or {}) do -- 1 <= #a - 1 shows that 2 <= #a
      self:learn(
        extent,
        meet(self:range(extent), { low = lower.low + gap - offset, high = ANY.high })
      )
    end
  end
end

--- Whether a + gap <= b for sure.
---@param a cuda.Node
---@param b cuda.Node
---@param gap integer 0 or 1
---@return boolean
function Walk:is_ordered(a, b, gap)
  local lower, upper = self:range(a), self:range(b)
  local offset = lower.under and lower.under[b]
  return lower.high < upper.low
    or gap == 0 and lower.high == upper.low
    or offset ~= nil and offset <= -gap
end

---@param node cuda.Node
---@return boolean
local function compares_integers(node)
  return node[2] ~= nil and node[1].type == "integer" and node[2].type == "integer"
end

local GAPS = { less = 1, at_most = 0 }

---@param condition cuda.Node
---@param links integer? how many have been followed
---@return boolean? # nil when it could be either
function Walk:outcome(condition, links)
  local op, a, b = condition.op, condition[1], condition[2]
  links = (links or 0) + 1
  if op == "constant" then
    return condition.value
  elseif self.facts[condition] ~= nil then
    return self.facts[condition] --[[@as boolean]]
  elseif (op == "not" or op == "select") and links <= MOST_LINKS then
    local first = self:outcome(a, links)
    if first == nil then
      return nil
    elseif op == "not" then
      return not first
    end
    return self:outcome(first and b or condition[3], links)
  elseif not compares_integers(condition) then
    return nil
  elseif op == "in_range" then
    return self:is_ordered(b, a, 0) and self:is_ordered(a, condition[3], 0) or nil
  elseif GAPS[op] and self:is_ordered(a, b, GAPS[op]) then
    return true
  elseif GAPS[op] and self:is_ordered(b, a, 1 - GAPS[op]) then
    return false
  elseif op == "equal" and (self:is_ordered(a, b, 1) or self:is_ordered(b, a, 1)) then
    return false
  end
  return nil
end

--- Learns that a ~= b, which matters when b is at an end of a's range.
---@param a cuda.Node
---@param b cuda.Node
function Walk:learn_difference(a, b)
  if self:is_ordered(a, b, 0) then
    self:learn_order(a, b, 1)
  elseif self:is_ordered(b, a, 0) then
    self:learn_order(b, a, 1)
  end
end

---@param condition cuda.Node
---@param holds boolean
---@param links integer? how many have been followed
function Walk:assume(condition, holds, links)
  local op, a, b = condition.op, condition[1], condition[2]
  links = (links or 0) + 1
  self:learn(condition, holds)
  if links > MOST_LINKS then
    return
  elseif op == "not" then
    self:assume(a, not holds, links)
  elseif op == "select" and self:outcome(a) ~= nil then
    self:assume(self:outcome(a) and b or condition[3], holds, links)
  elseif not compares_integers(condition) then
    return
  elseif op == "in_range" and holds then
    self:learn_order(b, a, 0)
    self:learn_order(a, condition[3], 0)
  elseif GAPS[op] and holds then
    self:learn_order(a, b, GAPS[op])
  elseif GAPS[op] then
    self:learn_order(b, a, 1 - GAPS[op])
  elseif op == "equal" and holds then
    self:learn_order(a, b, 0)
    self:learn_order(b, a, 0)
  elseif op == "equal" then
    self:learn_difference(a, b)
  end
end

---@param node cuda.Node an integer
---@return cuda.Range? # nil when it may wrap around, or nothing is known
local function own_range(node)
  local rule, operands = intervals.RULES[node.op], node.operand_ranges
  if node.bound then
    local range = rule(operands[1], operands[2], operands[3]) or ANY
    return meet(range, { low = -node.bound, high = node.bound })
  elseif rule then
    return rule(operands[1], operands[2], operands[3])
  elseif node.low then
    return { low = node.low, high = node.high, under = node.is_extent and { [node] = 0 } or nil }
  elseif node.dtype then
    return { low = core.dtypes[node.dtype].least, high = core.dtypes[node.dtype].most }
  elseif node.op == "pick" then
    local range = operands[2]
    for i = 3, #operands do
      range = intervals.join(range, operands[i])
    end
    return range
  end
end

--- In `if i + 1 <= #a then a[i + 1] = 0 end`, what is known of the first sum holds for the second.
---@param node cuda.Node an integer
function Walk:learn_from_twin(node)
  if not (intervals.RULES[node.op] or node.op == "register") then
    return
  end
  local words = { node.text or node.op }
  for i, operand in ipairs(node) do
    words[i + 1] = ir.reference(operand.first_twin or operand)
  end
  local formula = table.concat(words, " ")
  local twin = self.computed[formula]
  node.first_twin = twin and (twin.first_twin or twin)
  if twin then
    self:learn(node, meet(self:range(node), self:range(twin)))
  end
  self:set(self.computed, formula, node)
end

---@param node cuda.Node
function Walk:visit_node(node)
  node.operand_ranges = {}
  for i, operand in ipairs(node) do
    node.operand_ranges[i] = self:range(operand)
  end
  if node.op == "check" then
    node.is_proven = self:outcome(node[1]) == true
    self:assume(node[1], true)
  elseif node.type == "integer" then
    node.range, self.extents[node] = own_range(node), node.is_extent
    self:learn_from_twin(node)
  end
end

---@param edge cuda.Edge
function Walk:assume_taken(edge)
  local exit = edge.from.exit
  if exit.op == "branch" then
    self:assume(exit.node, exit[1] == edge)
  end
end

--- The range of a value that an edge gives to a phi. A constant also gets bounds in terms of extents:
--- once `for i = 1, #a` runs, its 1 is at most #a.
---@param node cuda.Node
---@return cuda.Range
function Walk:arriving_range(node)
  local range = self:range(node)
  if node.op == "constant" and range.low >= 0 and range.high <= intervals.MOST_OFFSET then
    for extent in pairs(self.extents) do
      local least = self:range(extent).low
      if least > 0 then
        range.under = range.under or {}
        range.under[extent] = range.high - least
      end
    end
  end
  return range
end

---@param edge cuda.Edge
function Walk:visit_edge(edge)
  local exit, depth = edge.from.exit, #self.undo
  local is_ruled_out = exit.op == "branch" and self:outcome(exit.node) == (exit[1] ~= edge)
  if is_ruled_out and self.passes <= CAREFUL_PASSES then
    return
  end
  self:assume_taken(edge)
  self.changed = self.changed or not self.reached[edge.to]
  self.reached[edge.to] = true
  local arriving = {}
  for i, move in ipairs(edge.moves) do
    arriving[i] = self:arriving_range(move.value)
  end
  for i, move in ipairs(edge.moves) do
    local phi, changed = move.phi, move.phi.range == nil
    if phi.type == "integer" then
      if changed then
        phi.range, phi.changes = arriving[i], 0
      else
        phi.range, changed = intervals.join(phi.range, arriving[i], phi.changes >= PATIENCE)
      end
      phi.changes = phi.changes + (changed and edge.to.id <= edge.from.id and 1 or 0)
      self.changed = self.changed or changed
    end
  end
  self:forget(depth)
end

---@param block cuda.Block
function Walk:visit(block)
  local incoming = self.incoming[block]
  if incoming[1] and not incoming[2] then
    self:assume_taken(incoming[1])
  end
  for _, node in ipairs(block.nodes) do
    self:visit_node(node)
  end
  for _, parameter in ipairs(block.exit.op == "region" and block.exit.node.parameters or {}) do
    self:visit_node(parameter)
  end
  for _, edge in ipairs(block.exit) do
    self:visit_edge(edge)
  end
end

--- The tree can be deeper than Lua's stack.
---@param root cuda.Block
function Walk:visit_tree(root)
  local pending = { { block = root, depth = 0 } }
  while pending[1] do
    local turn = table.remove(pending)
    self:forget(turn.depth)
    if turn.block == root or self.reached[turn.block] then
      self:visit(turn.block)
      local children = self.children[turn.block]
      for i = #children, 1, -1 do
        pending[#pending + 1] = { block = children[i], depth = #self.undo }
      end
    end
  end
end

---@param graph cuda.Ir
function ranges.find(graph)
  local incoming = dominators.incoming_edges(graph.blocks)
  local children = dominators.tree(graph.blocks, incoming)
  local walk = setmetatable({
    passes = 0,
    extents = {},
    facts = {},
    computed = {},
    undo = {},
    reached = {},
    children = children,
    incoming = incoming,
  }, Walk)
  repeat
    walk.changed, walk.passes = false, walk.passes + 1
    walk:visit_tree(graph.blocks[1])
  until not walk.changed
end

return ranges
