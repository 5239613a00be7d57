--- Numbers that are integers on some paths and floats on others, as after `local sum = 0` or
--- `math.max(x, 0)`. Lua's two kinds differ in overflow, division by zero, large values and -0.
---
--- A mixed number is a float node that always has the value, and `mixed` on it says when Lua would
--- have an integer, and which. Most uses need only the float, and then the rest is pruned.
local ir = require "cuda.translator.ir"
local merging = require "cuda.translator.specialize.merging"
local values = require "cuda.translator.specialize.values"

local mixed = {}

--- An operation is exact in float32 if its operands and its result are integers up to this.
local EXACT = 1 << 20

---@param node cuda.Node
---@return integer? # the small constant that it is whenever it is an integer
local function small_constant(node)
  local integer = node.mixed and node.mixed.integer or node
  local value = integer.type == "integer" and integer.value
  return value and value >= -EXACT and value <= EXACT and value or nil
end

---@param node cuda.Node
---@return boolean
function mixed.may_be_integer(node)
  return node.type == "integer" or node.mixed ~= nil
end

--- Calls `use` with the number, or if it is mixed, on two paths with its integer and its float.
---@param graph cuda.Ir
---@param node cuda.Node
---@param use fun(node: cuda.Node): ...: cuda.Value?
---@return any ...
function mixed.by_kind(graph, node, use)
  if not node.mixed then
    return use(node)
  end
  return merging.fork(graph, node.mixed.is_integer, function()
    return use(node.mixed.integer)
  end, function()
    return use(values.convert(graph, node, node.type))
  end)
end

--- Whether the float alone gives every comparison with `other`.
---@param node cuda.Node a mixed number
---@param other cuda.Node
---@return boolean
function mixed.compares_as_float(node, other)
  return small_constant(node) ~= nil or other.type == "float32" and not other.mixed
end

--- The integer result, if it is constant and the same operation on floats would give it too.
---@param fold function
---@param nodes cuda.Node[]
---@return integer?
local function shared_result(fold, nodes)
  local integers, floats = {}, {}
  for i, node in ipairs(nodes) do
    integers[i] = small_constant(node)
    if not integers[i] then
      return nil
    end
    floats[i] = integers[i] * 1.0
  end
  local ok, integer = pcall(fold, table.unpack(integers))
  local is_shared = ok
    and values.same(ir.constant(integer * 1.0), ir.constant(fold(table.unpack(floats))))
  return is_shared and small_constant(ir.constant(integer)) or nil
end

--- For an operation that gives an integer for integers, and otherwise converts all to floats.
---@param graph cuda.Ir
---@param fold function the operation in Lua
---@param build fun(...: cuda.Node): cuda.Node the same on nodes, none of which is mixed
---@param ... cuda.Node
---@return cuda.Node
function mixed.compute(graph, fold, build, ...)
  local nodes, integers, floats, are_integers, has_float = { ... }, {}, {}, nil, false
  for i, node in ipairs(nodes) do
    has_float = has_float or not mixed.may_be_integer(node)
    integers[i], floats[i] = node, values.convert(graph, node, node.type)
    if node.mixed then
      local own = node.mixed.is_integer
      integers[i] = node.mixed.integer
      are_integers = are_integers
          and graph:compute("select", "boolean", are_integers, own, values.FALSE)
        or own
    end
  end
  local function on_floats()
    return build(table.unpack(floats))
  end
  if has_float or not are_integers then
    return on_floats()
  end
  local integer = shared_result(fold, nodes)
  if integer then -- so that a loop which starts from `local x = 0` runs as fast as from 0.0
    local result = on_floats()
    result.mixed = { is_integer = are_integers, integer = ir.constant(integer) }
    return result
  end
  return merging.fork(graph, are_integers, function()
    return build(table.unpack(integers))
  end, on_floats)
end

return mixed
