--- Infers the types and builds the graph in one walk, by running the function on what is known at
--- compile time. A constant condition picks its path, a call is inlined, and all that depends on the
--- arguments' values becomes nodes.
---
--- As in Lua, all running functions keep their registers on one stack, and a closure's upvalues are
--- places on it. So a captured variable needs no special care, until its scope ends.
local flow = require "cuda.translator.flow"
local indexing = require "cuda.translator.specialize.indexing"
local ir = require "cuda.translator.ir"
local loops = require "cuda.translator.specialize.loops"
local merging = require "cuda.translator.specialize.merging"
local operators = require "cuda.translator.specialize.operators"
local values = require "cuda.translator.specialize.values"

--- Gives the results of a function that the translator knows by itself.
---@alias cuda.Builtin fun(graph: cuda.Graph, ...: cuda.Value): cuda.Value?, cuda.Value?, cuda.Value?

--- What outlasts a pass, for one chain of calls: a site for each call, and witnesses for each loop.
---@alias cuda.Site table<table, table>

---@class cuda.Frame
---@field graph cuda.Graph
---@field flow cuda.Flow
---@field closure cuda.Value
---@field parent cuda.Frame?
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

local specialize = {}

--- Above the registers of any one function.
local FRAME_SIZE = 256

---@param operand cuda.Operand
---@return cuda.Value
function Frame:read(operand)
  local registers = self.graph.registers
  if type(operand) == "number" then
    return registers[self.base + operand] or values.NIL
  elseif operand.upvalue then
    local upvalue = self.closure.upvalues[operand.upvalue]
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

--- The head of a loop keeps only locals, as what else is in the registers is left over.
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

--- `taken` and `passed` may set registers for their own path.
---@param condition cuda.Node
---@param when boolean the outcome that jumps
---@param taken fun()?
---@param passed fun()?
function Frame:branch(condition, when, taken, passed)
  local graph, instruction, is_known = self.graph, self.instruction, condition.op == "constant"
  local registers = graph.registers
  local exit = is_known and graph:leave("jump", 1) or graph:leave("branch", 2, condition)
  for i, outcome in ipairs(is_known and { condition.value } or { true, false }) do
    graph.registers = merging.copy(registers)
    local prepare = outcome == when and taken or outcome ~= when and passed
    if prepare then
      prepare()
    end
    self:go_to(
      outcome == when and instruction.jump or instruction.otherwise,
      exit[i],
      graph.registers
    )
  end
end

--- A closure that has captured a register at or above `slot` cannot be used once those are gone.
---@param registers cuda.Registers|cuda.Value[]
---@param slot integer
local function close_upvalues(registers, slot)
  for key, value in pairs(registers) do
    if value.kind == "closure" and value.highest_slot >= slot then
      registers[key] = {
        kind = "unusable",
        why = "this closure has outlived a variable that it uses: define it where it is called, or outside the kernel",
      }
    end
  end
end

---@type table<string, fun(frame: cuda.Frame, instruction: cuda.Instruction, graph: cuda.Graph)>
local RUN = {}

function RUN.nothing() end

function RUN.refuse(_, instruction, graph)
  graph:refuse("%s", instruction.reason)
end

function RUN.move(frame, instruction)
  frame:write(instruction.target, frame:read(instruction[1]))
end

function RUN.clear(frame, instruction)
  for register = instruction.first, instruction.last do
    frame:write(register, values.NIL)
  end
end

function RUN.set_upvalue(frame, instruction, graph)
  local slot = frame.closure.upvalues[instruction.upvalue].slot
  local name = frame.flow.prototype.upvalues[instruction.upvalue].name
  if not slot then
    graph:refuse(
      "a kernel cannot assign to '%s', as upvalues are constants: use a local, or an array",
      name
    )
  elseif slot < graph.first_writable_slot then
    graph:refuse("a function that combines values cannot assign to '%s': return the result", name)
  end
  graph.registers[slot] = frame:read(instruction[1])
end

function RUN.index(frame, instruction, graph)
  local key = frame:read(instruction[2])
  local value = indexing.index(graph, frame:read(instruction[1]), key)
  graph.last_missing = value == values.NIL and { name = key.value, place = graph.place }
    or graph.last_missing
  frame:write(instruction.target, value)
end

function RUN.method(frame, instruction, graph)
  local object = frame:read(instruction[1])
  RUN.index(frame, instruction, graph)
  frame:write(instruction.target + 1, object)
end

function RUN.store(frame, instruction, graph)
  indexing.store(
    graph,
    frame:read(instruction[1]),
    frame:read(instruction[2]),
    frame:read(instruction[3])
  )
