--- The translator's intermediate form: one typed function, with every call inlined.
---
--- It is in static single assignment, so a node is both an operation and its one value, and what is
--- known of a node holds wherever it is used. Only numbers, booleans and pointers are left: arrays,
--- tables and functions were taken apart on the way here.
---
--- A graph is a list of blocks, each after those that it cannot be reached without. A block has phis,
--- nodes and an exit. A phi is a variable that the edges into its block set, by their `moves`. An exit
--- may run a region: blocks that become a C++ lambda, such as the function given to block_reduce.
local errors = require "cuda.support.errors"

--- "number" is a float made only from Lua's own numbers. It is a double that gives way to float32.
---@alias cuda.ScalarType "boolean"|"integer"|"number"|"float32"|"float64"|"pointer"

---@class cuda.Node: cuda.Value
---@field kind "scalar"
---@field op string
---@field type cuda.ScalarType nil for a node that is only an effect
---@field id integer?
---@field value any of a constant
---@field name string? the Lua variable that first held it
---@field place cuda.SourceLine?
---@field range cuda.Range?
---@field mixed { is_integer: cuda.Node, integer: cuda.Node }? see specialize/mixed.lua
---@field bound integer? on the size of a sum or product, beyond what its operands show
---@field [integer] cuda.Node its operands
---@field [string] any

--- Lua-cuda's own functions have a `label`, which failures give in place of the file and line.
---@alias cuda.SourceLine { source: string, line: integer, label: string? }

---@class cuda.Edge
---@field from cuda.Block
---@field to cuda.Block
---@field moves { phi: cuda.Node, value: cuda.Node }[]
---@field ends_region boolean?

--- "jump" has one edge. "branch" has those for true and for false, and "region" those into and past
--- it. "result" ends a region with a value, "finish" ends the thread, and "never" follows a failure.
---@class cuda.Exit
---@field op "jump"|"branch"|"region"|"result"|"finish"|"never"
---@field node cuda.Node? the condition, the call that runs the region, or the result
---@field place cuda.SourceLine?
---@field [integer] cuda.Edge

---@class cuda.Block
---@field id integer
---@field phis cuda.Node[]
---@field nodes cuda.Node[]
---@field exit cuda.Exit
---@field region cuda.Node? the call whose region it is in
---@field may_spin boolean? it heads a loop that is no numeric `for`

--- A graph that is being built, with the block and the Lua line that new nodes go to.
---@class cuda.Ir
---@field blocks cuda.Block[]
---@field block cuda.Block? nil where the code cannot be reached
---@field region cuda.Node?
---@field place cuda.SourceLine
---@field node_count integer
---@field step_count integer
---@field launch cuda.Variant
---@field [string] any
local Graph = {}
Graph.__index = Graph

local ir = {}

--- Every call is inlined, so a short source can describe more than any compiler would finish.
ir.MOST_OPERATIONS = 200000

--- A launch says which of its integers, arrays and grid stay within this, as most do. The GPU is
--- twice as fast at 32-bit arithmetic, and the sum of two such numbers still fits it.
ir.SMALL = (1 << 30) - 1

---@param place cuda.SourceLine
---@return cuda.Ir
function ir.new_graph(place)
  local graph = setmetatable({ blocks = {}, node_count = 0, step_count = 0, place = place }, Graph)
  graph:start_block()
  return graph
end

---@param place cuda.SourceLine
---@return string
function ir.place_text(place)
  local name = place.source:match "^[@=](.*)"
    or ('[string "%s"]'):format(place.source:match("^[^\n]*"):sub(1, 30))
  return place.label or ("%s:%d"):format(name, place.line)
end

