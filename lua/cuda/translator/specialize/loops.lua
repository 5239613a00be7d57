--- Lua's numeric `for`. An integer loop never overflows, and a float loop counts in doubles.
local ir = require "cuda.translator.ir"
local mixed = require "cuda.translator.specialize.mixed"
local operators = require "cuda.translator.specialize.operators"

local constant, compare = ir.constant, operators.compare

local loops = {}

--- Whether the counter has yet to pass the limit, in the step's direction.
---@param graph cuda.Ir
---@param counter cuda.Node
---@param limit cuda.Node
---@param step cuda.Node
---@return cuda.Node
local function is_within(graph, counter, limit, step)
  if step.op == "constant" and step.value > 0 then
    return compare(graph, "<=", counter, limit)
  elseif step.op == "constant" then
    return compare(graph, "<=", limit, counter)
  end
  local rises, upwards =
    compare(graph, "<", constant(0), step), compare(graph, "<=", counter, limit)
  return operators.select(graph, rises, upwards, compare(graph, "<=", limit, counter))
end

---@param graph cuda.Ir
---@param node cuda.Node
---@return cuda.Node
local function in_doubles(graph, node)
  return operators.convert(graph, node, node.type == "float64" and "float64" or "number")
end

---@param graph cuda.Ir
---@param first cuda.Value
---@param last cuda.Value
---@param by cuda.Value
---@return cuda.Node runs whether the body runs at all
---@return cuda.Node counter
---@return cuda.Node limit
---@return cuda.Node step
function loops.start(graph, first, last, by)
  local counter = operators.number(graph, first, "start a 'for' at")
  local limit = operators.number(graph, last, "end a 'for' at")
  local step = operators.number(graph, by, "step a 'for' by")
  if
    (counter.mixed or step.mixed)
    and mixed.may_be_integer(counter)
    and mixed.may_be_integer(step)
  then
    graph:refuse(
      "the %s of this 'for' is an integer on one path and a float on another: "
        .. "write math.floor(x) to count in integers, or x + 0.0 to count in floats",
      counter.mixed and "start" or "step"
    )
  end
  graph:check(
    operators.negation(graph, compare(graph, "==", step, constant(0))),
    { "'for' step is zero" }
  )
  if counter.type ~= "integer" or step.type ~= "integer" then
    counter, limit, step =
      in_doubles(graph, counter), in_doubles(graph, limit), in_doubles(graph, step)
    -- Lua skips the loop only when it is sure to, so a NaN gets one round.
    local rises = compare(graph, "<", constant(0), step)
    local is_past = operators.select(
      graph,
      rises,
      compare(graph, "<", limit, counter),
      compare(graph, "<", counter, limit)
    )
    return operators.negation(graph, is_past), counter, limit, step
  end
  local runs, whole = mixed.by_kind(graph, limit, function(own)
    if own.type == "integer" then
      return is_within(graph, counter, own, step), own
    end
    own = in_doubles(graph, own)
    return graph:compute("loop_starts", "boolean", counter, own, step),
      graph:compute("loop_limit", "integer", own, step)
  end)
  return runs, counter, whole, step
end

---@param graph cuda.Ir
---@param counter cuda.Node
---@param limit cuda.Node
---@param step cuda.Node
---@return cuda.Node runs whether the body runs again
---@return cuda.Node counter
function loops.advance(graph, counter, limit, step)
  if counter.type == "integer" and limit.type == "integer" and step.type == "integer" then
    local runs = graph:compute("loop_continues", "boolean", counter, limit, step)
    return runs, graph:compute("loop_next", "integer", counter, limit, step)
  end
  local advanced = operators.arithmetic(graph, "+", counter, step)
  return is_within(graph, advanced, limit, step), advanced
end

return loops
