--- Lua's operators on values: their types, their checks and their nodes. Constants fold here.
local ir = require "cuda.translator.ir"
local mixed = require "cuda.translator.specialize.mixed"
local values = require "cuda.translator.specialize.values"

local constant = ir.constant

local operators = {}

--- Where a value is used, an unusable one is refused, and an optional one must be present.
---@param graph cuda.Ir
---@param value cuda.Value?
---@param action string as in "attempt to ACTION a nil value"
---@return cuda.Value
function operators.use(graph, value, action)
  value = value or values.NIL
  if value.kind == "unusable" then
    graph:refuse("%s", value.why)
  elseif value.kind == "optional" then
    local absent = value.absent == values.NIL and "nil" or "boolean"
    local attempt = ("attempt to %s a %s value"):format(action, absent)
    local message = value.failure and { attempt .. ": ", table.unpack(value.failure) }
    graph:check(value.present, message or { attempt }).is_trusted = message and not graph.checked
    return value.value
  end
  return value
end

---@param graph cuda.Ir
---@param value cuda.Value?
---@param action string
---@return cuda.Node
function operators.number(graph, value, action)
  local node = operators.use(graph, value, action)
  if node.kind ~= "scalar" or node.type == "boolean" then
    graph:refuse(
      "attempt to %s %s%s, where a number is needed",
      action,
      values.describe(node),
      node == values.NIL and graph:missing_name() or ""
    )
  end
  return node --[[@as cuda.Node]]
end

operators.convert = values.convert

---@param graph cuda.Ir
---@param node cuda.Node a number
---@return cuda.Node
function operators.float(graph, node)
  return values.convert(graph, node, node.type == "integer" and "number" or node.type)
end

--- A float is taken if it is whole.
---@param graph cuda.Ir
---@param node cuda.Node a number
---@param advice string? for the end of the failure's message
---@return cuda.Node
function operators.integer(graph, node, advice)
  if node.type == "integer" then
    return node
  elseif node.mixed then
    return mixed.by_kind(graph, node, function(own)
      return operators.integer(graph, own, advice)
    end)
  elseif node.op == "constant" and math.tointeger(node.value) then
    return constant(math.tointeger(node.value) --[[@as integer]])
  end
  local is_whole = graph:compute("is_whole", "boolean", node)
  graph:check(is_whole, { "number ", node, " has no integer representation", advice })
  return graph:compute("convert", "integer", node)
end

--- Converts numbers to the type in which they meet.
---@param graph cuda.Ir
---@param at_least cuda.ScalarType
---@param ... cuda.Node
---@return cuda.Node ...
function operators.unify(graph, at_least, ...)
  local nodes, as = { ... }, at_least
  for _, node in ipairs(nodes) do
    as = assert(values.common_type(as, node.type))
  end
  for i, node in ipairs(nodes) do
    nodes[i] = operators.convert(graph, node, as)
  end
  return table.unpack(nodes)
end

--- Lua itself does the work on its own numbers. One that raises is left for the running kernel.
---@param compute function
---@param ... cuda.Node
---@return cuda.Node?
function operators.fold(compute, ...)
  local plain = {}
  for i, node in ipairs { ... } do
    if node.op ~= "constant" or node.type == "float32" or node.type == "float64" then
      return nil
    end
    plain[i] = node.value
  end
  local ok, result = pcall(compute, table.unpack(plain))
  return ok and result ~= nil and constant(result) or nil
end

---@param graph cuda.Ir
---@param condition cuda.Node
---@param yes cuda.Node
---@param no cuda.Node of a type that can meet the other's
---@return cuda.Node
function operators.select(graph, condition, yes, no)
  if condition.op == "constant" then
    return condition.value and yes or no
  end
  return values.merge({ yes, no }, function(nodes, as)
    local first, second = values.convert(graph, nodes[1], as), values.convert(graph, nodes[2], as)
    return graph:compute("select", as, condition, first, second)
  end) --[[@as cuda.Node]]
end

---@param graph cuda.Ir
---@param value cuda.Value
---@return cuda.Node
function operators.truth(graph, value)
  if value.kind == "optional" then
    local own = operators.truth(graph, value.value)
    return own.value and value.present or operators.select(graph, value.present, own, values.FALSE)
  elseif operators.use(graph, value, "test").type == "boolean" then
    return value --[[@as cuda.Node]]
  end
  return constant(value.kind ~= "constant" or value.value ~= nil)
end

---@param graph cuda.Ir
---@param condition cuda.Node
---@return cuda.Node
function operators.negation(graph, condition)
  if condition.op == "constant" then
    return constant(not condition.value)
  end
  return graph:compute("not", "boolean", condition)
end

