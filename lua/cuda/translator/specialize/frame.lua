--- One call of a Lua function that is being specialized: its registers, and the paths through it.
---
--- As in Lua, all running functions keep their registers on one stack, and a closure's upvalues are
--- places on it. So a captured variable needs no special care, until its scope ends.
local flow = require "cuda.translator.flow"
local merging = require "cuda.translator.specialize.merging"
local values = require "cuda.translator.specialize.values"

--- What outlasts a pass, for one chain of calls: a site for each call, and witnesses for each loop.
---@alias cuda.Site table<table, table>

---@class cuda.Frame
---@field graph cuda.Ir
---@field flow cuda.Flow
---@field closure cuda.Value
---@field arguments cuda.Value[]
---@field parent cuda.Frame?
---@field called_at cuda.SourceLine
---@field site cuda.Site
---@field base integer where its registers start
---@field top integer past the last result of a call that gave all of them
---@field current cuda.FlowBlock
---@field instruction cuda.Instruction
---@field waiting table<integer, cuda.Arrival[]> by block
---@field earliest integer no block before this one is waiting
---@field done table<integer, cuda.LoopHead|true> by block
---@field returns cuda.Arrival[]
local Frame = {}
Frame.__index = Frame

--- Enters a function from the graph's current block.
---@param graph cuda.Ir
---@param closure cuda.Value
---@param arguments cuda.Value[]
---@param base integer
---@return cuda.Frame
function Frame.new(graph, closure, arguments, base)
  local parent = graph.frame
  local sites, key = graph.site, graph.site
  if parent then
    sites, key = parent.site, parent.instruction
  end
  sites[key] = sites[key] or {}
  local frame = setmetatable({
    graph = graph,
    flow = flow.of(closure.prototype),
    closure = closure,
    arguments = arguments,
    parent = parent,
    called_at = graph.place,
    site = sites[key],
    base = base,
    waiting = {},
    earliest = 1,
    done = {},
    returns = {},
  }, Frame)
  for i = 1, closure.prototype.parameter_count do
    frame:write(i - 1, arguments[i] or values.NIL)
  end
  frame:go_to(1, graph:leave("jump", 1)[1], graph.registers)
  return frame
end

---@param operand cuda.InstructionOperand
---@return cuda.Value
function Frame:read(operand)
  local registers = self.graph.registers
  if type(operand) == "number" then
    return registers[self.base + operand] or values.NIL
  elseif operand.upvalue then
    local upvalue = self.closure.upvalues[operand.upvalue]
    if upvalue.value == values.NIL then
      local name = self.flow.prototype.upvalues[operand.upvalue].name
      self.graph:note_missing("'%s' was nil when cuda.kernel was called", name)
    end
    return upvalue.value or registers[upvalue.slot] or values.NIL
  end
  return values.of(operand.value)
end

---@param first integer
---@param count integer or -1 for all up to `top`
---@return cuda.Value[]
function Frame:read_list(first, count)
  local list = {}
  for i = 1, count >= 0 and count or self.top - first do
    list[i] = self:read(first + i - 1)
  end
  return list
end

---@param register integer
---@param value cuda.Value?
function Frame:write(register, value)
  self.graph.registers[self.base + register] = value
end

--- A value takes the name of the first local that holds it.
---@param names string[]
---@param first integer
---@param last integer
function Frame:name_values(names, first, last)
  for register = first, math.min(last, #names - 1) do
    local value, name = self:read(register), names[register + 1]
    if (value.id or value.kind == "array") and not name:find "^%(" then
      value.name = value.name or name
    end
  end
end

--- The slot after a block's locals and any hidden state of its `for`. The head of a loop keeps only
--- those, as the registers above hold leftover temporaries.
---@param block cuda.FlowBlock
---@return integer slot
function Frame:past_locals(block)
  local before = self.flow.instructions[block.first - 1]
  local hidden = before and before.op == "start_loop" and before.loop.first + 3 or 0
  return self.base + math.max(#self.flow.locals_at[block.first], hidden)
end

---@param pc integer
---@param edge cuda.Edge
---@param registers cuda.Registers
function Frame:go_to(pc, edge, registers)
  local index, arrival = self.flow.block_at[pc], { edge = edge, registers = registers }
  local done, block = self.done[index], self.flow.blocks[index]
  if done == true then -- a goto has made a loop that the order of the source hides
    self.site[block], self.graph.must_repeat = {}, true
  elseif done then
    done.block.may_spin = done.block.may_spin or self.instruction.op ~= "repeat_loop"
    merging.close_loop(self.graph, done, arrival)
  else
    self.waiting[index] = self.waiting[index] or {}
    table.insert(self.waiting[index], arrival)
    self.earliest = math.min(self.earliest, index)
  end
end

---@param condition cuda.Node
---@param when boolean the outcome that jumps
---@param taken fun()? sets registers for the path that jumps
function Frame:branch(condition, when, taken)
  local graph, instruction, is_known = self.graph, self.instruction, condition.op == "constant"
  local registers = graph.registers
  local exit = is_known and graph:leave("jump", 1) or graph:leave("branch", 2, condition)
  for i, outcome in ipairs(is_known and { condition.value } or { true, false }) do
    graph.registers = merging.copy(registers)
    if taken and outcome == when then
      taken()
    end
    local pc = outcome == when and instruction.jump or instruction.otherwise
    self:go_to(assert(pc), exit[i], graph.registers)
  end
end

---@param index integer
function Frame:enter(index)
  local graph, block, arrivals = self.graph, self.flow.blocks[index], self.waiting[index]
  self.waiting[index], self.current = nil, block
  self.site[block] = self.site[block] or block.loop_end and {}
  local witnesses, assigned = self.site[block], block.assigned or {}
  for _, arrival in ipairs(witnesses and arrivals or {}) do
    arrival.registers = merging.copy(arrival.registers, self:past_locals(block))
  end
  graph.registers = merging.start(graph, arrivals, witnesses, function(slot)
    return assigned[slot - self.base]
  end)
  self.done[index] = true
  if witnesses then
    self.done[index] =
      { block = graph.block, registers = merging.copy(graph.registers), witnesses = witnesses }
  end
end

--- Starts the earliest block that a path has reached, if any is left.
---@return cuda.FlowBlock?
function Frame:next_block()
  while self.earliest <= #self.flow.blocks do
    local index = self.earliest
    self.earliest = index + 1
    if self.waiting[index] then
      self:enter(index)
      return self.current
    end
  end
end

--- Goes on in the caller, unless the function never returns.
---@return cuda.Value[]
function Frame:results()
  local graph, count, results = self.graph, 0, {}
  for _, arrival in ipairs(self.returns) do
    count = math.max(count, arrival.count)
  end
  for _, arrival in ipairs(self.returns) do
    for slot = self.base + arrival.count, self.base + count - 1 do
      arrival.registers[slot] = values.NIL
    end
  end
  if self.returns[1] then
    local registers = merging.start(graph, self.returns)
    table.move(registers, self.base, self.base + count - 1, 1, results)
    graph.registers = merging.copy(registers, self.base)
  end
  return results
end

return Frame