end

function RUN.length(frame, instruction, graph)
  frame:write(instruction.target, indexing.length(graph, frame:read(instruction[1])))
end

---@param frame cuda.Frame
---@param instruction cuda.Instruction
---@return cuda.Node
local function apply(frame, instruction)
  local right = instruction[2] and frame:read(instruction[2]) or values.NIL
  return operators.apply(frame.graph, instruction.operator, frame:read(instruction[1]), right)
end

function RUN.operate(frame, instruction)
  frame:write(instruction.target, apply(frame, instruction))
end

--- A value that has just been found true, or false, can be only some of what it might have been.
---@param value cuda.Value
---@param outcome boolean
---@return cuda.Value
local function narrowed(value, outcome)
  if value.kind == "optional" and outcome then
    return value.value
  elseif value.kind == "optional" and value.value.type ~= "boolean" then
    return value.absent
  end
  return value.type == "boolean" and ir.constant(outcome) or value
end

function RUN.test(frame, instruction, graph)
  if instruction.operator then
    return frame:branch(apply(frame, instruction), instruction.when)
  end
  local register, value = instruction[1], frame:read(instruction[1])
  local is_temporary = register >= #frame.flow.locals_at[instruction.pc]
  local result = instruction.target or is_temporary and register
  frame:branch(operators.truth(graph, value), instruction.when, result and function()
    frame:write(result --[[@as integer]], narrowed(value, instruction.when))
  end or nil)
end

function RUN.start_loop(frame, instruction, graph)
  local loop = instruction.loop
  local runs, counter, limit, step =
    loops.start(graph, table.unpack(frame:read_list(loop.first, 3)))
  frame:branch(runs, true, function()
    frame:write(loop.limit, limit)
    frame:write(loop.step, step)
    frame:write(loop.counter, counter)
    frame:write(loop.variable, counter)
  end)
end

function RUN.repeat_loop(frame, instruction, graph)
  local loop = instruction.loop
  local runs, counter = loops.advance(
    graph,
    frame:read(loop.counter) --[[@as cuda.Node]],
    frame:read(loop.limit) --[[@as cuda.Node]],
    frame:read(loop.step) --[[@as cuda.Node]]
  )
  frame:branch(runs, true, function()
    frame:write(loop.counter, counter)
    frame:write(loop.variable, counter)
  end)
end

function RUN.closure(frame, instruction)
  local closure =
    { kind = "closure", prototype = instruction.prototype, upvalues = {}, highest_slot = -1 }
  for i, upvalue in ipairs(instruction.prototype.upvalues) do
    closure.upvalues[i] = upvalue.in_stack and { slot = frame.base + upvalue.index }
      or frame.closure.upvalues[upvalue.index + 1]
    closure.highest_slot = math.max(closure.highest_slot, closure.upvalues[i].slot or -1)
  end
  frame:write(instruction.target, closure)
end

function RUN.close(frame, instruction, graph)
  close_upvalues(graph.registers, frame.base + instruction.first)
end

function RUN.call(frame, instruction, graph)
  local first = instruction.first
  local callee, arguments = frame:read(first), frame:read_list(first + 1, instruction.arguments)
  graph.registers = merging.copy(graph.registers, frame.base + first)
  local results = specialize.call(graph, callee, arguments)
  for i = 1, instruction.results >= 0 and instruction.results or #results do
    frame:write(first + i - 1, results[i] or values.NIL)
  end
  frame.top = first + #results
end

