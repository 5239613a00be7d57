--- What the functions of Lua's `math` become.
local ir = require "cuda.translator.ir"
local mixed = require "cuda.translator.specialize.mixed"
local operators = require "cuda.translator.specialize.operators"
local rounding = require "cuda.translator.rounding"
local values = require "cuda.translator.specialize.values"

local constant, compare, select = ir.constant, operators.compare, operators.select

local library = {}

---@type table<function, cuda.Builtin>
library.builtins = {}

--- A function's arguments, which must be numbers.
---@param graph cuda.Ir
---@param name string
---@param least integer how many it needs
---@param most integer how many it reads
---@param ... cuda.Value
---@return cuda.Node ...
local function numbers(graph, name, least, most, ...)
  local given, nodes = { ... }, {}
  for i = 1, math.max(least, math.min(most, #given)) do
    if i > least and most < math.maxinteger and given[i] == values.NIL then
      break
    end
    nodes[i] = operators.number(graph, given[i], ("call %s with"):format(name))
  end
  return table.unpack(nodes)
end

--- A function of CUDA's math library, in the precision of its arguments.
---@param graph cuda.Ir
---@param name string
---@param ... cuda.Node
---@return cuda.Node
function library.call(graph, name, ...)
  local node = graph:add { op = "call", callee = name, operators.unify(graph, "number", ...) }
  node.type = node[1].type
  return node
end

--- Makes a builtin of a function on numbers. On constants, the function itself gives the result.
---@param original function
---@param name string
---@param least integer
---@param most integer
---@param translate fun(graph: cuda.Ir, ...: cuda.Node): cuda.Value, cuda.Value?
---@return cuda.Builtin
function library.on_numbers(original, name, least, most, translate)
  return function(graph, ...)
    local nodes = { numbers(graph, name, least, most, ...) }
    return operators.fold(original, table.unpack(nodes)) or translate(graph, table.unpack(nodes))
  end
end

---@param name string
---@param least integer
---@param most integer
---@param translate fun(graph: cuda.Ir, ...: cuda.Node): cuda.Value
local function define(name, least, most, translate)
  if math[name] then -- some exist only in one version of Lua, or by an option of its build
    library.builtins[math[name]] =
      library.on_numbers(math[name], "math." .. name, least, most, translate)
  end
end

for name in ("sqrt exp sin cos tan asin acos sinh cosh tanh log10"):gmatch "%S+" do
  define(name, 1, 1, function(graph, x)
    return library.call(graph, name, x)
  end)
end

for _, name in ipairs { "atan", "atan2" } do
  define(name, 1, 2, function(graph, y, x)
    return x and library.call(graph, "atan2", y, x) or library.call(graph, "atan", y)
  end)
end

define("log", 1, 2, function(graph, x, base)
  return base and library.call(graph, "lua::log_in_base", x, base) or library.call(graph, "log", x)
end)

define("pow", 2, 2, function(graph, x, y)
  return operators.arithmetic(graph, "^", x, y)
end)

for name, factor in pairs { deg = 180 / math.pi, rad = math.pi / 180 } do
  define(name, 1, 1, function(graph, x)
    return operators.arithmetic(graph, "*", x, constant(factor))
  end)
end

for name, rule in pairs(rounding) do
  local function round(graph, number)
    return mixed.by_kind(graph, number, function(x)
      return x.type == "integer" and x
        or operators.integer(graph, library.call(graph, name, x), rule.advice)
    end)
  end
  library.builtins[rule.compute] = library.on_numbers(rule.compute, "math." .. name, 1, 1, round)
end

define("abs", 1, 1, function(graph, number)
  return mixed.compute(graph, math.abs, function(x)
    return x.type == "integer" and graph:compute("absolute", "integer", x)
      or library.call(graph, "fabs", x)
  end, number)
end)

for name, op in pairs { max = "maximum", min = "minimum" } do
  define(name, 1, math.maxinteger, function(graph, best, ...)
    for _, other in ipairs { ... } do
      if best.type == "integer" and other.type == "integer" then
        best = graph:compute(op, "integer", best, other)
      elseif name == "max" then
        best = select(graph, compare(graph, "<", best, other), other, best)
      else
        best = select(graph, compare(graph, "<", other, best), other, best)
      end
    end
    return best
  end)
end

define("fmod", 2, 2, function(graph, ...)
  return mixed.compute(graph, math.fmod, function(a, b)
    if a.type ~= "integer" or b.type ~= "integer" then
      return library.call(graph, "fmod", a, b)
    end
    local is_zero = compare(graph, "==", b, constant(0))
    graph:check(operators.negation(graph, is_zero), { "bad argument #2 to 'fmod' (zero)" })
    return graph:compute("remainder", "integer", a, b)
  end, ...)
end)

define("ult", 2, 2, function(graph, a, b)
  return graph:compute(
    "unsigned_less",
    "boolean",
    operators.integer(graph, a),
    operators.integer(graph, b)
  )
end)

define("ldexp", 2, 2, function(graph, x, exponent)
  x = operators.float(graph, x)
  return graph:compute("scale", x.type, x, operators.integer(graph, exponent))
end)

local builtins = library.builtins

builtins[math.modf] = function(graph, ...)
  return mixed.by_kind(graph, numbers(graph, "math.modf", 1, 1, ...), function(x)
    if x.type == "integer" then
      return x, constant(0.0)
    end
    local whole, zero = library.call(graph, "trunc", x), constant(0.0, x.type)
    local fraction = select(
      graph,
      compare(graph, "==", x, whole),
      zero,
      operators.arithmetic(graph, "-", x, whole)
    )
    local fits = graph:compute("is_whole", "boolean", whole)
    return select(graph, fits, graph:compute("loop_limit", "integer", whole, constant(1)), whole),
      fraction
  end)
end

local frexp = rawget(math, "frexp")
if frexp then
  builtins[frexp] = function(graph, ...)
    local x = operators.float(graph, numbers(graph, "math.frexp", 1, 1, ...))
    return library.call(graph, "lua::significand_of", x), graph:compute("exponent_of", "integer", x)
  end
end

builtins[math.tointeger] = function(graph, ...)
  return mixed.by_kind(graph, numbers(graph, "math.tointeger", 1, 1, ...), function(x)
    if x.type == "integer" then
      return x
    elseif x.op == "constant" then
      return values.of(math.tointeger(x.value))
    end
    local present, value =
      graph:compute("is_whole", "boolean", x),
      graph:compute("loop_limit", "integer", x, constant(1))
    return { kind = "optional", present = present, value = value, absent = values.NIL }
  end)
end

builtins[math.type] = function(graph, x)
  if x and (x.mixed or x.kind == "optional") then
    graph:refuse "math.type would differ from path to path here: keep a boolean that says which it is"
  end
  x = operators.use(graph, x, "call math.type with")
  if x.kind ~= "scalar" or x.type == "boolean" then
    return values.NIL
  end
  return values.of(x.type == "integer" and "integer" or "float")
end

return library