-- stylua: ignore
local BINARY = {
  ["+"] = { op = "add", fold = function(a, b) return a + b end },
  ["-"] = { op = "subtract", fold = function(a, b) return a - b end },
  ["*"] = { op = "multiply", fold = function(a, b) return a * b end },
  ["/"] = { op = "divide", floats = true, fold = function(a, b) return a / b end },
  ["^"] = { op = "power", floats = true, fold = function(a, b) return a ^ b end },
  ["//"] = { op = "floor_divide", divides = true, fold = function(a, b) return a // b end },
  ["%"] = { op = "modulo", divides = true, fold = function(a, b) return a % b end },
  ["&"] = { op = "bit_and", bits = true, fold = function(a, b) return a & b end },
  ["|"] = { op = "bit_or", bits = true, fold = function(a, b) return a | b end },
  ["~"] = { op = "bit_xor", bits = true, fold = function(a, b) return a ~ b end },
  ["<<"] = { op = "shift_left", bits = true, fold = function(a, b) return a << b end },
  [">>"] = { op = "shift_right", bits = true, fold = function(a, b) return a >> b end },
  ["<"] = { op = "less", fold = function(a, b) return a < b end },
  ["<="] = { op = "at_most", fold = function(a, b) return a <= b end },
  ["=="] = { op = "equal", fold = function(a, b) return a == b end },
}

--- An integer and a double compare exactly, as in Lua, so they keep their types.
---@param graph cuda.Ir
---@param operator "<"|"<="|"=="
---@param a cuda.Node
---@param b cuda.Node
---@return cuda.Node
function operators.compare(graph, operator, a, b)
  local rule = BINARY[operator]
  if a.mixed and not mixed.compares_as_float(a, b) then
    return mixed.by_kind(graph, a, function(own)
      return operators.compare(graph, operator, own, b)
    end)
  elseif b.mixed and not mixed.compares_as_float(b, a) then
    return mixed.by_kind(graph, b, function(own)
      return operators.compare(graph, operator, a, own)
    end)
  end
  local folded = operators.fold(rule.fold, a, b)
  if not folded and (a.type == "float32" or b.type == "float32") then
    a, b = operators.unify(graph, "float32", a, b)
  end
  return folded or graph:compute(rule.op, "boolean", a, b)
end

---@param graph cuda.Ir
---@param a cuda.Value
---@param b cuda.Value
---@return cuda.Node
local function equal(graph, a, b)
  if b.kind == "optional" and a.kind ~= "optional" then
    a, b = b, a
  end
  if a.kind == "optional" then
    return operators.select(graph, a.present, equal(graph, a.value, b), equal(graph, a.absent, b))
  end
  a, b = operators.use(graph, a, "compare"), operators.use(graph, b, "compare")
  if a.kind == "scalar" and b.kind == "scalar" and values.common_type(a.type, b.type) then
    return operators.compare(graph, "==", a --[[@as cuda.Node]], b --[[@as cuda.Node]])
  elseif a.kind == "constant" and b.kind == "constant" then
    return constant(rawequal(a.value, b.value))
  elseif a.kind == b.kind and a.kind ~= "scalar" then
    graph:refuse("a kernel cannot compare %s with another: compare numbers", values.describe(a))
  end
  return values.FALSE
end

---@param graph cuda.Ir
---@param operator string
---@param a cuda.Node
---@param b cuda.Node
---@return cuda.Node
local function unmixed_arithmetic(graph, operator, a, b)
  local rule = BINARY[operator]
  local folded = operators.fold(rule.fold, a, b)
  if folded then
    return folded
  end
  a, b = operators.unify(graph, rule.floats and "number" or "integer", a, b)
  if rule.divides and a.type == "integer" then
    local is_zero = operators.compare(graph, "==", b, constant(0))
    local _, luas_own = pcall(rule.fold, 1, 0)
    graph:check(operators.negation(graph, is_zero), { luas_own:match "attempt .*" })
  elseif operator == "^" and b.value == 2 then
    return graph:compute("multiply", a.type, a, a)
  end
  return graph:compute(rule.op, a.type, a, b)
end

--- A binary operator, on nodes that are known to be numbers.
---@param graph cuda.Ir
---@param operator string
---@param a cuda.Node
---@param b cuda.Node
---@return cuda.Node
function operators.arithmetic(graph, operator, a, b)
  local rule = BINARY[operator]
  if rule.bits then
    return unmixed_arithmetic(
      graph,
      operator,
      operators.integer(graph, a),
      operators.integer(graph, b)
    )
  elseif rule.floats then
    return unmixed_arithmetic(graph, operator, a, b)
  end
  return mixed.compute(graph, rule.fold, function(left, right)
    return unmixed_arithmetic(graph, operator, left, right)
  end, a, b)
end

---@param number number
---@return number
local function negated(number)
  return -number
end

---@param graph cuda.Ir
---@param operator string a binary one, "negate" or "not"
---@param a cuda.Value
---@param b cuda.Value
---@return cuda.Node
function operators.apply(graph, operator, a, b)
  if operator == "not" then
    return operators.negation(graph, operators.truth(graph, a))
  elseif operator == "==" then
    return equal(graph, a, b)
  elseif operator == "<" or operator == "<=" then
    local left = operators.number(graph, a, "compare")
    return operators.compare(graph, operator, left, operators.number(graph, b, "compare"))
  end
  local left = operators.number(graph, a, "perform arithmetic on")
  if operator == "negate" then
    return mixed.compute(graph, negated, function(own)
      return own.op == "constant" and constant(-own.value, own.type)
        or graph:compute("negate", own.type, own)
    end, left)
  end
  local right = operators.number(graph, b, "perform arithmetic on")
  return operators.arithmetic(graph, operator, left, right)
end

return operators