--- The mistake in a helper is often its caller's, such as a missing argument.
---@return string
function Graph:callers()
  local lines, last, frame = {}, ir.place_text(self.place), self.frame
  while frame and frame.parent do
    local line = ir.place_text(frame.called_at)
    lines[#lines + 1], last, frame = line ~= last and line or nil, line, frame.parent
  end
  return lines[1] and (" (called from %s)"):format(table.concat(lines, ", from ")) or ""
end

--- Ends the path. The refusal is raised only if it is still there when every loop's types are
--- known, since `local last` is nil on a first look at the loop that sets it.
---@param format string
---@param ... any
---@return any # never returns
function Graph:refuse(format, ...)
  self.refusal = self.refusal
    or { place = self.place, reason = format:format(...) .. self:callers() }
  error(self)
end

--- Raises a refusal at once.
---@param reason string
---@param place cuda.SourceLine?
---@return any # never returns
function Graph:give_up(reason, place)
  errors.raise_as(
    "compile",
    "cannot compile the kernel: %s: %s",
    ir.place_text(place or self.place),
    reason
  )
end

---@param count integer of nodes, or of the steps that were taken to make them
function Graph:limit_size(count)
  if count > ir.MOST_OPERATIONS then
    local reason =
      "the kernel has more than %d operations once its calls are inlined: repeat work with a loop"
    self:give_up(reason:format(ir.MOST_OPERATIONS))
  end
end

--- Counts work that may add few nodes or none: instructions run, and the items of a table looked in.
---@param count integer
function Graph:count_steps(count)
  self.step_count = self.step_count + count
  self:limit_size(self.step_count)
end

---@param format string why what this line has just read is nil
---@param ... any
function Graph:note_missing(format, ...)
  self.last_missing = { place = self.place, why = format:format(...) }
end

--- A nil most likely comes from what this line has just failed to find.
---@return string
function Graph:missing_name()
  local missing = self.last_missing
  return missing and missing.place == self.place and (" (%s)"):format(missing.why) or ""
end

---@return cuda.Block
function Graph:start_block()
  local block = { id = #self.blocks + 1, phis = {}, nodes = {}, region = self.region }
  self.blocks[block.id], self.block = block, block
  return block
end

--- Gives a node its number, and puts it in a block, by default the current one.
---@param node table
---@param list cuda.Node[]?
---@return cuda.Node
function Graph:add(node, list)
  self.node_count = self.node_count + 1
  self:limit_size(self.node_count)
  node.kind, node.id, node.place = "scalar", self.node_count, self.place
  table.insert(list or self.block.nodes, node)
  return node
end

---@param op string
---@param result cuda.ScalarType
---@param ... cuda.Node
---@return cuda.Node
function Graph:compute(op, result, ...)
  return self:add { op = op, type = result, ... }
end

--- An integer that the hardware or the launch gives, by its C++ and its bounds.
---@param text string
---@param least integer
---@param most integer
---@return cuda.Node
function Graph:register(text, least, most)
  return least == most and ir.constant(least)
    or self:add { op = "register", type = "integer", text = text, low = least, high = most }
end

--- Ends the current block. The edges have yet to be led somewhere.
---@param op string
---@param edge_count integer
---@param node cuda.Node?
---@return cuda.Exit
function Graph:leave(op, edge_count, node)
  local block, exit = assert(self.block), { op = op, node = node, place = self.place }
  for i = 1, edge_count do
    exit[i] = { from = block, moves = {} }
  end
  block.exit, self.block = exit, nil
  return exit
end

--- Ends the thread, and has the host raise the message, unless the condition holds. In `message`,
--- a node stands for its value, and there are at most two.
---@param condition cuda.Node
---@param message (string|cuda.Node)[]
---@return cuda.Node?
function Graph:check(condition, message)
  if condition.value == true then
    return nil
  end
  local node = { op = "check", message = message, condition }
  for _, part in ipairs(message) do
    node[#node + 1] = type(part) == "table" and part or nil
  end
  return self:add(node)
end

---@param value number|boolean
---@param as cuda.ScalarType? by default what the value is in Lua
---@return cuda.Node
function ir.constant(value, as)
  if not as then
    as = type(value) == "boolean" and "boolean"
      or math.type(value) == "integer" and "integer"
      or "number"
  end
  return { kind = "scalar", op = "constant", type = as, value = value }
end

---@param node cuda.Node
---@return string
function ir.reference(node)
  return node.op == "constant" and tostring(node.value) or "%" .. node.id
end

--- For people and for specs.
---@param graph cuda.Ir
---@return string
function ir.print(graph)
  local lines = {}
  for _, block in ipairs(graph.blocks) do
    lines[#lines + 1] = ("block %d:"):format(block.id)
    for _, list in ipairs { block.phis, block.nodes } do
      for _, node in ipairs(list) do
        local words = { " ", ir.reference(node), "=", node.type or "-", node.op }
        for _, operand in ipairs(node) do
          words[#words + 1] = ir.reference(operand)
        end
        words[#words + 1] = node.range and ("[%d, %d]"):format(node.range.low, node.range.high)
        words[#words + 1] = node.name and "-- " .. node.name
        lines[#lines + 1] = table.concat(words, " ")
      end
    end
    local words = { " ", block.exit.op, block.exit.node and ir.reference(block.exit.node) }
    for _, edge in ipairs(block.exit) do
      words[#words + 1] = "-> " .. edge.to.id
      for _, move in ipairs(edge.moves) do
        words[#words + 1] = ir.reference(move.phi) .. "=" .. ir.reference(move.value)
      end
    end
    lines[#lines + 1] = table.concat(words, " ")
  end
  return table.concat(lines, "\n")
end

return ir
