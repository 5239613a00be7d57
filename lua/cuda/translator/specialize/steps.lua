--- What each instruction does to the registers and the graph. Calls are in init.lua.
local indexing = require "cuda.translator.specialize.indexing"
local ir = require "cuda.translator.ir"
local loops = require "cuda.translator.specialize.loops"
local merging = require "cuda.translator.specialize.merging"
local operators = require "cuda.translator.specialize.operators"
local values = require "cuda.translator.specialize.values"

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

---@type table<string, fun(frame: cuda.Frame, instruction: cuda.Instruction, graph: cuda.Ir)>
local steps = {}

function steps.nothing() end

function steps.refuse(_, instruction, graph)
  graph:refuse("%s", instruction.reason)
end

function steps.move(frame, instruction)
  frame:write(instruction.target, frame:read(instruction[1]))
end

function steps.clear(frame, instruction)
  for register = instruction.first, instruction.last do
    frame:write(register, values.NIL)
  end
end

function steps.set_upvalue(frame, instruction, graph)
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

function steps.index(frame, instruction, graph)
  local container, key = frame:read(instruction[1]), frame:read(instruction[2])
  frame:write(instruction.target, indexing.index(graph, container, key))
end

function steps.method(frame, instruction, graph)
  local object = frame:read(instruction[1])
  steps.index(frame, instruction, graph)
  frame:write(instruction.target + 1, object)
end

function steps.store(frame, instruction, graph)
  indexing.store(
    graph,
    frame:read(instruction[1]),
    frame:read(instruction[2]),
    frame:read(instruction[3])
  )
end

function steps.length(frame, instruction, graph)
  frame:write(instruction.target, indexing.length(graph, frame:read(instruction[1])))
end

---@param frame cuda.Frame
---@param instruction cuda.Instruction
---@return cuda.Node
local function apply(frame, instruction)
  local right = instruction[2] and frame:read(instruction[2]) or values.NIL
  return operators.apply(frame.graph, instruction.operator, frame:read(instruction[1]), right)
end

function steps.operate(frame, instruction)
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

function steps.test(frame, instruction, graph)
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

function steps.start_loop(frame, instruction, graph)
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

function steps.repeat_loop(frame, instruction, graph)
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

function steps.closure(frame, instruction)
  local closure =
    { kind = "closure", prototype = instruction.prototype, upvalues = {}, highest_slot = -1 }
  for i, upvalue in ipairs(instruction.prototype.upvalues) do
    closure.upvalues[i] = upvalue.in_stack and { slot = frame.base + upvalue.index }
      or frame.closure.upvalues[upvalue.index + 1]
    closure.highest_slot = math.max(closure.highest_slot, closure.upvalues[i].slot or -1)
  end
  frame:write(instruction.target, closure)
end

function steps.close(frame, instruction, graph)
  close_upvalues(graph.registers, frame.base + instruction.first)
end

steps["return"] = function(frame, instruction, graph)
  local results = frame:read_list(instruction.first, instruction.count)
  local registers = merging.copy(graph.registers, frame.base)
  table.move(results, 1, #results, frame.base, registers)
  close_upvalues(registers, frame.base)
  if results[1] and results[1] ~= values.NIL then
    graph.place_of_result = graph.place
  end
  table.insert(
    frame.returns,
    { edge = graph:leave("jump", 1)[1], registers = registers, count = #results }
  )
end

return steps
