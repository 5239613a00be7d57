--- The functions of Lua's own library that a kernel can call: `assert`, `error` and `print`, beside
--- those of `math`. It refuses the rest by name.
local math_library = require "cuda.translator.specialize.math_library"
local merging = require "cuda.translator.specialize.merging"
local mixed = require "cuda.translator.specialize.mixed"
local operators = require "cuda.translator.specialize.operators"
local tables = require "cuda.support.tables"
local values = require "cuda.translator.specialize.values"

local library = {}

--- By the function itself, so any name for it will do.
---@type table<function, cuda.Builtin>
local builtins = tables.merge({}, math_library.builtins)
library.builtins = builtins

---@param graph cuda.Ir
---@param value cuda.Value?
---@param default string
---@return (string|cuda.Node)[]
local function message_of(graph, value, default)
  if not value or value.kind ~= "optional" then
    value = operators.use(graph, value, "raise")
  end
  if value == values.NIL then
    return { default }
  elseif values.is_known(value) and (value.kind == "scalar" or type(value.value) == "string") then
    return { tostring(value.value) }
  elseif value.kind ~= "scalar" or value.type == "boolean" then
    graph:refuse("an error's message must be a string or a number, got %s", values.describe(value))
  end
  return { value }
end

builtins[error] = function(graph, message)
  graph:check(values.FALSE, message_of(graph, message, "error was called with no message"))
  graph:leave("never", 0)
end

builtins[assert] = function(graph, value, message, ...)
  value = value or values.NIL
  local holds = operators.truth(graph, value)
  graph:check(holds, message_of(graph, message, "assertion failed!"))
  if holds.value == false then
    graph:leave("never", 0)
  end
  return table.unpack { value.kind == "optional" and value.value or value, message, ... }
end

--- CUDA's printf takes 32 arguments, and a float needs two.
local MOST_PRINTED = 16

--- A printf has one format, so there is one for each way that the values can turn out.
local MOST_VARYING = 4

---@param graph cuda.Ir
---@param list cuda.Value[]
local function add_print(graph, list)
  local node = { op = "print", parts = {} }
  for i, value in ipairs(list) do
    local function print_as(own)
      local others = table.move(list, 1, #list, 1, {})
      others[i] = own
      add_print(graph, others)
    end
    if value.mixed then
      return mixed.by_kind(graph, value --[[@as cuda.Node]], print_as)
    elseif value.kind == "optional" then
      return merging.fork(graph, value.present, function()
        print_as(value.value)
      end, function()
        print_as(value.absent)
      end)
    elseif operators.use(graph, value, "print").kind == "scalar" then
      node.parts[i], node[#node + 1] = value, value
    elseif value == values.NIL or type(value.value) == "string" then
      node.parts[i] = tostring(value.value)
    else
      graph:refuse(
        "a kernel can print numbers, booleans and strings, got %s",
        values.describe(value)
      )
    end
  end
  graph:add(node)
end

builtins[print] = function(graph, ...)
  local list, varying = { ... }, 0
  for _, value in ipairs(list) do
    varying = varying + ((value.mixed or value.kind == "optional") and 1 or 0)
  end
  if #list > MOST_PRINTED then
    graph:refuse("print takes at most %d values in a kernel", MOST_PRINTED)
  elseif varying > MOST_VARYING then
    graph:refuse(
      "print takes at most %d values whose type differs from path to path: use several calls",
      MOST_VARYING
    )
  end
  add_print(graph, list)
end

local LOOP = "write 'for i = 1, #a do'"
local ADVICE = {
  ipairs = LOOP,
  pairs = LOOP,
  next = LOOP,
  ["math.random"] = "pass an array of random numbers",
  ["string.format"] = "give print its values one by one",
  ["io.write"] = "use print",
  tostring = "give print its values one by one",
  ["table.unpack"] = "index each item, as in 'local h, w = a.shape[1], a.shape[2]'",
  select = "give each result a local, as in 'local _, second = f()'",
  require = "require the module outside the kernel, and use it as an upvalue",
  pcall = "test for the failure beforehand",
}

--- Refuses a C function, by the name that it has in Lua's library.
---@param graph cuda.Ir
---@param callee function
---@return any # never returns
function library.refuse(graph, callee)
  local name = "this C function"
  for _, module in ipairs { "_G", "math", "string", "table", "io", "os", "coroutine", "utf8" } do
    for key, member in next, package.loaded[module] or {} do
      if member == callee and type(key) == "string" then
        name = module == "_G" and key or module .. "." .. key
      end
    end
  end
  graph:refuse(
    "a kernel cannot call %s: %s",
    name,
    ADVICE[name] or "it can call Lua functions, those of math and cuda.gpu, assert, error and print"
  )
end

return library
