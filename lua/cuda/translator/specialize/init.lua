--- Infers the types and builds the graph in one walk, by running the function on what is known at
--- compile time. A constant condition picks its path, a call is inlined, and all that depends on the
--- arguments' values becomes nodes.
local Frame = require "cuda.translator.specialize.frame"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local ir = require "cuda.translator.ir"
local merging = require "cuda.translator.specialize.merging"
local operators = require "cuda.translator.specialize.operators"
local steps = require "cuda.translator.specialize.steps"
local values = require "cuda.translator.specialize.values"

--- Gives the results of a function that the translator knows by itself.
---@alias cuda.Builtin fun(graph: cuda.Ir, ...: cuda.Value): ...: cuda.Value?

local specialize = {}

--- Above the registers of any one function.
local FRAME_SIZE = 256

local DEEPEST_CALL = 60

--- Calls `action`, and ends the current path if it refuses.
---@param graph cuda.Ir
---@param action function
---@param ... any
local function attempt(graph, action, ...)
  local region, first_writable_slot = graph.region, graph.first_writable_slot
  local ok, problem = errors.attempt(action, ...)
  if not ok and problem ~= graph then
    error(problem, 0)
  elseif not ok then
    graph.block, graph.region, graph.first_writable_slot = nil, region, first_writable_slot
  end
end

---@param frame cuda.Frame
---@param instruction cuda.Instruction
---@param graph cuda.Ir
local function run_call(frame, instruction, graph)
  local first = instruction.first
  local callee, arguments = frame:read(first), frame:read_list(first + 1, instruction.arguments)
  graph.registers = merging.copy(graph.registers, frame.base + first)
  local results = specialize.call(graph, callee, arguments)
  for i = 1, instruction.results >= 0 and instruction.results or #results do
    frame:write(first + i - 1, results[i] or values.NIL)
  end
  frame.top = first + #results
end

---@param frame cuda.Frame
---@param block cuda.FlowBlock
local function run_block(frame, block)
  local graph, prototype, named = frame.graph, frame.flow.prototype, nil
  graph:count_steps(block.last - block.first + 1)
  for pc = block.first, block.last do
    local instruction, names = frame.flow.instructions[pc], frame.flow.locals_at[pc]
    if names ~= named then
      named = names
      frame:name_values(names, 0, #names)
    end
    if graph.place.line ~= prototype.lines[pc] or graph.place.source ~= prototype.source then
      graph.place = { source = prototype.source, line = prototype.lines[pc] }
    end
    frame.instruction = instruction
    local step = instruction.op == "call" and run_call or steps[instruction.op]
    step(frame, instruction, graph)
    if not graph.block then
      return
    elseif instruction.target then
      frame:name_values(names, instruction.target, instruction.target)
    end
  end
  frame:go_to(frame.instruction.jump or block.last + 1, graph:leave("jump", 1)[1], graph.registers)
end

--- Whether a call is recursive. One that passes other functions is not: a helper for loops, such as
--- each(n, f), may be called again from inside its own f.
---@param frame cuda.Frame
---@param closure cuda.Value
---@param arguments cuda.Value[]
---@return boolean
local function repeats_call(frame, closure, arguments)
  if frame.closure ~= closure then
    return false
  end
  for i, argument in ipairs(arguments) do
    local is_function = argument.kind == "closure" or type(argument.value) == "function"
    if is_function and not values.same(argument, frame.arguments[i] or values.NIL) then
      return false
    end
  end
  return true
end

---@param graph cuda.Ir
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
    if repeats_call(caller, closure, arguments) then
      graph:refuse "a kernel cannot call a function recursively: write a loop"
    end
    caller = caller.parent
  end
  local base = specialize.past_frame(graph)
  if base > DEEPEST_CALL * FRAME_SIZE then
    graph:give_up(
      ("calls are nested more than %d deep: if they are recursive, write a loop"):format(
        DEEPEST_CALL
      )
    )
  end
  local frame = Frame.new(graph, closure, arguments, base)
  graph.frame = frame
  for block in frame.next_block, frame do
    attempt(graph, run_block, frame, block)
  end
  graph.frame, graph.place = parent, place
  return frame:results()
end

--- One closure for each Lua function, since its upvalues never change.
---@param graph cuda.Ir
---@param copied function
---@return cuda.Value
local function closure_of(graph, copied)
  if not graph.closures[copied] then
    local prototype, upvalues = graph.snapshot.prototypes[copied], {}
    for i in ipairs(prototype.upvalues) do
      upvalues[i] = { value = values.of_captured(graph, (select(2, debug.getupvalue(copied, i)))) }
    end
    graph.closures[copied] = { kind = "closure", prototype = prototype, upvalues = upvalues }
  end
  return graph.closures[copied]
end

--- Afterwards the graph has no current block if the call never returns.
---@param graph cuda.Ir
---@param callee cuda.Value?
---@param arguments cuda.Value[]
---@return cuda.Value[] results
function specialize.call(graph, callee, arguments)
  callee = operators.use(graph, callee, "call")
  if callee.kind == "closure" then
    return inline(graph, callee, arguments)
  elseif core.class_of(callee.value) == "LuaKernel" then
    graph:refuse "a kernel cannot launch a kernel: call the plain function that it was made from"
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

---@param graph cuda.Ir
---@return integer slot where the registers of a function that is called now would start
function specialize.past_frame(graph)
  return graph.frame and graph.frame.base + FRAME_SIZE or 0
end

--- Whether every thread that comes this far does so once, having made the same calls.
---@param graph cuda.Ir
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

--- Calls `build` on a new graph until every loop's guess has held: see merging.lua. The graph has
--- the specializer's state too:
---
---   registers            those of every running function, on the current path
---   site                 what the earlier passes have learned
---   must_repeat          a guess has proved wrong in this pass
---   argument_tables      the tables that hold values in place of plain Lua ones
---   first_writable_slot  above 0 inside the function of a reduction, which may assign to no outer local
---@param snapshot cuda.Snapshot
---@param find_builtin fun(callee: function): cuda.Builtin
---@param build fun(graph: cuda.Ir)
---@return cuda.Ir
function specialize.run(snapshot, find_builtin, build)
  local main, site = snapshot.prototypes[snapshot.main] or { first_line = 0 }, {}
  while true do
    local graph = ir.new_graph { source = main.source or "=?", line = main.first_line }
    graph.snapshot, graph.site, graph.find_builtin = snapshot, site, find_builtin
    graph.registers, graph.closures, graph.argument_tables = {}, {}, {}
    graph.first_writable_slot = 0
    attempt(graph, build, graph)
    if graph.refusal and not graph.must_repeat then
      graph:give_up(graph.refusal.reason, graph.refusal.place)
    elseif not graph.must_repeat then
      return graph
    end
  end
end

return specialize