RUN["return"] = function(frame, instruction, graph)
  local results = frame:read_list(instruction.first, instruction.count)
  local registers = merging.copy(graph.registers, frame.base)
  table.move(results, 1, #results, frame.base, registers)
  close_upvalues(registers, frame.base)
  table.insert(
    frame.returns,
    { edge = graph:leave("jump", 1)[1], registers = registers, count = #results }
  )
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
  self.done[index] = not witnesses
    or { block = graph.block, registers = merging.copy(graph.registers), witnesses = witnesses }
end

---@param block cuda.FlowBlock
function Frame:run(block)
  local graph, prototype, named = self.graph, self.flow.prototype, nil
  for pc = block.first, block.last do
    local instruction, names = self.flow.instructions[pc], self.flow.locals_at[pc]
    if names ~= named then
      named = names
      self:name_values(names, 0, #names)
    end
    if graph.place.line ~= prototype.lines[pc] or graph.place.source ~= prototype.source then
      graph.place = { source = prototype.source, line = prototype.lines[pc] }
    end
    self.instruction = instruction
    RUN[instruction.op](self, instruction, graph)
    if not graph.block then
      return
    elseif instruction.target then
      self:name_values(names, instruction.target, instruction.target)
    end
  end
  self:go_to(self.instruction.jump or block.last + 1, graph:leave("jump", 1)[1], graph.registers)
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

---@param graph cuda.Graph
---@param closure cuda.Value
---@param arguments cuda.Value[]
---@return cuda.Value[]
local function inline(graph, closure, arguments)
  local parent, place, prototype = graph.frame, graph.place, closure.prototype
  if not prototype.lines[1] then
    graph:refuse "a kernel cannot use a function that was stripped of its debug information"
  end
  local caller = parent
  while caller do
    if caller.closure == closure then
      graph:refuse "a kernel cannot call a function recursively: write a loop"
    end
    caller = caller.parent
  end
  local sites, key =
    parent and parent.site or graph.site, parent and parent.instruction or graph.site
  sites[key] = sites[key] or {}
  local base = specialize.past_frame(graph)
  if base > 60 * FRAME_SIZE then
    graph:refuse "calls are nested more than 60 deep: if they are recursive, write a loop"
  end
  ---@type cuda.Frame
  local frame =
    setmetatable({ graph = graph, closure = closure, parent = parent, base = base }, Frame)
  frame.flow, frame.site = flow.of(prototype), sites[key]
  frame.waiting, frame.done, frame.returns, frame.earliest = {}, {}, {}, 1
  for i = 1, prototype.parameter_count do
    frame:write(i - 1, arguments[i] or values.NIL)
  end
  graph.frame = frame
  frame:go_to(1, graph:leave("jump", 1)[1], graph.registers)
  while frame.earliest <= #frame.flow.blocks do
    local index = frame.earliest
    frame.earliest = index + 1
    if frame.waiting[index] then
      frame:enter(index)
      frame:run(frame.current)
    end
  end
  graph.frame, graph.place = parent, place
  return frame:results()
end

--- One closure for each Lua function, since its upvalues never change.
---@param graph cuda.Graph
---@param copied function
---@return cuda.Value
local function closure_of(graph, copied)
  if not graph.closures[copied] then
    local prototype, upvalues = graph.snapshot.prototypes[copied], {}
    for i in ipairs(prototype.upvalues) do
      upvalues[i] = { value = values.of((select(2, debug.getupvalue(copied, i)))) }
    end
    graph.closures[copied] = { kind = "closure", prototype = prototype, upvalues = upvalues }
  end
  return graph.closures[copied]
end

--- Afterwards the graph has no current block if the call never returns.
---@param graph cuda.Graph
---@param callee cuda.Value?
---@param arguments cuda.Value[]
---@return cuda.Value[] results
function specialize.call(graph, callee, arguments)
  callee = operators.use(graph, callee, "call")
  if callee.kind == "closure" then
    return inline(graph, callee, arguments)
  elseif callee.kind ~= "constant" or type(callee.value) ~= "function" then
    graph:refuse(
      "attempt to call %s%s",
      values.describe(callee),
      callee == values.NIL and graph:missing_name() or ""
    )
  elseif graph.snapshot.prototypes[callee.value] then
    return inline(graph, closure_of(graph, callee.value), arguments)
  end
  return { (callee.builtin or graph.find_builtin(callee.value))(graph, table.unpack(arguments)) }
end

---@param graph cuda.Graph
---@return integer slot where the registers of a function that is called now would start
function specialize.past_frame(graph)
  return graph.frame and graph.frame.base + FRAME_SIZE or 0
end

--- Whether every thread that comes this far does so once, having made the same calls.
---@param graph cuda.Graph
---@return boolean
function specialize.is_unconditional(graph)
  local frame = graph.frame
  while frame do
    if frame.current.in_loop or next(frame.waiting) or frame.parent and frame.returns[1] then
      return false
    end
    frame = frame.parent
  end
  return not graph.region
end

--- Calls `build` on a new graph until every loop's guess has held.
---@param snapshot cuda.Snapshot
---@param find_builtin fun(callee: function): cuda.Builtin
---@param build fun(graph: cuda.Graph)
---@return cuda.Graph
function specialize.run(snapshot, find_builtin, build)
  local main, site = snapshot.prototypes[snapshot.main], {}
  while true do
    local graph = ir.new_graph { source = main.source or "=?", line = main.first_line }
    graph.snapshot, graph.site, graph.find_builtin = snapshot, site, find_builtin
    graph.registers, graph.closures, graph.argument_tables, graph.first_writable_slot =
      {}, {}, {}, 0
    build(graph)
    if not graph.must_repeat then
      return graph
    end
  end
end

return specialize
